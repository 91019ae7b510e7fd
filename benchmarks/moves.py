"""What the default moves, and the explanations, add to the paper's procedure."""

from functools import partial

from common import LIMIT, geometric_mean, learners, seconds, show
from Orange.base import Model
from Orange.data import Table

from orangecontrib.doubt import analyze

HEADER = ["Model", "By percent, ms", "Default moves, × that", "With `to_table()`, × that"]


def measure(model: Model, judged: Table) -> list[float]:
    default = partial(analyze, model, judged, limit=LIMIT)
    by_percent = partial(default, features=default().features)
    plain = seconds(by_percent)
    return [1000 * plain, seconds(default) / plain, seconds(lambda: default().to_table()) / plain]


def run(training: Table, judged: Table) -> None:
    rows = [[name, *measure(learner(training), judged)] for name, learner in learners().items()]
    means = (geometric_mean(column) for column in list(zip(*rows, strict=True))[1:])
    show(HEADER, [*rows, ["geometric mean", *means]])
