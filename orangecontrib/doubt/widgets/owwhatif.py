"""What If: edit one case, and watch its class and verdict follow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from AnyQt.QtCore import QSize, Qt
from AnyQt.QtWidgets import QScrollArea
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..core.aliases import Array
from ..core.cutoffs import number_in_band
from ..core.explained import ExplainedResult
from ..core.progress import Progress
from ..core.words import exact, rounded
from ..orange.simulator import MOST_DIALS, Answer, Dial, Simulator, Track, dials_of
from .controls.answer_bar import AnswerBar
from .controls.dials import DialPanel
from .controls.fields import NameBox, form, plain_label, tooltip
from .controls.listings import list_cases
from .controls.table import CellTable
from .viewer import AnalysisViewer

#: A smaller effect is not shown: of a probability, or as a share of the predictions' range.
NEGLIGIBLE = 0.005


def _work(
    result: ExplainedResult,
    simulator: Simulator,
    edits: dict[str, float],
    dials: list[Dial] | None,
    progress: Progress,
    show: Callable[[Any], None],
) -> list[Track]:
    dials = dials_of(result, progress) if dials is None else dials
    answer = simulator.answer(edits, progress)
    show((dials, answer))
    return simulator.tracks(edits, dials[:MOST_DIALS], answer, progress) if dials else []


class OWWhatIf(AnalysisViewer):
    name = "What If"
    description = "Edit one case and see where its prediction tips over."
    icon = "icons/WhatIf.svg"
    priority = 40
    keywords = "what if, simulator, counterfactual, tipping point, doubt"

    class Inputs(AnalysisViewer.Inputs):
        subset = Input("Data Subset", Table)

    class Outputs:
        data = Output("Data", Table)

    class Warning(OWWidget.Warning):
        foreign_subset = Msg("The model judged none of the rows in Data Subset.")
        many_features = Msg(f"Only the first {MOST_DIALS} features can be edited.")

    settings_version = 1
    #: The case's row, and the values that the user gave it; they hold for this data alone.
    row = Setting(-1, schema_only=True)
    edits = Setting({}, schema_only=True)
    case_of = Setting([], schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.subset: Table | None = None
        self.order: Array = np.empty(0, int)
        self.simulator: Simulator | None = None
        self.dials: list[Dial] | None = None
        self.answer: Answer | None = None
        # An edit made before the last one is answered waits for it, or a drag would starve.
        self._waiting = self._stale = False

        self.model_box = NameBox(self, "model_name", self.handleNewSignals)
        form(self.controlArea, "Model").addRow(self.model_box)
        self.case_table = CellTable()
        self.case_table.chosen.connect(self._choose)
        self.case_table.setFixedWidth(260)
        gui.vBox(self.controlArea, "Case").layout().addWidget(self.case_table)
        self.reset_button = gui.button(
            self.buttonsArea, self, "Reset", self._reset, autoDefault=False
        )

        self.headline, self.explanation, self.bar = plain_label(), plain_label(), AnswerBar()
        font = self.headline.font()
        font.setBold(True)
        font.setPointSizeF(font.pointSizeF() * 1.3)
        self.headline.setFont(font)
        # A steady height, or the sliders would jump under the mouse.
        self.explanation.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        self.explanation.setAlignment(Qt.AlignTop)
        self.panel, self.scroll = DialPanel(()), QScrollArea(widgetResizable=True)
        self.speaker = plain_label()
        for part in (self.headline, self.bar, self.explanation, self.scroll, self.speaker):
            self.mainArea.layout().addWidget(part)
        self.mainArea.layout().setSpacing(6)
        self.handleNewSignals()

    def sizeHint(self) -> QSize:
        return QSize(980, 640)

    @Inputs.subset
    def set_subset(self, subset: Table | None) -> None:
        self.subset = subset

    def handleNewSignals(self) -> None:
        self.cancel()
        self.Warning.clear()
        self.dials = self.simulator = self.answer = None
        analysis, run = self.analysis, self.run
        self.model_box.offer(
            analysis.names if analysis else (), analysis.selected if analysis else 0
        )
        self.reset_button.setEnabled(False)
        self.scroll.setEnabled(False)
        if analysis is None or run is None:
            self.headline.clear()
            self.speaker.clear()
            self.explanation.setText("Connect the Analysis output of Sensitivity Doubt.")
            self.bar.show_probabilities((), (), np.empty(0))
            self.case_table.empty()
            self._build_panel([])
            self.clear_outputs()
            return
        result = run.result
        self.order = np.append(result.most_fragile(), np.flatnonzero(~result.doubt))
        if self.subset is not None and len(self.subset):
            chosen = np.isin(analysis.data.ids[result.rows[self.order]], self.subset.ids)
            self.Warning.foreign_subset(shown=not chosen.any())
            self.order = self.order[chosen] if chosen.any() else self.order
        if (fingerprint := self.fingerprint()) != self.case_of:
            self.row, self.case_of = -1, fingerprint
        index = int((result.rows[self.order] == self.row).argmax())
        list_cases(self.case_table, run, self.order, index)
        self.case_table.scrollTo(self.case_table.currentIndex())
        self._choose(index)

    def _choose(self, index: int) -> None:
        assert self.run is not None
        result, position = self.run.result, self.order[index]
        if result.rows[position] != self.row:
            self.row, self.edits = int(result.rows[position]), {}
        self.simulator, self.answer = Simulator(result, position), None
        self.speaker.setText(f"Judged by {self.run.judged_by(position)}.")
        self._ask()

    def _reset(self) -> None:
        self.edits, self.answer = {}, None
        self._ask()

    def _edit(self, name: str, value: float) -> None:
        assert self.simulator is not None
        self.edits = self.edits | {name: value}
        self.panel.rows[name].show_value(value, self.simulator.original(name))
        self._stale = self._waiting
        if not self._waiting:
            self._ask()

    def _ask(self) -> None:
        assert self.run is not None and self.simulator is not None
        self._waiting, self._stale = True, False
        self.compute(partial(_work, self.run.result, self.simulator, self.edits, self.dials))

    def _build_panel(self, dials: list[Dial]) -> None:
        self.panel = DialPanel(dials[:MOST_DIALS])
        self.panel.edited.connect(self._edit)
        self.scroll.setWidget(self.panel)
        self.Warning.many_features(shown=len(dials) > MOST_DIALS)

    def on_partial_result(self, early: tuple[list[Dial], Answer]) -> None:
        assert self.analysis is not None and self.run is not None and self.simulator is not None
        dials, answer = early
        if dials is not self.dials:
            self.dials = dials
            self._build_panel(dials)
        if self.answer is None:
            for name, row in self.panel.rows.items():
                original = self.simulator.original(name)
                row.show_value(self.edits.get(name, original), original)
        self.answer, self._waiting = answer, False
        classes, target = self.analysis.class_names, self.run.result.jury.first.target_name
        edited = ", edited" if self.edits else ""
        said, cutoffs = classes[answer.label], self.analysis.cutoffs
        if answer.number is None:
            self.bar.show_probabilities(classes, self.class_colors(), answer.probabilities)
        else:
            said = f"{number_in_band(answer.number, cutoffs)}, which is {said}"
            self.bar.show_number(self.class_colors(), answer.number, cutoffs, self._extent())
        self.headline.setText(f"Row {self.row + 1}{edited} · {target}: {said} ({answer.verdict})")
        text = answer.explanation
        if answer.probabilities[answer.label] < answer.probabilities.max():
            text += "\nThis model does not always answer with its likeliest class."
        self.explanation.setText(text)
        self.explanation.setToolTip(tooltip(text))
        self.reset_button.setEnabled(bool(self.edits))
        self.scroll.setEnabled(True)
        if self._stale:
            self._ask()

    def _extent(self) -> tuple[float, float]:
        """The range of a regression model's predictions."""
        assert self.run is not None
        numbers = self.run.result.jury.numbers()
        return numbers.min(), numbers.max()

    def _effect(self, size: float) -> str:
        assert self.answer is not None and self.analysis is not None
        if self.answer.number is None:
            classes, own = self.analysis.class_names, self.answer.label
            way = f"towards {classes[own]}"
            if size < 0:
                way = (
                    f"towards {classes[1 - own]}"
                    if len(classes) == 2
                    else f"away from {classes[own]}"
                )
            scale, text = 1.0, f"{way} by {abs(size):.2f}"
        else:
            scale = np.ptp(self._extent())
            text = f"{'raises' if size > 0 else 'lowers'} it by {rounded(abs(size), 2)}"
        return text if size and abs(size) >= NEGLIGIBLE * scale else ""

    def on_done(self, tracks: list[Track]) -> None:
        assert self.answer is not None
        colors = self.class_colors()
        for row, track in zip(self.panel.rows.values(), tracks, strict=True):
            row.show_track(track, colors, self._effect(track.support))
        self.publish(data=self.answer.table)

    def on_exception(self, error: Exception) -> None:
        self._waiting = False
        self.headline.setText(f"Row {self.row + 1}: no answer")
        self.explanation.clear()
        self.reset_button.setEnabled(True)
        super().on_exception(error)

    def summary(self) -> list[str]:
        return [f"{self.headline.text()}. {self.answer.explanation}"] if self.answer else []

    def send_report(self) -> None:
        if self.answer is None or self.run is None or self.simulator is None:
            return
        facts = (("Model", self.run.name), ("Case", self.headline.text()))
        shares = self.bar.text() if self.answer.number is None else None
        self.report_facts("", (*facts, ("Probabilities", shares)))
        self.report_text(self.answer.explanation)
        self.report_text(self.speaker.text())

        def text(dial: Dial, value: float) -> str:
            if np.isnan(value):
                return "unknown"
            return dial.categories[int(value)] if dial.categories else exact(value)

        rows = (
            (name, text(row.dial, self.simulator.original(name)),
             text(row.dial, self.edits[name]) if name in self.edits else "", row.effect)
            for name, row in self.panel.rows.items()
        )  # fmt: skip
        self.report_rows("Features", ("Feature", "Value", "Edited to", "Effect"), rows)
