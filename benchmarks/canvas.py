"""From connecting a learner to the drawn plot, beside Test and Score"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import learners, show, synthetic
from Orange.base import Learner
from Orange.data import Table
from Orange.widgets.evaluate.owtestandscore import State
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from orangecontrib.doubt.batch.command import example
from orangecontrib.doubt.batch.workflow import application, registry
from orangecontrib.doubt.warming import warm_up

OURS = "orangecontrib.doubt.widgets"


def wait(is_done: Callable[[], Any]) -> None:
    while not is_done():
        application().processEvents()
        time.sleep(0.002)


def placed(scheme: WidgetsScheme, name: str) -> tuple[Any, Any]:
    node = scheme.new_node(registry().widget(name))
    widget = scheme.widget_for_node(node)
    widget.saveSettings = lambda: None
    return node, widget


def seconds_until(widget: Any, learner: Learner, is_done: Callable[[], Any]) -> float:
    began = time.perf_counter()
    widget.insert_learner(0, learner)
    widget.handleNewSignals()
    wait(is_done)
    return time.perf_counter() - began


def to_the_plot(data: Table, learner: Learner) -> float:
    scheme = WidgetsScheme()
    source, doubt = placed(scheme, f"{OURS}.owsensitivitydoubt.OWSensitivityDoubt")
    sink, plot = placed(scheme, f"{OURS}.owdoubtplot.OWDoubtPlot")
    scheme.new_link(source, source.output_channel("Analysis"), sink, sink.input_channel("Analysis"))
    plot.show()
    doubt.set_data(data)
    doubt.handleNewSignals()
    wait(lambda: doubt.task is None and not scheme.signal_manager.has_pending())
    drawn, draw = [], plot.cases_figure.display
    plot.cases_figure.display = lambda *page: (draw(*page), drawn.append(plot.grab()))
    taken = seconds_until(doubt, learner, lambda: drawn)
    wait(lambda: doubt.task is None and plot.task is None)
    scheme.clear()
    return taken


def to_the_scores(data: Table, learner: Learner) -> float:
    scheme = WidgetsScheme()
    _, test = placed(scheme, "Orange.widgets.evaluate.owtestandscore.OWTestAndScore")
    test.resampling, test.n_folds = test.KFold, test.NFolds.index(5)
    test.set_train_data(data)
    taken = seconds_until(test, learner, lambda: test._OWTestAndScore__state == State.Done)
    scheme.clear()
    return taken


def run() -> None:
    registry()
    warm_up().join()
    german = Table(str(example().parent / "data/german-credit.tab"))
    cases = (
        ("German credit", german, "forest"),
        ("100,000 rows", synthetic(100_000, 10, 6), "XGBoost"),
    )
    rows = []
    for title, data, name in cases:
        runs = [partial(timed, data, learners()[name]) for timed in (to_the_plot, to_the_scores)]
        ours, theirs = np.median([[each() for each in runs] for _ in range(3)], axis=0)
        rows.append([title, name, ours, theirs, f"{ours / theirs:.2f}"])
    show(["Data", "Learner", "To the plot, s", "Test and Score, s", "Ratio"], rows)
