"""Changed decisions caught by doubt and by its baselines: python benchmarks/changes.py [FILE ...]

The changes come from a plain loop over the models' own predictions, with draws of its own.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from common import learners, show
from Orange.data import Table

from orangecontrib.doubt import Validation
from orangecontrib.doubt.adapters.orange.learners import DataInputs
from orangecontrib.doubt.batch.command import example
from orangecontrib.doubt.core.explain.explained_result import ExplainedResult
from orangecontrib.doubt.core.features.planner import Settings
from orangecontrib.doubt.presenters.analysis.builder import AnalysisBuilder, Options
from orangecontrib.doubt.presenters.analysis.sources import ModelSource

LIMIT, DRAWS, MOST_ROWS = 5, 200, 2000
HEADER = [
    "Model",
    "Doubtful",
    "Changes",
    "Caught",
    "By lowest margin",
    "At random",
    "Doubt Score says",
]


def changes(result: ExplainedResult, data: Table) -> np.ndarray:
    """(rows) the share of the draws that change each one's class."""
    random, shares = np.random.default_rng(2025), np.zeros(len(result))
    for fold, adapter in enumerate(result.models.adapters):
        own = np.flatnonzero(result.fold == fold)
        again = data[np.repeat(result.rows[own], DRAWS)].copy()
        for move in result.plan.sized:
            values = again.get_column(move.feature)
            low, high = np.sort([move.by_percent(values, end) for end in (-LIMIT, LIMIT)], axis=0)
            drawn = low + random.random(len(low)) * (high - low + move.nudge.whole)
            with again.unlocked():
                again.set_column(move.feature, np.floor(drawn) if move.nudge.whole else drawn)
        labels = adapter.model(again).reshape(len(own), DRAWS)
        shares[own] = (labels != result.prediction[own, None]).mean(axis=1)
    return shares


def measure(path: Path) -> None:
    data, random = Table(str(path)), np.random.default_rng(0)
    if len(data) > MOST_ROWS:
        data = data[random.permutation(len(data))[:MOST_ROWS]].copy()
    inputs, named = DataInputs(data, None, Validation()), learners()
    sources = [ModelSource(each, inputs) for each in named.values()]
    builder = AnalysisBuilder(inputs, sources, Options(Settings(limit=LIMIT)))
    builder.run(lambda _: None)
    rows = []
    for name, own in zip(named, builder.runs.values(), strict=True):
        result, doubt = own.result, own.result.doubt
        shares = changes(result, data)
        lowest = np.lexsort((random.random(len(result)), own.margin))[: doubt.sum()]
        rough = result.rough_chances()
        caught = [shares[doubt].sum() / shares.sum(), shares[lowest].sum() / shares.sum()]
        caught += [doubt.mean(), rough[doubt].sum() / rough.sum()]
        rows.append([name, doubt.sum(), shares.sum(), *(f"{c:.0%}" for c in caught)])
    print(f"{path.stem}, {len(data)} rows\n")
    show(HEADER, rows)


def run(paths: list[Path] | None = None) -> None:
    for path in paths or sorted((example().parent / "data").glob("*.tab"), reverse=True):
        measure(path)


if __name__ == "__main__":
    warnings.showwarning = lambda *_, **__: None
    run([Path(name) for name in sys.argv[1:]])
