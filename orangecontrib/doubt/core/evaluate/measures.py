"""The measures of classification quality that the scorecard reports.

A confusion matrix, and a matrix of costs, has a row for each actual class and a column for each
predicted one.
"""

import warnings

import numpy as np
from sklearn import metrics

from ..util.arrays import Array

MEASURES = ("Balanced accuracy", "Precision", "Recall", "F1", "MCC", "Kappa")


def ratio(part: Array | float, whole: Array | float) -> Array:
    """Return `part / whole`, or NaN where `whole` is not above zero."""
    return np.asarray(part) / np.where(np.asarray(whole) > 0, whole, np.nan)


def measures(confusion: Array, target: int | None) -> dict[str, float]:
    """Return each of `MEASURES` by its name. All are NaN for an empty matrix.

    Precision, recall and F1 are those of the class `target`. With None, they are averaged over the
    classes by size, as in Orange's Test and Score.
    """
    actual, predicted = np.nonzero(confusion)
    if not len(actual):
        return dict.fromkeys(MEASURES, np.nan)
    # Each cell is one weighted row, so the cost does not grow with the data.
    cells = {"sample_weight": confusion[actual, predicted]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn warns of classes that no row has.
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
    """Return the summed cost of all the answers in a confusion matrix."""
    return float((confusion * costs).sum())


def constant_cost(confusion: Array, costs: Array) -> float:
    """Return the total cost of giving every row the same class, for the cheapest such class."""
    return float((confusion.sum(axis=1) @ costs).min())


def gain_lift_ks(hits: Array, others: Array, all_hits: int, all_others: int) -> Array:
    """Return the curves of gain, lift and Kolmogorov-Smirnov distance, stacked on a new first axis.

    `hits` and `others` count the wanted and the other rows that are picked at each threshold, out
    of `all_hits` and `all_others`.
    """
    gain = ratio(hits, all_hits)
    lift = ratio(gain, ratio(hits + others, all_hits + all_others))
    return np.array([gain, lift, gain - ratio(others, all_others)])
