"""Follows the user's columns through a fitted model, and notes what each step takes them for.

`SklearnAdapter` builds one trace for each model. The trace inspects the steps of pipelines and the
members of ensembles, and runs none of them. A *stage* is the columns at some point of the model:
a list of `TracedColumn`s, or `_UnknownColumns` if not even their number is known. A column's
*origin* is the user's column whose distinct values it keeps apart.

A column is *intact* if it still holds its origin's very values, and *presumed* if unknown code
comes before it, so that its origin is a guess. Its *sources* are all the user's columns that
affect it.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from ...core.model.lineage import ModelColumn
from ...core.util.arrays import Name
from .declared import fitted_names
from .roles import ancestry, roles_of
from .steps import Columns, TracedColumn, mixed, transformed, transformed_by_name
from .wrappers import (
    fitted_parts,
    is_from_library,
    is_pipeline,
    is_sampler,
    members_of,
    split,
    steps_of,
    unwrapped,
)

#: An input that comes from none of the user's columns.
_ABSENT = TracedColumn(ModelColumn(frozenset(), None))


class CategoryUse(NamedTuple):
    """A record that some step takes one of the user's columns for categories."""

    #: The categories that the step knows; none unless it tells them and they are the user's own.
    values: tuple[Any, ...]
    #: Whether unknown code comes before the step, so that it may really get another column.
    presumed: bool


class _UnknownColumns(NamedTuple):
    """The output of a step that is not understood. Only the next step can tell how wide it is."""

    #: One column that depends on all that went in, and stands for each that comes out.
    mixture: TracedColumn
    #: The columns that went in, if they may have come out again.
    inputs: Sequence[TracedColumn] = ()

    def columns(self, count: int, names: Sequence[str] | None = None) -> Columns:
        """Return `count` columns with these names, each of which depends on all that went in.

        Each is presumed to have the origin of the input with its name, or else at its position.
        """
        by_name = {str(traced.origin): traced for traced in self.inputs}
        if names is not None and not by_name.keys().isdisjoint(names):
            guesses = [by_name.get(name, self.mixture) for name in names]
        else:
            guesses = list(self.inputs) if len(self.inputs) == count else [self.mixture] * count
        column = self.mixture.column
        return [guess._replace(column=column, presumed=True, understood=False) for guess in guesses]


_Stage = Columns | _UnknownColumns


def _listed(stage: _Stage) -> Columns:
    """Return a stage as a list, in which one column stands for any unknown number of them."""
    return [stage.mixture] if isinstance(stage, _UnknownColumns) else stage


def _after_foreign_code(stage: _Stage) -> _UnknownColumns:
    """Return the stage after code that may do anything with the columns, or pass them on."""
    return stage if isinstance(stage, _UnknownColumns) else _UnknownColumns(mixed(stage), stage)


class SklearnTrace:
    """A model split into preprocessing and final estimator, with how it uses the user's columns."""

    def __init__(
        self, model: Any, names: Sequence[Name], by_name: bool, categorical: Collection[Name] = ()
    ) -> None:
        """Trace a model that is given the columns with these `names`, and fill the attributes.

        `by_name` is for a frame, in which a step may look its columns up. `categorical` names the
        columns that are stored as pandas categories.
        """
        #: The user's columns that reach anything that predicts.
        self.read: set[Name] = set()
        #: For each column, the steps that take it for categories.
        self.category_uses: dict[Name, list[CategoryUse]] = {}
        #: For each column in which numbers stand for a missing value, the numbers that steps name.
        self.missing_marks: dict[Name, set[float]] = {}
        #: The keys of `missing_marks` in which every negative number stands for a missing value.
        self.negative_is_missing: set[Name] = set()
        #: For each column, the texts that stand for a missing value, such as "?".
        self.missing_texts: dict[Name, set[str]] = {}
        #: What imputers write for a missing value. To later steps it looks like a category.
        self.placeholders: dict[Name, set[Any]] = {}
        #: For each column, the names of all inputs of the first step that gets it. None stands for
        #: any input that is not intact.
        self.companions: dict[Name, frozenset[Name | None]] = {}
        #: Whether a step refuses category codes that are stored as floats.
        self.needs_integer_codes = False
        #: Whether a step that goes by position gets its columns in another order than in training.
        self.is_shuffled = False
        #: Whether any step or member is not of a library whose behaviour is known.
        self.has_foreign_code = False
        self._by_name, self._categorical = by_name, categorical
        self._given = [TracedColumn(ModelColumn(frozenset([n]), ()), n, intact=True) for n in names]
        steps, self.estimator = split(model)
        #: The steps that transform the data when the model predicts.
        self.steps = [step for step in steps if not is_sampler(step)]
        stage = self._follow_all(steps, self._given)
        self._visit(self.estimator, stage)
        #: The final estimator's input. One column stands for all, if their number is unknown.
        self.columns = _listed(stage)
        #: Whether all steps before the final estimator are understood.
        self.understood = all(traced.understood for traced in self.columns)

    def transform(self, data: Any) -> Any:
        """Run the model's own preprocessing, and return the final estimator's input.

        That input is an array, a sparse matrix or a frame: whichever the last step gives.
        """
        for step in self.steps:
            data = step.transform(data)
        return data

    def _inputs(self, step: Any, stage: _Stage) -> Columns:
        """Return the stage's columns as the step reads them: in its fitted order, if by name."""
        names = fitted_names(step)
        if isinstance(stage, _UnknownColumns):
            return stage.columns(len(names or ()) or getattr(step, "n_features_in_", 1), names)
        if not (names and self._by_name):
            return stage
        by_origin = {str(traced.origin): traced for traced in stage}
        if stage is self._given or by_origin.keys() == set(names):
            if ("lightgbm", "LGBMModel") in ancestry(step):  # It keeps names, but ignores them.
                pairs = zip(names, by_origin, strict=False)
                self.is_shuffled |= any(name != got and name in by_origin for name, got in pairs)
            elif not by_origin.keys().isdisjoint(names):
                return [by_origin.get(name, _ABSENT) for name in names]
        return stage

    def _note_roles(self, step: Any, stage: _Stage) -> None:
        """Record which of the user's columns a step takes for categories, and what for missing."""
        roles = roles_of(step)
        mark, placeholder = roles.missing_mark, roles.placeholder
        if not roles.categories and mark is None and placeholder is None:
            return
        self.needs_integer_codes |= ("catboost", "CatBoost") in ancestry(step)
        inputs = self._inputs(step, stage)
        roles = roles.with_pandas_categories_at(
            [i for i, item in enumerate(inputs) if item.intact and item.origin in self._categorical]
        )
        for index, traced in enumerate(inputs):
            if (name := traced.origin) is None:
                continue
            if placeholder is not None:
                self.placeholders.setdefault(name, set()).add(placeholder)
            known = roles.categories.get(index, roles.categories.get(str(name)))
            if known is not None:
                use = CategoryUse(tuple(known) if traced.intact else (), traced.presumed)
                self.category_uses.setdefault(name, []).append(use)
                if index in roles.negative_is_missing and traced.intact:
                    self.missing_marks.setdefault(name, set())
                    self.negative_is_missing.add(name)
            elif isinstance(mark, str):
                self.missing_texts.setdefault(name, set()).add(mark)
            elif mark is not None and traced.intact:
                self.missing_marks.setdefault(name, set()).add(mark)

    def _note_companions(self, columns: Columns) -> None:
        """Record that these columns go into one step, which converts them to a common type."""
        companions = frozenset(traced.origin if traced.intact else None for traced in columns)
        for name in companions - {None}:
            self.companions.setdefault(name, companions)

    def _note_read(self, columns: Columns) -> None:
        """Record that these columns, and so all their sources, reach something that predicts."""
        self._note_companions(columns)
        self.read |= mixed(columns).column.sources

    def _visit(self, model: Any, stage: _Stage) -> None:
        """Record how something that predicts uses the stage's columns, down to all its members."""
        if getattr(model, "__name__", None) == "predict":  # The user gave a bound method.
            model = getattr(model, "__self__", model)
        steps, model = split(model)
        stage = self._follow_all(steps, stage)
        self._note_roles(model, stage)
        if not is_from_library(model):
            self.has_foreign_code = True
            self._visit_parts(model, _after_foreign_code(stage))
            self._note_read(_listed(stage))
            return
        inputs, members = self._inputs(model, stage), members_of(model)
        for member, subset in members:
            self._visit(member, stage if subset is None else [inputs[index] for index in subset])
        if not members:
            self._note_read(inputs)
        elif getattr(model, "passthrough", False):  # Stacking passes predictions, then the data.
            self._visit(model.final_estimator_, [_ABSENT] * sum(model._n_feature_outs) + inputs)

    def _visit_parts(self, model: Any, stage: _Stage) -> None:
        """Visit the fitted steps that a model of an unknown class holds, as it may call them."""
        if isinstance(model, Pipeline):
            *steps, final = steps_of(model)
            self._visit(final, self._follow_all(steps, stage))
        for part in fitted_parts(model):
            if hasattr(part, "predict"):
                self._visit(part, stage)
            else:
                self._follow(part, stage)

    def _follow_all(self, steps: Sequence[Any], stage: _Stage) -> _Stage:
        """Return the stage after these steps, one after the other."""
        for step in steps:
            stage = self._follow(step, stage)
        return stage

    def _follow(self, step: Any, stage: _Stage) -> _Stage:
        """Return the stage after one fitted step, and record how the step uses its inputs."""
        step = unwrapped(step)
        if isinstance(step, str):  # It is "passthrough" or "drop".
            return stage if step == "passthrough" else []
        if is_sampler(step):
            self._note_roles(step, stage)
            return stage
        if not is_from_library(step):
            self._visit(step, stage)
            columns = transformed_by_name(step, self._inputs(step, stage))
            return columns or _after_foreign_code(stage)
        if type(step) is FunctionTransformer:
            self.has_foreign_code |= step.func is not None
            return stage if step.func is None else _after_foreign_code(stage)
        if is_pipeline(step):
            return self._follow_all(steps_of(step), stage)
        if type(step) is FeatureUnion:
            return self._follow_union(step, stage)
        inputs = self._inputs(step, stage)
        if type(step) is ColumnTransformer:
            return self._follow_branches(step, inputs)
        self._note_companions(inputs)
        if (columns := transformed(step, inputs)) is None:
            self._visit(step, stage)  # An ensemble may serve as a step.
            return _UnknownColumns(mixed(_listed(stage)))
        self._note_roles(step, stage)
        if hasattr(step, "get_support") and hasattr(step, "estimator_"):
            # The model that chose the columns tells their roles, but it never predicts again.
            read = set(self.read)
            self._visit(step, stage)
            self.read = read
        return columns

    def _follow_branches(self, transformer: Any, columns: Columns) -> Columns:
        """Return the columns after a ColumnTransformer: those of its branches, side by side."""
        result: Columns = []
        for name, branch, _ in transformer.transformers_:
            outputs = transformer.output_indices_[name]
            if width := outputs.stop - outputs.start:
                inputs = [columns[i] for i in transformer._transformer_to_input_indices[name]]
                stage = self._follow(branch, inputs)
                if isinstance(stage, _UnknownColumns):
                    stage = stage.columns(width)
                elif len(stage) != width:
                    stage = _UnknownColumns(mixed(inputs)).columns(width)
                result += _weighted(transformer, name, stage)
        return result

    def _follow_union(self, union: Any, stage: _Stage) -> _Stage:
        """Return the stage after a FeatureUnion, each of whose branches gets all the columns."""
        branches = [(n, step, self._follow(step, stage)) for n, step in union.transformer_list]
        result: Columns = []
        for name, step, outputs in branches:
            if isinstance(outputs, _UnknownColumns):
                try:
                    outputs = outputs.columns(len(step.get_feature_names_out()))
                except (AttributeError, ValueError):  # It does not tell how many it makes.
                    return _after_foreign_code(stage)
            result += _weighted(union, name, outputs)
        return result


def _weighted(parent: Any, branch: str, columns: Columns) -> Columns:
    """Return a branch's columns, as rescaled in an unknown way if its parent gives it a weight."""
    is_weighted = branch in (parent.transformer_weights or ())
    return [traced.rescaled(None) for traced in columns] if is_weighted else columns
