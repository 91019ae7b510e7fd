"""An analysis as the Results that Orange's evaluation widgets read."""

import numpy as np
from Orange.data import DiscreteVariable, Domain
from Orange.evaluation import Results
from scipy.stats import norm

from ...adapters.orange.hesitant import class_or_verdict, with_verdicts
from ...adapters.orange.targets import classes_of
from ...core.search.result import DOUBT, STABLE
from ...core.util.arrays import Array
from .analysis import Analysis, ModelRun

FORMS = ("Doubt as its own column", "Stable rows only", "Doubtful rows only")


def _probabilities(analysis: Analysis, run: ModelRun) -> Array:
    """The curves need grades, so a predicted number is spread by the model's typical error."""
    if not analysis.cutoffs:
        return run.probabilities
    numbers = run.result.models.numbers()
    errors = numbers - analysis.data.Y[run.result.rows]
    spread = np.sqrt(np.nanmean(errors**2)) or np.finfo(float).tiny
    edges = np.array([-np.inf, *analysis.cutoffs, np.inf])
    return np.diff(norm.cdf(edges, numbers[:, None], spread), axis=1)


def evaluation_results(analysis: Analysis, form: int) -> Results | None:
    """Results over the labelled rows; None if there are none to show.

    All models of a Results share its rows, so the subsets hold the selected one alone.
    """
    runs = (analysis.runs[analysis.selected],) if form else analysis.runs
    rows = np.flatnonzero(analysis.actual >= 0)
    for run in runs:
        wanted = run.result.verdict == (STABLE, DOUBT)[form - 1] if form else slice(None)
        rows = np.intersect1d(rows, run.result.rows[wanted], assume_unique=True)
    if not len(rows):
        return None
    divided = max((run.result for run in runs), key=lambda result: len(result.models.adapters))
    fold = divided.fold[np.searchsorted(divided.rows, rows)]
    order = np.argsort(fold, kind="stable")
    edges = np.append(np.unique(fold[order], return_index=True)[1], len(rows)).tolist()

    count = len(analysis.class_names)
    positions = [np.searchsorted(run.result.rows, rows[order]) for run in runs]
    pairs = list(zip(runs, positions, strict=True))
    predicted = np.array([run.result.prediction[at] for run, at in pairs], dtype=float)
    probabilities = np.array([_probabilities(analysis, run)[at] for run, at in pairs])
    names = list(analysis.class_names)
    if not form:
        predicted[:] = [class_or_verdict(run.result, count)[at] for run, at in pairs]
        # "doubt" is always a column; "untested" only if there is such a row.
        names = with_verdicts(names)[: max(count, int(predicted.max())) + 1]
        probabilities = np.pad(probabilities, ((0, 0), (0, 0), (0, len(names) - count)))

    data = analysis.data[rows]
    old = data.domain
    if names != list(classes_of(old, ())):
        target = DiscreteVariable(old.class_var.name, names)
        with data.unlocked_reference():
            data.domain = Domain(old.attributes, target, old.metas)
            data.Y = analysis.actual[rows].astype(float)
    results = Results(
        data,
        row_indices=order,
        folds=[slice(*pair) for pair in zip(edges, edges[1:], strict=False)],
        score_by_folds=False,
        actual=analysis.actual[rows[order]].astype(float),
        predicted=predicted,
        probabilities=probabilities,
        train_time=np.zeros(len(runs)),
        test_time=np.array([run.seconds for run in runs]),
    )
    results.learner_names = [run.name for run in runs]
    return results
