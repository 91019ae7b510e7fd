"""The Rand Elimination widget, which drops the features that a learner's predictions do not need.

It is a backward elimination. Each step removes the feature without which the predictions agree
best, by the Rand index, with those of the full model. The list of these removals is the path.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from AnyQt.QtCore import QSize, Qt
from AnyQt.QtGui import QColor
from Orange.base import Learner
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..adapters.orange.elimination import RandElimination
from ..core.evaluate.elimination import Removal
from ..core.util.progress import Progress
from .base import DoubtWidget
from .controls.fields import form, plain_label
from .controls.table import Cell, CellTable
from .controls.visibility import show_field
from .plots.curves import CurvePlot

BY_COUNT, BY_AGREEMENT = range(2)
HEADER = ("Left", "Rand index", "Removed")
#: The curve's colours up to the stopping rule, and beyond it.
KEPT, BEYOND = QColor(33, 113, 201), QColor(150, 150, 150)


def _work(
    elimination: RandElimination,
    data: Table,
    path: list[Removal],
    progress: Progress,
    show: Callable[[list[Removal]], None],
) -> list[Removal]:
    """Extend `path` in the background until the stopping rule is met, and return it.

    `show` gets the path so far after each removal.
    """
    for removal in elimination.removals(data, path, progress):
        path = [*path, removal]
        show(path)
    return path


class OWRandElimination(DoubtWidget):
    """Runs the elimination, plots its path, and sends the data with the features that are left."""

    name = "Rand Elimination"
    description = "Drop features one by one, keeping the predictions as they were."
    icon = "icons/RandElimination.svg"
    priority = 50
    keywords = "rand elimination, feature selection, backward, wrapper, rand index"
    graph_name = "plot"

    class Inputs:
        data = Input("Data", Table)
        learner = Input("Learner", Learner)

    class Outputs:
        data = Output("Data", Table, default=True)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)
        scores = Output("Scores", Table)

    class Warning(OWWidget.Warning):
        stopped = Msg("Stopped early, so no data is sent. Press Continue to finish.")

    settings_version = 1
    rule = Setting(BY_COUNT)
    #: The number of features to keep, and the least Rand index. `rule` says which one counts.
    keep = Setting(10)
    agreement = Setting(0.95)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.learner: Learner | None = None
        self.elimination: RandElimination | None = None
        #: Every removal worked out so far, which a new stopping rule starts from.
        self.path: list[Removal] = []

        box = form(self.controlArea, "Stop At")
        options = {"callback": self.restart, "keyboardTracking": False, "alignment": Qt.AlignRight}
        rules = ("A number of features", "A level of agreement")
        box.addRow(gui.comboBox(None, self, "rule", items=rules, callback=self.restart))
        box.addRow("Features:", gui.spin(None, self, "keep", 1, 100_000, **options))
        agreement = gui.doubleSpin(None, self, "agreement", 0, 1, 0.01, decimals=3, **options)
        box.addRow("Rand index:", agreement)
        self.table = CellTable()
        self.table.setMinimumWidth(300)
        self.controlArea.layout().addWidget(self.table, 1)
        self.button = gui.button(self.buttonsArea, self, "Stop", self._stop_or_continue)
        self.button.setAutoDefault(False)
        self.plot, self.status = CurvePlot(), plain_label()
        self.plot.plotItem.invertX()
        self.plot.dragged.connect(self._place_line)
        self.plot.dropped.connect(self._keep_at_line)
        self.mainArea.layout().addWidget(self.plot, 1)
        self.mainArea.layout().addWidget(self.status)
        self.restart()

    def sizeHint(self) -> QSize:
        return QSize(900, 500)

    @Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @Inputs.learner
    def set_learner(self, learner: Learner | None) -> None:
        self.learner = learner

    def handleNewSignals(self) -> None:
        """Forget the removals, as the data or the learner has changed, and start again."""
        self.path = []
        self.restart()

    def restart(self) -> None:
        """Apply the current stopping rule, going on from the removals that are already known."""
        self.cancel()
        self.Error.failed.clear()
        self.Warning.stopped.clear()
        show_field(self.controls.keep, self.rule == BY_COUNT)
        show_field(self.controls.agreement, self.rule == BY_AGREEMENT)
        stop = {"keep": self.keep} if self.rule == BY_COUNT else {"agreement": self.agreement}
        self.elimination = None if self.learner is None else RandElimination(self.learner, **stop)
        self.publish(preprocessor=self.elimination)
        if self.elimination is None or self.data is None:
            self.publish(data=None, scores=None)
        else:
            self.compute(partial(_work, self.elimination, self.data, self.path))
        self.button.setText("Stop")
        self.button.setVisible(self.task is not None)
        self.on_partial_result(self.path)

    def _stop_or_continue(self) -> None:
        """Stop a running job and send no data, or else go on from where it stopped."""
        if self.task is None:
            self.restart()
            return
        self.cancel()
        self.Warning.stopped()
        self.button.setText("Continue")
        self.publish(data=None, scores=None)

    def _place_line(self, removed: int) -> None:
        """Put the plot's line where this many features have been removed."""
        assert self.data is not None
        self.plot.place_line(removed, f"{len(self.data.domain.attributes) - removed} left")

    def _keep_at_line(self) -> None:
        """Stop at the number of features at which the user dropped the plot's line."""
        self.rule, self.keep = BY_COUNT, round(self.plot.line.value())
        self.restart()

    def on_partial_result(self, path: list[Removal]) -> None:
        """Keep the path and show it. The removals beyond the stopping rule are grey."""
        self.path = path
        self.plot.reset("Features left", "Rand index with the full model")
        if self.elimination is None or self.data is None:
            self.table.fill(HEADER, 0, self.table.cells.cell)
            self.status.setText("Connect Data and a Learner.")
            return
        features = self.data.domain.attributes
        removed = len(self.elimination.accepted(self.data, path))
        left = len(features) - np.arange(len(path) + 1)
        agreement = np.array([1, *(step.agreement for step in path)])
        self.plot.add_curve(left[removed:], agreement[removed:], BEYOND, width=2)
        self.plot.add_curve(left[: removed + 1], agreement[: removed + 1], KEPT, width=3)
        self.plot.add_line(left)
        self._place_line(removed)

        def cell(row: int, column: int) -> Cell:
            step = path[row]
            texts = str(left[row + 1]), f"{step.agreement:.3f}", features[step.feature].name
            return Cell(texts[column], 0 if column < 2 else None, muted=row >= removed)

        self.table.fill(HEADER, len(path), cell)
        self.status.setText(
            f"{left[removed]} of {len(features)} features left; "
            f"Rand index {agreement[removed]:.3f}."
        )

    def on_done(self, path: list[Removal]) -> None:
        """Show the whole path, and send the reduced data and the features' scores."""
        assert self.elimination is not None
        self.on_partial_result(path)
        self.button.setVisible(False)
        self.publish(
            data=self.elimination.select(self.data, path),
            scores=self.elimination.scores(self.data, path),
        )

    def on_exception(self, error: Exception) -> None:
        """Show the error that stopped the job, and hide the button and the status line."""
        super().on_exception(error)
        self.button.setVisible(False)
        self.status.clear()

    def summary(self) -> list[str]:
        """Return the status line, for the workflow runner to print."""
        return [self.status.text()]

    def send_report(self) -> None:
        """Add the kept features, the plot and the removals to Orange's report, if all is done."""
        if (data := self.sent.get("Data")) is not None and self.learner is not None:
            kept = ", ".join(variable.name for variable in data.domain.attributes)
            facts = {"Learner": self.learner.name, "Result": self.status.text(), "Kept": kept}
            self.report_facts("", facts.items())
            self.report_plot()
            self.report_rows("Removals", HEADER, self.table.texts())
