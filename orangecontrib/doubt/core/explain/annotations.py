"""The annotated columns of a result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..aliases import Array
from ..progress import Progress
from ..result import VERDICTS
from ..words import feature_name, opening
from .explainer import Explainer, Flips


def annotate(explainer: Explainer, progress: Progress | None) -> pd.DataFrame:
    result, judge = explainer.result, explainer.jury.first
    doubt, flips = result.doubt, Flips.blank(len(result))
    flips.put(doubt, explainer.flips(np.flatnonzero(doubt), progress))
    seen = [] if judge.classes is None else judge.classes.tolist()
    seen += pd.unique(result.prediction).tolist() + pd.unique(flips.label[doubt]).tolist()
    labels = pd.Index(list(dict.fromkeys(seen)), dtype=object)
    names = [judge.class_name(label) for label in labels]
    predicted = labels.get_indexer(result.prediction)

    def categories(codes: Array, values: Iterable[str], shown: Any = True) -> Any:
        return pd.Categorical.from_codes(np.where(shown, codes, -1), list(values))

    limit = f"{result.limit:g}%"
    calm = f"no nudge up to {limit} changes it"
    if not result.exhaustive:
        calm = f"no flip found up to {limit}"
    endings = (calm, "untested, as none of its values could move")
    texts = np.array([[f"{opening(n)}; {e}" for e in endings] for n in names], object)
    columns = {"Prediction": categories(predicted, names)}
    if result.plan.cutoffs:
        columns["Predicted value"] = explainer.numbers(progress)
    columns |= {
        "Doubt": categories(result.verdict, VERDICTS),
        "Flip at (%)": np.where(doubt, result.distance, np.nan),
        "Flip feature": categories(flips.lead, map(feature_name, result.features), doubt),
        "Flip from": flips.start,
        "Flip to": flips.end,
        "Flip class": categories(labels.get_indexer(flips.label), names, doubt),
        "Tipping point": flips.tipping_point,
        "Explanation": np.where(doubt, flips.sentence, texts[predicted, 1 - result.tested]),
        "Unmoved values": result.unmoved,
    }
    if result.plan.joint:
        columns["Features moved"] = np.count_nonzero(result.nearest_move, axis=1)
    if result.validated:
        folds = (str(index + 1) for index in range(len(explainer.jury.judges)))
        columns["Fold"] = categories(result.fold, folds)
    frame = pd.DataFrame(columns, index=result.rows).reindex(range(len(judge)))
    frame.loc[frame["Doubt"].isna(), "Explanation"] = "not judged, as it was used for training"
    return frame


def join(frame: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """Append the annotations, all with the same number if any name is taken."""
    names, number = list(annotations.columns), 0
    while frame.columns.isin(names).any():
        number += 1
        names = [f"{name} ({number})" for name in annotations.columns]
    return pd.concat([frame, annotations.set_axis(names, axis=1).set_axis(frame.index)], axis=1)
