"""What If: edit one case and watch its verdict follow, or ask what another class would take."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import QSize, Qt, QTimer
from AnyQt.QtWidgets import QLineEdit, QScrollArea, QSpinBox, QSplitter
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import ContextSetting, PerfectDomainContextHandler, Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..adapters.orange.dummies import edits_by_category
from ..core.explain.chance import chance_words
from ..core.model.adapter import ModelAdapter
from ..core.model.columns import levels_of
from ..core.recourse.advice import Way
from ..core.util.arrays import Array
from ..core.util.errors import DoubtError
from ..core.util.progress import Progress
from ..presenters.what_if.adviser import FIXED, FREE, Adviser, CaseAdvice, Decider, Wish
from ..presenters.what_if.case_words import answer_words, edit_lines, effect_words, number_range
from ..presenters.what_if.finding import matching, sort_keys
from ..presenters.what_if.letter import letter
from ..presenters.what_if.simulator import MOST_DIALS, Answer, Dial, Simulator, Track, dials_of
from .controls.answer_bar import AnswerBar
from .controls.dials import DialPanel
from .controls.fields import NameBox, form, plain_label, show_box, tooltip
from .controls.listings import list_cases
from .controls.table import CellTable
from .controls.visibility import show_field
from .controls.ways import WayList, edits_of
from .viewer import AnalysisViewer

#: The most listed cases that Ways is worked out for.
MOST_CASES = 10_000
#: The search for cases waits this long for the next key.
TYPING_MS = 250


class _Job(NamedTuple):
    """What the worker needs, as it was when the job began."""

    simulator: Simulator
    edits: dict[str, float]
    dials: list[Dial] | None
    asks_final: bool
    adviser: Adviser
    position: int
    #: The cases that Ways still has to be made for.
    listed: Array | None


class OWWhatIf(AnalysisViewer):
    name = "What If"
    description = "Edit one case, and see what it would take to change its prediction."
    icon = "icons/WhatIf.svg"
    priority = 40
    keywords = "what if, simulator, counterfactual, recourse, advice, tipping point, doubt"

    class Inputs(AnalysisViewer.Inputs):
        subset = Input("Data Subset", Table)

    class Outputs:
        data = Output("Data", Table, default=True)
        ways = Output("Ways", Table)

    class Warning(OWWidget.Warning):
        foreign_subset = Msg("The model judged none of the rows in Data Subset.")
        many_features = Msg(f"Only the first {MOST_DIALS} features can be edited.")
        many_cases = Msg(f"Ways is sent for up to {MOST_CASES:,} cases. Narrow the list.")

    settings_version = 1
    settingsHandler = PerfectDomainContextHandler()
    #: How a way may change each feature that is not free.
    locks = ContextSetting({})
    #: A class's name, or nothing for each case's runner-up; and its least probability in percent.
    wanted = Setting("", schema_only=True)
    least_percent = Setting(0, schema_only=True)
    #: Whether the edits are put to the model that was fitted on all the data.
    asks_final = Setting(False, schema_only=True)
    search_text = Setting("", schema_only=True)
    #: The case's row, and the values that the user gave it; they hold for this data alone.
    row = Setting(-1, schema_only=True)
    edits = Setting({}, schema_only=True)
    case_of = Setting([], schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.subset: Table | None = None
        #: Among the judged rows: those on offer, those of them that match the search, and the case.
        self.offered: Array = np.empty(0, int)
        self.order, self.position = self.offered, -1
        self.adviser: Adviser | None = None
        self.advice: CaseAdvice | None = None
        self.simulator: Simulator | None = None
        self.dials: list[Dial] | None = None
        self.answer: Answer | None = None
        # An edit made before the last one is answered waits for it, or a drag would starve.
        self._waiting = self._stale = False

        self._build_controls()
        self._build_main_area()
        self.links.output_linked.connect(self._serve)
        self.handleNewSignals()

    def _build_controls(self) -> None:
        self.model_box = NameBox(self, "model_name", self.handleNewSignals)
        self._models = models = form(self.controlArea, "Model")
        models.addRow(self.model_box)
        self.final_box = gui.checkBox(
            None, self, "asks_final", "Edit with the final model", callback=self._ask_anew,
            tooltip="Put the edits to the model fitted on all the data, which the ways are for.",
        )  # fmt: skip
        models.addRow(self.final_box)
        self.search = QLineEdit(self.search_text, placeholderText="Row, class or name")
        self.search.setClearButtonEnabled(True)
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS, timeout=self._find)
        self.search.textChanged.connect(lambda _: self._typing.start())
        self.search.returnPressed.connect(self._find)
        self.case_table = CellTable(sortable=True)
        self.case_table.chosen.connect(self._choose)
        self.case_table.setFixedWidth(270)
        cases = gui.vBox(self.controlArea, "Case").layout()
        cases.addWidget(self.search)
        cases.addWidget(self.case_table)
        self.reset_button = gui.button(
            self.buttonsArea, self, "Reset", self._reset, autoDefault=False
        )

    def _build_ways_box(self) -> Any:
        self.wanted_box = NameBox(self, "wanted", self._wish_anew, "The runner-up")
        self.least_box = QSpinBox(maximum=99, singleStep=5, value=self.least_percent)
        self.least_box.setKeyboardTracking(False)
        self.least_box.setSpecialValueText("Any")
        self.least_box.setPrefix("At least ")
        self.least_box.setSuffix("%")
        self.least_box.valueChanged.connect(self._set_least)
        self.way_list, self.adviser_label = WayList(), plain_label()
        self.way_list.chosen.connect(self._apply)
        box = gui.vBox(None, "What would it take?")
        wishes = form(box, "")
        wishes.addRow("Wanted:", self.wanted_box)
        wishes.addRow("Probability:", self.least_box)
        box.layout().addWidget(self.way_list)
        box.layout().addWidget(self.adviser_label)
        return box

    def _build_main_area(self) -> None:
        self.headline, self.explanation, self.bar = plain_label(), plain_label(), AnswerBar()
        font = self.headline.font()
        font.setBold(True)
        font.setPointSizeF(font.pointSizeF() * 1.3)
        self.headline.setFont(font)
        # A steady height, or the sliders would jump under the mouse.
        self.explanation.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        self.explanation.setAlignment(Qt.AlignTop)
        self.panel, self.scroll = DialPanel(()), QScrollArea(widgetResizable=True)
        self.speaker, self.chance = plain_label(), plain_label(" ")
        case = gui.vBox(None)
        for part in (
            self.headline,
            self.bar,
            self.explanation,
            self.chance,
            self.scroll,
            self.speaker,
        ):
            case.layout().addWidget(part)
        case.layout().setSpacing(6)
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(case)
        splitter.addWidget(self._build_ways_box())
        splitter.setSizes([660, 340])
        self.mainArea.layout().addWidget(splitter)

    def sizeHint(self) -> QSize:
        return QSize(1280, 660)

    @Inputs.subset
    def set_subset(self, subset: Table | None) -> None:
        self.subset = subset

    def say(self, text: str) -> None:
        self.explanation.setText(text)

    def handleNewSignals(self) -> None:
        self.cancel()
        self.closeContext()
        self.Warning.clear()
        self.dials = self.simulator = self.answer = self.adviser = self.advice = None
        self.locks = {}
        analysis, run = self.analysis, self.run
        self.model_box.offer(
            analysis.names if analysis else (), analysis.selected if analysis else 0
        )
        self._offer_wishes()
        self.reset_button.setVisible(False)
        self.scroll.setEnabled(False)
        if analysis is None or run is None:
            self.adviser_label.clear()
            self._show_no_case(self.why_empty())
            return
        self.openContext(analysis.data.domain)
        self._move_settings_to_categories(run.result.models.first)
        self.adviser = Adviser(Decider(analysis, run), self._wish())
        self.adviser_label.setText(
            f"Click a way to try it on {self.adviser.decider.words()}. "
            "Use the padlocks for what must not change, such as a person's sex or origin."
        )
        result = run.result
        self.offered = np.append(result.most_fragile(), np.flatnonzero(~result.doubt))
        if self.subset is not None and len(self.subset):
            chosen = np.isin(analysis.data.ids[result.rows[self.offered]], self.subset.ids)
            self.Warning.foreign_subset(shown=not chosen.any())
            self.offered = self.offered[chosen] if chosen.any() else self.offered
        if (fingerprint := self.fingerprint()) != self.case_of:
            if self.case_of:
                self.search.clear()
            self.row, self.case_of = -1, fingerprint
        self._find()

    def _move_settings_to_categories(self, adapter: ModelAdapter) -> None:
        """An older workflow may name a dummy column, where now only its category has a control."""
        levels = levels_of(adapter.columns)
        locked = {levels[name].category: FIXED for name in self.locks if name in levels}
        self.locks = locked | {n: lock for n, lock in self.locks.items() if n not in levels}
        self.edits = edits_by_category(self.edits, adapter)

    def _offer_wishes(self) -> None:
        analysis, run = self.analysis, self.run
        names = analysis.class_names if analysis else ()
        self.wanted_box.offer(names)
        if len(names) == 2:
            self.wanted_box.setItemText(0, "The other class")
        show_field(self.least_box, not (analysis and analysis.cutoffs))
        has_final, has_choice = bool(run and run.final_model), self.model_box.count() > 1
        self.final_box.setVisible(has_final)
        self.model_box.setVisible(has_choice)
        show_box(self._models, has_final or has_choice)

    def _show_no_case(self, reason: str) -> None:
        self.cancel()
        self.dials = self.simulator = self.answer = self.advice = None
        self.headline.clear()
        self.speaker.clear()
        self.chance.clear()
        self.explanation.setText(reason)
        self.bar.show_probabilities((), (), np.empty(0))
        self.reset_button.setVisible(False)
        self.case_table.empty()
        self.way_list.show_message("")
        self._build_panel([])
        self.clear_outputs()

    def _find(self) -> None:
        """List the cases that match the search."""
        self._typing.stop()
        self.search_text, analysis, run = self.search.text(), self.analysis, self.run
        if analysis is None or run is None:
            return
        self.order = self.offered[matching(analysis, run, self.search_text)[self.offered]]
        self.Warning.many_cases(shown=len(self.order) > MOST_CASES and self.links.is_wanted("Ways"))
        if not len(self.order):
            self._show_no_case("No case matches the search.")
            return
        self.publish(ways=None)
        index = int((run.result.rows[self.order] == self.row).argmax())
        self.case_table.sort_keys = partial(sort_keys, analysis, run, self.order)
        list_cases(self.case_table, run, self.order, index)
        self.case_table.scrollTo(self.case_table.currentIndex())
        self._choose(index)

    def _choose(self, index: int) -> None:
        assert self.run is not None
        result, self.position = self.run.result, int(self.order[index])
        if result.rows[self.position] != self.row:
            self.row, self.edits = int(result.rows[self.position]), {}
        self.simulator = Simulator(result, self.position)
        self._forget_advice()
        self._ask_anew()

    def _wish(self) -> Wish:
        has_least = self.least_percent and self.analysis and not self.analysis.cutoffs
        least = self.least_percent / 100 if has_least else None
        return Wish(self.wanted_box.name(), least, self.locks)

    def _set_least(self, percent: int) -> None:
        self.least_percent = percent
        self._wish_anew()

    def _lock(self, name: str, lock: str) -> None:
        self.locks = {n: own for n, own in (self.locks | {name: lock}).items() if own != FREE}
        self._wish_anew()

    def _wish_anew(self) -> None:
        if self.adviser is not None:
            self.adviser = Adviser(self.adviser.decider, self._wish())
        if self.simulator is not None:
            self.publish(ways=None)
            self._forget_advice()
            self._ask()

    def _forget_advice(self) -> None:
        self.advice = None
        self.way_list.show_message("Searching…")

    def _apply(self, way: Way) -> None:
        # The model of the case's fold need not agree with the one that the way is for.
        self.edits, self.asks_final = edits_of(way), True
        self._ask_anew()

    def _reset(self) -> None:
        self.edits = {}
        self._ask_anew()

    def _ask_anew(self) -> None:
        """The controls, too, will show the edits."""
        self.answer = None
        if self.simulator is not None:
            self._ask()

    def _edit(self, name: str, value: float) -> None:
        assert self.simulator is not None
        self.edits = self.edits | {name: value}
        self.panel.rows[name].show_value(value, self.simulator.original(name))
        self._stale = self._waiting
        if not self._waiting:
            self._ask()

    def _ask(self) -> None:
        assert self.run is not None and self.simulator is not None and self.adviser is not None
        self._waiting, self._stale = True, False
        asks_final = bool(self.asks_final and self.run.final_model)
        speaker = self.adviser.decider.words() if asks_final else self.run.judged_by(self.position)
        self.speaker.setText(f"Judged by {speaker}.")
        self.way_list.mark(self.edits)
        job = _Job(
            self.simulator, self.edits, self.dials, asks_final, self.adviser, self.position,
            self.order if self._is_ways_due() else None,
        )  # fmt: skip
        self.compute(partial(self._work, job))

    def _is_ways_due(self) -> bool:
        is_lacking = self.sent.get("Ways") is None and self.links.is_wanted("Ways")
        return is_lacking and len(self.order) <= MOST_CASES

    def _serve(self, output_name: str) -> None:
        if output_name == "Ways" and self.simulator is not None:
            self._find()

    def _work(self, job: _Job, progress: Progress, show: Callable[[Any], None]) -> Table | None:
        """In the worker, from quick to slow. What it `show`s is called in the widget's thread."""

        def tick(_: float) -> None:
            progress(0)

        simulator, adviser, decider = job.simulator, job.adviser, job.adviser.decider
        if job.asks_final:
            simulator = simulator.asking(decider.adapter(tick))
        dials = dials_of(decider.run.result, tick) if job.dials is None else job.dials
        answer = simulator.answer(job.edits, tick)
        show(partial(self._show_answer, dials, answer))
        tracks = simulator.tracks(job.edits, dials[:MOST_DIALS], answer, tick) if dials else []
        show(partial(self._show_tracks, answer, tracks))
        with suppress(DoubtError):  # the full search will say why
            show(partial(self._show_advice, adviser, adviser.case(job.position, tick, glance=True)))
        if answer.result.plan.sized:
            show(partial(self._show_chance, answer.result.chances(progress=tick)[0]))
        try:
            show(
                partial(self._show_advice, adviser, adviser.case(job.position, tick, glance=False))
            )
            return None if job.listed is None else adviser.table(job.listed, progress)
        except DoubtError as error:  # the case can still be edited
            show(partial(self.way_list.show_message, str(error)))
            return None

    def on_partial_result(self, display: Callable[[], None]) -> None:
        display()

    def _build_panel(self, dials: list[Dial]) -> None:
        self.panel = DialPanel(dials[:MOST_DIALS])
        self.panel.edited.connect(self._edit)
        self.panel.locked.connect(self._lock)
        for name, row in self.panel.rows.items():
            row.lock.show_lock(self.locks.get(name, FREE))
        self.scroll.setWidget(self.panel)
        self.Warning.many_features(shown=len(dials) > MOST_DIALS)

    def _show_answer(self, dials: list[Dial], answer: Answer) -> None:
        assert self.analysis is not None and self.run is not None and self.simulator is not None
        if dials is not self.dials:
            self.dials = dials
            self._build_panel(dials)
        if self.answer is None:
            for name, row in self.panel.rows.items():
                original = self.simulator.original(name)
                row.show_value(self.edits.get(name, original), original)
        self.answer, self._waiting = answer, False
        analysis, colors = self.analysis, self.class_colors()
        if answer.number is None:
            self.bar.show_probabilities(analysis.class_names, colors, answer.probabilities)
        else:
            self.bar.show_number(colors, answer.number, analysis.cutoffs, number_range(self.run))
        said, edited = answer_words(analysis, self.run, answer), ", edited" * bool(self.edits)
        self.headline.setText(f"Row {self.row + 1}{edited} · {said}")
        text = answer.explanation
        if answer.probabilities[answer.label] < answer.probabilities.max():
            text += "\nThis model does not always answer with its likeliest class."
        self.explanation.setText(text)
        self.chance.setText(" ")  # which keeps its room
        self.explanation.setToolTip(tooltip(text))
        self.reset_button.setVisible(bool(self.edits))
        self.scroll.setEnabled(True)
        if self._stale:
            self._ask()

    def _show_tracks(self, answer: Answer, tracks: list[Track]) -> None:
        assert self.analysis is not None and self.run is not None
        colors, sizes = self.class_colors(), [track.support for track in tracks]
        effects = effect_words(self.analysis, self.run, answer, sizes)
        for row, track, effect in zip(self.panel.rows.values(), tracks, effects, strict=True):
            row.show_track(track, colors, effect)
        self.publish(data=answer.table)
        self.release_canvas()
        if self._is_ways_due():
            self.setStatusMessage("Working out Ways")

    def _show_chance(self, chance: float) -> None:
        self.chance.setText(
            f"Chance of another class if its numbers were measured again: {chance_words(chance)}."
        )

    def _show_advice(self, adviser: Adviser, advice: CaseAdvice) -> None:
        if advice is not self.advice:
            self.advice = advice
            self.way_list.show_advice(adviser, advice)
            self.way_list.mark(self.edits)

    def on_done(self, ways: Table | None) -> None:
        if ways is not None:
            self.publish(ways=ways)

    def on_exception(self, error: Exception) -> None:
        self._waiting = False
        self.headline.setText(f"Row {self.row + 1}: no answer")
        self.explanation.clear()
        if self.advice is None:
            self.way_list.show_message("")
        self.reset_button.setVisible(True)
        super().on_exception(error)

    def summary(self) -> list[str]:
        return [f"{self.headline.text()}. {self.answer.explanation}"] if self.answer else []

    def send_report(self) -> None:
        if self.answer is None or self.adviser is None or self.simulator is None:
            return
        if self.advice is not None:
            self.report_raw(letter(self.adviser, self.advice, self.position))
            if not self.edits:
                return
        shares = self.bar.text() if self.answer.number is None else None
        self.report_facts("", (("Case", self.headline.text()), ("Probabilities", shares)))
        self.report_text(f"{self.answer.explanation} {self.speaker.text()}")
        if rows := edit_lines(self.simulator, self.dials or (), self.edits):
            self.report_rows("", ("Feature", "Value", "Edited to"), rows)
