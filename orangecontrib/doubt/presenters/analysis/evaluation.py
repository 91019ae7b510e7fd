"""Turns an Analysis into Sensitivity Doubt's Evaluation Results.

Orange's Confusion Matrix, ROC Analysis, Performance Curve and Calibration Plot read those. Nothing
is fitted here: the predictions and folds are those of the analysis.
"""

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table
from Orange.evaluation import Results
from scipy.stats import norm

from ...adapters.orange.hesitant import class_or_verdict, with_verdicts
from ...adapters.orange.targets import classes_of
from ...core.search.result import DOUBT, STABLE
from ...core.util.arrays import Array
from .analysis import Analysis, ModelRun

#: The widget's choices. The first shows all rows, with "doubt" as a further predicted class.
FORMS = ("Doubt as its own column", "Stable rows only", "Doubtful rows only")


def _probabilities(analysis: Analysis, run: ModelRun) -> Array:
    """Return the probabilities of the judged rows, shaped (rows, classes).

    A regressor has none, but the curves need them. So each band gets its share of a normal
    distribution around the predicted number, as wide as the model's root mean squared error.
    """
    if not analysis.cutoffs:
        return run.probabilities
    numbers = run.result.models.numbers()
    errors = numbers - analysis.data.Y[run.result.rows]
    spread = np.sqrt(np.nanmean(errors**2)) or np.finfo(float).tiny
    edges = np.array([-np.inf, *analysis.cutoffs, np.inf])
    return np.diff(norm.cdf(edges, numbers[:, None], spread), axis=1)


def evaluation_results(analysis: Analysis, form: int) -> Results | None:
    """Return Results for the labelled rows, in the form at this index of `FORMS`.

    All models of a Results share its rows, so the forms that keep only the stable or the doubtful
    rows hold the selected model alone. The answer is None if there are no rows to show.
    """
    verdict = (None, STABLE, DOUBT)[form]
    runs = analysis.runs if verdict is None else (analysis.runs[analysis.selected],)
    rows = np.flatnonzero(analysis.actual >= 0)
    for run in runs:
        wanted = slice(None) if verdict is None else run.result.verdict == verdict
        rows = np.intersect1d(rows, run.result.rows[wanted], assume_unique=True)
    if not len(rows):
        return None
    order, folds = _order_by_fold(runs, rows)

    names, count = list(analysis.class_names), len(analysis.class_names)
    predicted = np.empty((len(runs), len(rows)))
    probabilities = np.zeros((len(runs), len(rows), count + 2))
    for index, run in enumerate(runs):
        labels = class_or_verdict(run.result, count) if verdict is None else run.result.prediction
        positions = np.searchsorted(run.result.rows, rows[order])
        predicted[index] = labels[positions]
        probabilities[index, :, :count] = _probabilities(analysis, run)[positions, :count]
    if verdict is None:  # "doubt" is always a class, but "untested" only if there is such a row.
        names = with_verdicts(names)[: max(count, int(predicted.max())) + 1]

    results = Results(
        _with_classes(analysis, rows, names),
        row_indices=order,
        folds=folds,
        score_by_folds=False,
        actual=analysis.actual[rows[order]].astype(float),
        predicted=predicted,
        probabilities=probabilities[:, :, : len(names)],
        train_time=np.zeros(len(runs)),
        test_time=np.array([run.seconds for run in runs]),
    )
    results.learner_names = [run.name for run in runs]
    return results


def _order_by_fold(runs: tuple[ModelRun, ...], rows: Array) -> tuple[Array, list[slice]]:
    """Return the order that sorts these rows by fold, and the slice of it that each fold takes."""
    # A fitted model has one fold, so take a learner's folds if there is a learner.
    result = max((run.result for run in runs), key=lambda result: len(result.models.adapters))
    fold = result.fold[np.searchsorted(result.rows, rows)]
    ends = np.unique(fold, return_counts=True)[1].cumsum().tolist()
    return np.argsort(fold, kind="stable"), list(map(slice, [0, *ends], ends))


def _with_classes(analysis: Analysis, rows: Array, class_names: list[str]) -> Table:
    """Return these rows of the data, with a categorical target that has exactly these classes."""
    data, old = analysis.data[rows], analysis.data.domain
    if class_names != list(classes_of(old, ())):
        target = DiscreteVariable(old.class_var.name, class_names)
        with data.unlocked_reference():
            data.domain = Domain(old.attributes, target, old.metas)
            data.Y = analysis.actual[rows].astype(float)
    return data
