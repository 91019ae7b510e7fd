"""The annotated columns of a result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..features.moves import KINDS, TOLERANCE
from ..model.folds import FoldModels
from ..search.result import VERDICTS, Result
from ..util.annotation_columns import AnnotationColumns, Coded
from ..util.arrays import Array
from ..util.progress import Progress, portion
from ..util.words import ROW_NUMBER, feature_name, opening, unique_names
from .coverage import explain_unflipped
from .explainer import Explainer

#: What the Doubt column says of a row that a joint search left undecided.
UNDECIDED = "no flip found"
#: Probabilities are rounded to these, beyond which an engine and its model may differ.
DECIMALS = 12
NOT_JUDGED = "Not judged, as it was used for training."


def _categories(codes: Array, values: Iterable[str], shown: Array | None = None) -> Coded:
    return Coded(codes if shown is None else np.where(shown, codes, -1), list(values))


def _class_indices(models: FoldModels, *answers: Array) -> tuple[list[Any], list[Array]]:
    """All labels, the judges' own first, and each of the answers as indices into those."""
    labels = [] if models.classes is None else models.classes.tolist()
    indices = []
    for own in answers:
        codes, seen = pd.factorize(own)
        labels += [label for label in seen.tolist() if label not in labels]
        indices.append(np.array([labels.index(label) for label in seen.tolist()], int)[codes])
    return labels, indices


def _probability(result: Result, models: FoldModels, predicted: Array, progress: Progress) -> Array:
    own = result.engine_probability.copy()
    if len(rows := np.flatnonzero(np.isnan(own))):
        own[rows] = models.probabilities_at(rows, progress)[np.arange(len(rows)), predicted[rows]]
    return np.round(own, DECIMALS)


def _spread(values: Array, rows: Array, count: int, blank: Any) -> Array:
    """From some rows to all."""
    if len(rows) == count:
        return values
    full = np.empty(count, object if isinstance(blank, str) else type(blank))
    full.fill(blank)
    full[rows] = values
    return full


def annotate(explainer: Explainer, progress: Progress | None) -> AnnotationColumns:
    result, models = explainer.result, explainer.models
    plan, adapter, doubt = result.plan, models.first, result.doubt
    doubtful = np.flatnonzero(doubt)
    flips = explainer.flips(doubtful, portion(progress, 0, 2))

    def of_flips(values: Array, blank: float = np.nan) -> Array:
        return _spread(values, doubtful, len(result), blank)

    labels, (predicted, flipped) = _class_indices(models, result.prediction, flips.label)
    names = [adapter.class_name(label) for label in labels]
    sheet: AnnotationColumns = {"Prediction": _categories(predicted, names)}
    if plan.cutoffs:
        sheet["Predicted value"] = models.numbers(portion(progress, 1, 2))
    elif adapter.has_probabilities:
        sheet["Probability"] = _probability(result, models, predicted, portion(progress, 1, 2))
    verdicts = (*VERDICTS, UNDECIDED) if plan.joint else VERDICTS
    causes = np.array([KINDS.index(move.kind) for move in plan.moves])
    places = {name: place for place, name in enumerate(plan.tried)}
    features = np.array([places[move.feature] for move in plan.moves])
    explanation = explain_unflipped(result, adapter, predicted, labels)
    explanation[doubtful] = flips.sentence
    sheet |= {
        "Doubt": _categories(np.where(result.undecided, len(VERDICTS), result.verdict), verdicts),
        "Cause": _categories(causes[result.lead], (kind.label for kind in KINDS), doubt),
        "Flip at (%)": of_flips(_percents(result, doubtful)),
        "Flip feature": _categories(features[result.lead], map(feature_name, plan.tried), doubt),
        "Flip from": of_flips(flips.start),
        "Flip to": of_flips(flips.end),
        "Flip class": _categories(of_flips(flipped, -1), names),
        "Tipping point": of_flips(flips.tipping_point),
        "Explanation": explanation,
        "Unmoved values": result.unmoved,
    }
    if plan.fills:
        sheet["Hangs on unknown"] = _unknowns(result)
    if plan.joint:
        sheet["Features moved"] = np.count_nonzero(result.nearest_move, axis=1)
        sheet["Proven"] = _categories(result.proven.astype(int), ("no", "yes"))
    if result.validated:
        sheet["Fold"] = _categories(
            result.fold, (str(at + 1) for at in range(len(models.adapters)))
        )
    return _for_all_rows(sheet, result.rows, len(adapter))


def _for_all_rows(judged: AnnotationColumns, rows: Array, count: int) -> AnnotationColumns:
    sheet: AnnotationColumns = {ROW_NUMBER: np.arange(1, count + 1)}
    for name, column in judged.items():
        if isinstance(column, Coded):
            sheet[name] = column._replace(codes=_spread(column.codes, rows, count, -1))
        elif column.dtype == object:
            sheet[name] = _spread(column, rows, count, NOT_JUDGED if name == "Explanation" else "")
        else:
            sheet[name] = _spread(column, rows, count, np.nan)
    return sheet


def _percents(result: Result, positions: Array) -> Array:
    """For these rows, the nearest flip's size, only where that is a percentage."""
    plan = result.plan
    row, index = np.nonzero(result.nearest_move[positions, : len(plan.sized)])
    sizes = np.abs(plan.percent(result.nearest_move[positions[row], index]))
    for at, move in enumerate(plan.sized):
        if move.nudge.has_own_size:
            own = index == at
            sizes[own] = np.inf if move.kind is TOLERANCE else move.real_percent(sizes[own])
    percents = np.zeros(len(positions))
    np.maximum.at(percents, row, sizes)
    return np.where((percents == 0) | np.isinf(percents), np.nan, percents)


def _unknowns(result: Result) -> Array:
    """(rows) the missing values that can change the class."""
    names = np.empty(len(result), object)
    names.fill("")
    for name, (_, flips) in result.unknowns().items():
        own = feature_name(name)
        names[flips] = np.where(names[flips] == "", opening(own), names[flips] + f", {own}")
    return names


def join(frame: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    names = unique_names(frame.columns, annotations.columns)
    return pd.concat([frame, annotations.set_axis(names, axis=1).set_axis(frame.index)], axis=1)
