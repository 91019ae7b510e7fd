"""Makes the columns that an analysis adds to the data, such as Doubt, Flip to and Explanation.

`ExplainedResult` calls it for its tables and frames. The columns are first made for the judged
rows, and then spread over all rows of the data. A `Coded` column holds categories as indices.

A *flip* is a change of the predicted class. A *move* gives the values that one feature is tried at,
and the *plan* lists the moves. An *engine* is a fast stand-in for the model.
"""

from typing import Any

import numpy as np
import pandas as pd

from ..features.moves import KINDS, TOLERANCE
from ..model.folds import FoldModels
from ..search.result import VERDICTS, Result
from ..util.annotation_columns import AnnotationColumns, Coded
from ..util.arrays import Array
from ..util.progress import Progress, portion
from ..util.words import ROW_NUMBER, feature_name, formula_safe, unique_names
from .coverage import explain_unflipped
from .explainer import Explainer

#: The Doubt column says this of a row that a joint search left undecided.
UNDECIDED = "no flip found"
#: Probabilities are rounded to this many decimals, beyond which an engine and its model may differ.
DECIMALS = 12
NOT_JUDGED = "Not judged, as it was used for training."


def _class_indices(models: FoldModels, *answers: Array) -> tuple[list[Any], list[Array]]:
    """Return a list of all labels, and each array of `answers` as indices into that list.

    The classes that the models declare come first, and then any others that they gave.
    """
    labels = [] if models.classes is None else models.classes.tolist()
    indices = []
    for answer in answers:
        codes, seen = pd.factorize(answer)
        labels += [label for label in seen.tolist() if label not in labels]
        indices.append(np.array([labels.index(label) for label in seen.tolist()], int)[codes])
    return labels, indices


def _probability(result: Result, models: FoldModels, predicted: Array, progress: Progress) -> Array:
    """Return each row's probability of its `predicted` class, which is an index.

    The model is asked only where the engine could not tell it during the search.
    """
    known = result.engine_probability.copy()
    if len(rows := np.flatnonzero(np.isnan(known))):
        known[rows] = models.probabilities_at(rows, progress)[np.arange(len(rows)), predicted[rows]]
    return np.round(known, DECIMALS)


def _spread(values: Array, rows: Array, count: int, blank: Any) -> Array:
    """Return an array of `count` entries, with `values` at `rows` and `blank` elsewhere."""
    if len(rows) == count:  # With no blanks, whole numbers can keep their type.
        return values
    full = np.empty(count, object if isinstance(blank, str) else type(blank))
    full.fill(blank)
    full[rows] = values
    return full


def annotate(explainer: Explainer, progress: Progress | None) -> AnnotationColumns:
    """Return the annotated columns by name, each with an entry for every row of the data."""
    result, models = explainer.result, explainer.models
    plan, adapter, doubtful = result.plan, models.first, np.flatnonzero(result.doubt)
    flips, lead_move = (
        explainer.flips(doubtful, portion(progress, 0, 2)),
        result.lead_move[doubtful],
    )

    def of_doubtful(values: Array, blank: float = np.nan) -> Array:
        """Return a column for the judged rows, given the values of the doubtful ones."""
        return _spread(values, doubtful, len(result), blank)

    labels, (predicted, flipped) = _class_indices(models, result.prediction, flips.label)
    names = [adapter.class_name(label) for label in labels]
    columns: AnnotationColumns = {"Prediction": Coded(predicted, names)}
    if plan.cutoffs:
        columns["Predicted value"] = models.numbers(portion(progress, 1, 2))
    elif adapter.has_probabilities:
        columns["Probability"] = _probability(result, models, predicted, portion(progress, 1, 2))
    verdicts = [*VERDICTS, UNDECIDED] if plan.joint else list(VERDICTS)
    # For each doubtful row, `causes` indexes `KINDS`, and `features` indexes `plan.tried`.
    causes = np.array([KINDS.index(move.kind) for move in plan.moves])[lead_move]
    index_of = {name: index for index, name in enumerate(plan.tried)}
    features = np.array([index_of[move.feature] for move in plan.moves])[lead_move]
    explanation = explain_unflipped(result, adapter, predicted, labels)
    explanation[doubtful] = flips.sentence
    columns |= {
        "Doubt": Coded(np.where(result.undecided, len(VERDICTS), result.verdict), verdicts),
        "Cause": Coded(of_doubtful(causes, -1), [kind.label for kind in KINDS]),
        "Flip at (%)": of_doubtful(_percents(result, doubtful)),
        "Flip feature": Coded(of_doubtful(features, -1), list(map(feature_name, plan.tried))),
        "Flip from": of_doubtful(flips.start),
        "Flip to": of_doubtful(flips.end),
        "Flip class": Coded(of_doubtful(flipped, -1), names),
        "Tipping point": of_doubtful(flips.tipping_point),
        "Explanation": explanation,
        "Unmoved values": result.unmoved,
    }
    if plan.fills:
        columns["Hangs on unknown"] = _unknowns(result)
    if plan.joint:
        columns["Features moved"] = np.count_nonzero(result.nearest_move, axis=1)
        columns["Proven"] = Coded(result.proven.astype(int), ["no", "yes"])
    if result.validated:
        columns["Fold"] = Coded(result.fold, [str(i + 1) for i in range(len(models.adapters))])
    return _for_all_rows(columns, result.rows, len(adapter))


def _for_all_rows(judged: AnnotationColumns, rows: Array, count: int) -> AnnotationColumns:
    """Spread the columns of the judged `rows` over all `count` rows, and add row numbers."""
    full: AnnotationColumns = {ROW_NUMBER: np.arange(1, count + 1)}
    for name, column in judged.items():
        if isinstance(column, Coded):
            full[name] = column._replace(codes=_spread(column.codes, rows, count, -1))
        elif column.dtype == object:
            full[name] = _spread(column, rows, count, NOT_JUDGED if name == "Explanation" else "")
        else:
            full[name] = _spread(column, rows, count, np.nan)
    return full


def _percents(result: Result, positions: Array) -> Array:
    """Return the size in percent of the nearest flip of each of these rows of the result.

    A joint flip gives its largest move. The size is NaN if it is no percentage: for a tolerance,
    one unit, a category or a missing value.
    """
    plan = result.plan
    rows, moves = np.nonzero(result.nearest_move[positions, : len(plan.sized)])
    sizes = np.abs(plan.percent(result.nearest_move[positions[rows], moves]))
    for index, move in enumerate(plan.sized):
        if move.nudge.has_own_size:
            of_move = moves == index
            sizes[of_move] = np.inf if move.kind is TOLERANCE else move.real_percent(sizes[of_move])
    percents = np.zeros(len(positions))
    np.maximum.at(percents, rows, sizes)
    return np.where((percents == 0) | np.isinf(percents), np.nan, percents)


def _unknowns(result: Result) -> Array:
    """Return for each row a text that lists the features whose missing value can flip it."""
    texts = np.full(len(result), "", object)
    for feature, (_, flips) in result.unknowns().items():
        name = feature_name(feature)
        texts[flips] = np.where(texts[flips] == "", formula_safe(name), texts[flips] + f", {name}")
    return texts


def join(frame: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """Return the frame followed by the annotated columns, numbered if their names are taken."""
    names = unique_names(frame.columns, annotations.columns)
    return pd.concat([frame, annotations.set_axis(names, axis=1).set_axis(frame.index)], axis=1)
