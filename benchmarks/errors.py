"""Errors caught by doubt and by its baselines"""

from common import LIMIT, learners, show
from Orange.data import Table

from orangecontrib.doubt import Validation
from orangecontrib.doubt.adapters.orange.learners import DataInputs
from orangecontrib.doubt.batch.command import example
from orangecontrib.doubt.core.evaluate.scorecard import Scorecard
from orangecontrib.doubt.core.features.planner import Settings
from orangecontrib.doubt.presenters.analysis.builder import AnalysisBuilder, Options
from orangecontrib.doubt.presenters.analysis.sources import ModelSource

HEADER = [
    "Model",
    "Errors",
    "Doubtful",
    "Caught",
    "By lowest margin",
    "At random",
    "Against margin",
]


def run() -> None:
    for path in sorted((example().parent / "data").glob("*.tab"), reverse=True):
        inputs, named = DataInputs(Table(str(path)), None, Validation()), learners()
        builder = AnalysisBuilder(
            inputs,
            [ModelSource(each, inputs) for each in named.values()],
            Options(Settings(limit=LIMIT)),
        )
        builder.run(lambda _: None)
        rows = []
        for name, own in zip(named, builder.analysis.runs, strict=True):
            card = Scorecard(own.result, builder.analysis.actual, own.margin, 2)
            flagged, errors, (doubt, margin, random) = card.catch(LIMIT)
            verdict = card.verdict(LIMIT).split("Verdict: ")[1].split()[0]
            clear = "too few rows" if verdict == "too" else verdict
            rows.append([name, errors, flagged, int(doubt), int(margin), random, clear])
        print(f"{path.stem}\n")
        show(HEADER, rows)
