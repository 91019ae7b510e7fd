"""Measures of a confusion matrix, whose rows are the actual classes."""

import warnings

import numpy as np
from sklearn import metrics

from ..util.arrays import Array

MEASURES = ("Balanced accuracy", "Precision", "Recall", "F1", "MCC", "Kappa")


def ratio(part: Array | float, whole: Array | float) -> Array:
    """NaN where there is nothing to divide by."""
    return np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.nan)


def measures(confusion: Array, target: int | None) -> dict[str, float]:
    """`MEASURES` for one class or, as in Test and Score, weighted over all."""
    actual, predicted = np.nonzero(confusion)
    if not len(actual):
        return dict.fromkeys(MEASURES, np.nan)
    # Each cell is one weighted row, so the cost does not grow with the data.
    cells = {"sample_weight": confusion[actual, predicted]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of classes that no row has
        precision, recall, f1, support = metrics.precision_recall_fscore_support(
            actual, predicted, labels=np.arange(len(confusion)), zero_division=0, **cells
        )
        per_class = np.array([precision, recall, f1])
        values = (
            recall[support > 0].mean(),
            *(np.average(per_class, 1, support) if target is None else per_class[:, target]),
            metrics.matthews_corrcoef(actual, predicted, **cells),
            metrics.cohen_kappa_score(actual, predicted, **cells),
        )
    return dict(zip(MEASURES, map(float, values), strict=True))


def total_cost(confusion: Array, costs: Array) -> float:
    return float((confusion * costs).sum())


def constant_cost(confusion: Array, costs: Array) -> float:
    """The cost of the best answer that ignores the row."""
    return float((confusion.sum(axis=1) @ costs).min())


def gain_lift_ks(hits: Array, others: Array, all_hits: int, all_others: int) -> Array:
    """Three curves, from the running counts of hits and other rows among those picked."""
    gain = ratio(hits, all_hits)
    lift = ratio(gain, ratio(hits + others, all_hits + all_others))
    return np.array([gain, lift, gain - ratio(others, all_others)])
