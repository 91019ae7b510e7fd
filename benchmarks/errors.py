"""Errors caught by doubt and by its baselines"""

from common import LIMIT, learners, show
from Orange.data import Table

from orangecontrib.doubt import Validation
from orangecontrib.doubt.cli import example
from orangecontrib.doubt.core.scores import Scorecard
from orangecontrib.doubt.orange.candidates import Bench, Candidate
from orangecontrib.doubt.orange.study import Options, Study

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
        bench, named = Bench(Table(str(path)), None, Validation()), learners()
        study = Study(bench, [Candidate(each, bench) for each in named.values()], Options(LIMIT))
        study.run(lambda _: None)
        rows = []
        for name, own in zip(named, study.analysis.runs, strict=True):
            card = Scorecard(own.result, study.analysis.actual, own.margin, 2)
            flagged, errors, (doubt, margin, random) = card.catch(LIMIT)
            verdict = card.verdict(LIMIT).split("Verdict: ")[1].split()[0]
            clear = "too few rows" if verdict == "too" else verdict
            rows.append([name, errors, flagged, int(doubt), int(margin), random, clear])
        print(f"{path.stem}\n")
        show(HEADER, rows)
