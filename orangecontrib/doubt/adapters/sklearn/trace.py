"""Follows the user's columns through a model, and notes what each step takes them for."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from ...core.model.lineage import ModelColumn
from ...core.util.arrays import Name
from .declared import fitted_names
from .roles import ancestry, roles_of
from .steps import Columns, Traced, mixed, transformed, transformed_by_name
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

_ABSENT = Traced(ModelColumn(frozenset(), None))


class Claim(NamedTuple):
    """A step takes one of the user's columns for categories."""

    #: The values that it knows, if it tells them and they are the user's.
    values: tuple[Any, ...]
    presumed: bool


class _Unknown(NamedTuple):
    """What comes out of a step that is not understood. Only the next one knows how many."""

    each: Traced
    #: The columns that went in, if they may have come out again.
    before: Sequence[Traced] = ()

    def columns(self, count: int, names: Sequence[str] | None = None) -> Columns:
        """Presumes that a column of the same name, or else at the same place, is the same."""
        by_name = {str(traced.origin): traced for traced in self.before}
        if names is not None and not by_name.keys().isdisjoint(names):
            same = [by_name.get(name, self.each) for name in names]
        else:
            same = list(self.before) if len(self.before) == count else [self.each] * count
        return [t._replace(column=self.each.column, presumed=True, plain=False) for t in same]


_Stage = Columns | _Unknown


def _listed(stage: _Stage) -> Columns:
    return [stage.each] if isinstance(stage, _Unknown) else stage


def _after_own_code(stage: _Stage) -> _Unknown:
    return stage if isinstance(stage, _Unknown) else _Unknown(mixed(stage), stage)


class SklearnTrace:
    """A model as its preprocessing, its final estimator, and the columns between them."""

    def __init__(
        self, model: Any, names: Sequence[Name], by_name: bool, categorical: Collection[Name] = ()
    ) -> None:
        """`by_name` is for a frame, in which a step may look its columns up.

        `categorical` names the columns that are stored as pandas categories.
        """
        #: The user's columns that reach anything that predicts.
        self.read: set[Name] = set()
        self.claims: dict[Name, list[Claim]] = {}
        #: The numbers that are taken for a missing value.
        self.marks: dict[Name, list[float]] = {}
        #: The columns in which every negative number is taken for a missing value.
        self.negative_is_missing: set[Name] = set()
        #: The texts that are taken for a missing value, such as "?".
        self.text_marks: dict[Name, set[str]] = {}
        #: What imputers write for a missing value. To later steps it looks like a category.
        self.placeholders: dict[Name, set[Any]] = {}
        #: The columns that each is first computed with; None stands for any derived one.
        self.company: dict[Name, frozenset[Name | None]] = {}
        #: Whether a step refuses codes that are stored as floats.
        self.needs_integer_codes = False
        #: Whether a step that goes by position gets its columns in another order than it knows.
        self.is_shuffled = False
        #: Whether any step or member is not of a library whose habits are known.
        self.has_foreign_code = False
        self._by_name, self._categorical = by_name, categorical
        self._given = [Traced(ModelColumn(frozenset([n]), ()), n, intact=True) for n in names]
        steps, self.estimator = split(model)
        self.steps = [step for step in steps if not is_sampler(step)]
        stage = self._follow_all(steps, self._given)
        self._visit(self.estimator, stage)
        #: The final estimator's input; one column for all, if their number is unknown.
        self.columns = _listed(stage)
        self.plain = all(traced.plain for traced in self.columns)

    def transform(self, data: Any) -> Any:
        for step in self.steps:
            data = step.transform(data)
        return data

    def _inputs(self, step: Any, stage: _Stage) -> Columns:
        """The columns in the order that `step` was fitted on."""
        names = fitted_names(step)
        if isinstance(stage, _Unknown):
            return stage.columns(len(names or ()) or getattr(step, "n_features_in_", 1), names)
        given = {str(traced.origin): traced for traced in stage} if names and self._by_name else {}
        if names and given and (stage is self._given or given.keys() == set(names)):
            if ("lightgbm", "LGBMModel") in ancestry(step):  # it has names, but ignores them
                pairs = zip(names, given, strict=False)
                self.is_shuffled |= any(name != own and name in given for name, own in pairs)
            elif not given.keys().isdisjoint(names):
                return [given.get(name, _ABSENT) for name in names]
        return stage

    def _note_roles(self, step: Any, stage: _Stage) -> None:
        roles = roles_of(step)
        mark, placeholder = roles.missing_mark, roles.placeholder
        if not roles.categories and mark is None and placeholder is None:
            return
        self.needs_integer_codes |= ("catboost", "CatBoost") in ancestry(step)
        inputs = self._inputs(step, stage)
        roles = roles.placed(
            [i for i, each in enumerate(inputs) if each.intact and each.origin in self._categorical]
        )
        for index, traced in enumerate(inputs):
            if traced.origin is None:
                continue
            if placeholder is not None:
                self.placeholders.setdefault(traced.origin, set()).add(placeholder)
            known = roles.categories.get(index, roles.categories.get(str(traced.origin)))
            if known is not None:
                claim = Claim(tuple(known) if traced.intact else (), traced.presumed)
                self.claims.setdefault(traced.origin, []).append(claim)
                if index in roles.negative_is_missing and traced.intact:
                    self.marks.setdefault(traced.origin, [-1.0])
                    self.negative_is_missing.add(traced.origin)
            elif isinstance(mark, str):
                self.text_marks.setdefault(traced.origin, set()).add(mark)
            elif mark is not None and traced.intact:
                marks = self.marks.setdefault(traced.origin, [])
                marks += [] if mark in marks else [mark]

    def _note_company(self, columns: Columns) -> None:
        company = frozenset(traced.origin if traced.intact else None for traced in columns)
        for name in company - {None}:
            self.company.setdefault(name, company)

    def _read(self, columns: Columns) -> None:
        self._note_company(columns)
        self.read |= mixed(columns).column.sources

    def _visit(self, model: Any, stage: _Stage) -> None:
        """Take the columns into something that predicts, and on to all that it asks."""
        if getattr(model, "__name__", None) == "predict":
            model = getattr(model, "__self__", model)
        steps, model = split(model)
        stage = self._follow_all(steps, stage)
        self._note_roles(model, stage)
        members = members_of(model) if is_from_library(model) else []
        for member, subset in members:
            if subset is None:
                self._visit(member, stage)
            else:
                inputs = self._inputs(model, stage)
                self._visit(member, [inputs[index] for index in subset])
        if members and getattr(model, "passthrough", False):  # stacking: predictions, then data
            inputs = self._inputs(model, stage)
            count = sum(model._n_feature_outs)
            self._visit(model.final_estimator_, [_ABSENT] * count + inputs)
        if not is_from_library(model):
            self.has_foreign_code = True
            self._visit_parts(model, _after_own_code(stage))
            self._read(_listed(stage))
        elif not members:
            self._read(self._inputs(model, stage))

    def _visit_parts(self, thing: Any, stage: _Stage) -> None:
        if isinstance(thing, Pipeline):
            *steps, final = steps_of(thing)
            self._visit(final, self._follow_all(steps, stage))
        for part in fitted_parts(thing):
            if hasattr(part, "predict"):
                self._visit(part, stage)
            else:
                self._follow(unwrapped(part), stage)

    def _follow_all(self, steps: Sequence[Any], stage: _Stage) -> _Stage:
        for step in steps:
            stage = self._follow(unwrapped(step), stage)
        return stage

    def _follow(self, step: Any, stage: _Stage) -> _Stage:
        """The columns after a fitted `step`."""
        if isinstance(step, str):
            return stage if step == "passthrough" else []
        if is_sampler(step):
            self._note_roles(step, stage)
            return stage
        if not is_from_library(step):
            self._visit(step, stage)
            return transformed_by_name(step, self._inputs(step, stage)) or _after_own_code(stage)
        if type(step) is FunctionTransformer:
            self.has_foreign_code |= step.func is not None
            return stage if step.func is None else _after_own_code(stage)
        if is_pipeline(step):
            return self._follow_all(steps_of(step), stage)
        if type(step) is ColumnTransformer:
            return self._follow_branches(step, self._inputs(step, stage))
        if type(step) is FeatureUnion:
            return self._follow_union(step, stage)
        inputs = self._inputs(step, stage)
        self._note_company(inputs)
        if (columns := transformed(step, inputs)) is not None:
            self._note_roles(step, stage)
            if hasattr(step, "get_support") and hasattr(step, "estimator_"):
                read = set(self.read)  # the model that chose the columns is never asked again
                self._visit(step, stage)
                self.read = read
            return columns
        self._visit(step, stage)  # an ensemble may serve as a step
        return _Unknown(mixed(_listed(stage)))

    def _follow_branches(self, step: Any, columns: Columns) -> Columns:
        result: Columns = []
        for name, branch, _ in step.transformers_:
            place = step.output_indices_[name]
            if width := place.stop - place.start:
                inputs = [columns[index] for index in step._transformer_to_input_indices[name]]
                stage = self._follow_all([branch], inputs)
                if isinstance(stage, list) and len(stage) != width:
                    stage = _Unknown(mixed(inputs))
                outputs = stage.columns(width) if isinstance(stage, _Unknown) else stage
                result += _weighted(step, name, outputs)
        return result

    def _follow_union(self, step: Any, stage: _Stage) -> _Stage:
        branches = [(n, part, self._follow_all([part], stage)) for n, part in step.transformer_list]
        result: Columns = []
        for name, branch, outputs in branches:
            if isinstance(outputs, _Unknown):
                try:
                    outputs = outputs.columns(len(branch.get_feature_names_out()))
                except (AttributeError, ValueError):  # it does not tell how many it makes
                    return _after_own_code(stage)
            result += _weighted(step, name, outputs)
        return result


def _weighted(step: Any, name: str, columns: Columns) -> Columns:
    is_weighted = name in (step.transformer_weights or ())
    return [traced.rescaled(None) for traced in columns] if is_weighted else columns
