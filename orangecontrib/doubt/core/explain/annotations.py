"""The annotated columns of a result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..aliases import Array
from ..progress import Progress, portion
from ..result import VERDICTS, Result
from ..words import ROW_NUMBER, feature_name, opening, unique_names
from .coverage import explain_calm
from .explainer import Explainer
from .flips import Flips

#: What the Doubt column says of a row that a joint search left undecided.
UNDECIDED = "no flip found"
#: What the Cause column says for each of a result's causes.
CAUSES = {
    "percent": "% of value",
    "spread": "% of spread",
    "tolerance": "tolerance",
    "unit": "one unit",
    "category": "other category",
    "missing": "unknown value",
}


def _categories(codes: Array, values: Iterable[str], shown: Any = True) -> Any:
    return pd.Categorical.from_codes(np.where(shown, codes, -1), list(values))


def annotate(explainer: Explainer, progress: Progress | None) -> pd.DataFrame:
    result, jury = explainer.result, explainer.jury
    plan, judge = result.plan, jury.first
    doubt, flips = result.doubt, Flips.blank(len(result))
    flips.put(doubt, explainer.flips(np.flatnonzero(doubt), portion(progress, 0, 2)))
    seen = [] if jury.classes is None else jury.classes.tolist()
    seen += pd.unique(result.prediction).tolist() + pd.unique(flips.label[doubt]).tolist()
    labels = pd.Index(list(dict.fromkeys(seen)), dtype=object)
    names = [judge.class_name(label) for label in labels]
    predicted = labels.get_indexer(result.prediction)

    columns = {"Prediction": _categories(predicted, names)}
    if plan.cutoffs:
        columns["Predicted value"] = jury.numbers(portion(progress, 1, 2))
    elif judge.has_probabilities:
        probabilities = jury.probabilities(portion(progress, 1, 2))
        columns["Probability"] = probabilities[np.arange(len(result)), predicted]
    verdicts = (*VERDICTS, UNDECIDED) if plan.joint else VERDICTS
    causes = pd.Index(list(CAUSES)).get_indexer([move.cause for move in plan.moves])
    features = pd.Index(plan.tried, dtype=object).get_indexer([move.feature for move in plan.moves])
    calm = explain_calm(result, judge, predicted, list(labels))
    columns |= {
        "Doubt": _categories(np.where(result.undecided, len(VERDICTS), result.verdict), verdicts),
        "Cause": _categories(causes[result.lead], CAUSES.values(), doubt),
        "Flip at (%)": _percents(result),
        "Flip feature": _categories(features[result.lead], map(feature_name, plan.tried), doubt),
        "Flip from": flips.start,
        "Flip to": flips.end,
        "Flip class": _categories(labels.get_indexer(flips.label), names, doubt),
        "Tipping point": flips.tipping_point,
        "Explanation": np.where(doubt, flips.sentence, calm),
        "Unmoved values": result.unmoved,
    }
    if plan.fills:
        columns["Hangs on unknown"] = _unknowns(result)
    if plan.joint:
        columns["Features moved"] = np.count_nonzero(result.nearest_move, axis=1)
        columns["Proven"] = _categories(result.proven.astype(int), ("no", "yes"))
    if result.validated:
        folds = (str(index + 1) for index in range(len(jury.judges)))
        columns["Fold"] = _categories(result.fold, folds)
    frame = pd.DataFrame(columns, index=result.rows).reindex(range(len(judge)))
    frame.loc[frame["Doubt"].isna(), "Explanation"] = "Not judged, as it was used for training."
    frame.insert(0, ROW_NUMBER, np.arange(1, len(judge) + 1))
    return frame


def _percents(result: Result) -> Array:
    """(rows) the nearest flip's size, only where that is a percentage."""
    percents = np.full(len(result), np.nan)
    for index, move in enumerate(result.plan.sized):
        rows = np.flatnonzero(result.nearest_move[:, index])
        size = np.abs(result.plan.percent(result.nearest_move[rows, index]))
        is_percent = move.cause != "tolerance"
        percents[rows] = np.fmax(percents[rows], move.real_percent(size) if is_percent else np.inf)
    return np.where(np.isinf(percents), np.nan, percents)


def _unknowns(result: Result) -> Array:
    """(rows) the missing values that can change the class."""
    names = np.full(len(result), "", object)
    for name, (_, flips) in result.unknowns().items():
        own = feature_name(name)
        names[flips] = np.where(names[flips] == "", opening(own), names[flips] + f", {own}")
    return names


def join(frame: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    names = unique_names(frame.columns, annotations.columns)
    return pd.concat([frame, annotations.set_axis(names, axis=1).set_axis(frame.index)], axis=1)
