"""The What If widget: edit one case and watch its verdict follow, or ask what another class takes.

A case is one of the rows that the Analysis judged, and a position is an index among those rows.
Every change by the user ends in `_start_job`, which runs a `CaseJob` in the background. Its results
come back stage by stage to `on_partial_result`, and the Ways table comes last, to `on_done`.

A *way* is a set of changes after which the model gives the wanted class. A *lock* says how a way
may change a feature.
"""

from typing import Any

from AnyQt.QtCore import QSize
from AnyQt.QtWidgets import QSplitter
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import ContextSetting, PerfectDomainContextHandler, Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..adapters.orange.dummies import edits_by_category
from ..core.recourse.advice import Way
from ..presenters.what_if.adviser import FREE, Adviser, CaseAdvice, DecidingModel, locks_by_category
from ..presenters.what_if.case_list import offered_cases
from ..presenters.what_if.case_words import edit_lines
from ..presenters.what_if.job import CaseJob
from ..presenters.what_if.letter import letter
from ..presenters.what_if.simulator import MAX_FEATURES, Answer, EditableFeature, Simulator
from .controls.answer_view import AnswerView
from .controls.case_table import CaseTable
from .controls.edit_panel import EditPanel
from .controls.fields import NameBox, add_widgets, form, plain_label, show_box
from .controls.ways import GoalForm, WayList, edits_of
from .viewer import AnalysisViewer

#: The Ways output is not worked out for more listed cases than this.
MAX_CASES = 10_000


class OWWhatIf(AnalysisViewer):
    """Lists the cases on the left, edits one in the middle, and shows its ways on the right."""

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
        many_features = Msg(f"Only the first {MAX_FEATURES} features can be edited.")
        many_cases = Msg(f"Ways is sent for up to {MAX_CASES:,} cases. Narrow the list.")

    settings_version = 1
    settingsHandler = PerfectDomainContextHandler()
    #: How a way may change each feature that is not free.
    locks = ContextSetting({})
    #: The name of the class to reach. If it is empty, each case aims at its runner-up.
    wanted = Setting("", schema_only=True)
    #: The least probability that the wanted class must reach, or 0 for any.
    least_percent = Setting(0, schema_only=True)
    #: Whether the edits are put to the model that was fitted on all the data.
    asks_final = Setting(False, schema_only=True)
    search_text = Setting("", schema_only=True)
    #: The case's row in the data, and the values that the user gave it, by the features' names.
    row = Setting(-1, schema_only=True)
    edits = Setting({}, schema_only=True)
    #: The fingerprint of the data that `row` and `edits` belong to.
    case_of = Setting([], schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.subset: Table | None = None
        self.position = -1
        self.adviser: Adviser | None = None
        self.advice: CaseAdvice | None = None
        self.simulator: Simulator | None = None
        self.features: list[EditableFeature] | None = None
        self.answer: Answer | None = None
        #: Whether a job is predicting the case, and whether it was edited since that job began.
        self._awaits_answer = self._has_newer_edit = False

        self._build_control_area()
        self._build_main_area()
        self.links.output_linked.connect(self._on_output_linked)
        self.handleNewSignals()

    def _build_control_area(self) -> None:
        """Add the choice of model, the list of cases and the Reset button."""
        self.model_box = NameBox(self, "model_name", self.handleNewSignals)
        self.final_box = gui.checkBox(
            None, self, "asks_final", "Edit with the final model", callback=self._reload_case,
            tooltip="Put the edits to the model fitted on all the data, which the ways are for.",
        )  # fmt: skip
        self._model_form = form(self.controlArea, "Model")
        self._model_form.addRow(self.model_box)
        self._model_form.addRow(self.final_box)

        self.case_table = CaseTable(self.search_text, self._list_cases)
        self.case_table.chosen.connect(self._choose_case)
        add_widgets(gui.vBox(self.controlArea, "Case"), self.case_table.search, self.case_table)
        self.reset_button = gui.button(self.buttonsArea, self, "Reset", self._reset)
        self.reset_button.setAutoDefault(False)

    def _build_main_area(self) -> None:
        """Add the prediction and the features' controls, and beside them the goal and the ways."""
        self.answer_view, self.panel, self.model_label = AnswerView(), EditPanel(), plain_label()
        self.panel.edited.connect(self._edit)
        self.panel.locked.connect(self._set_lock)
        case_box = gui.vBox(None, spacing=6)
        add_widgets(case_box, self.answer_view, self.panel, self.model_label)

        self.way_list, self.adviser_label = WayList(), plain_label()
        self.way_list.chosen.connect(self._apply_way)
        ways_box = gui.vBox(None, "What would it take?")
        self.goal = GoalForm(ways_box, self, self._options_changed)
        add_widgets(ways_box, self.way_list, self.adviser_label)

        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(case_box)
        splitter.addWidget(ways_box)
        splitter.setSizes([660, 340])
        add_widgets(self.mainArea, splitter)

    def sizeHint(self) -> QSize:
        return QSize(1280, 660)

    @Inputs.subset
    def set_subset(self, subset: Table | None) -> None:
        self.subset = subset

    def say(self, text: str) -> None:
        """Show a message in place of the prediction."""
        self.answer_view.show_message(text)

    def handleNewSignals(self) -> None:
        """Start afresh with the current Analysis and model. The case stays if the data does."""
        self._forget_case()
        self.closeContext()
        self.Warning.clear()
        self.adviser, self.locks = None, {}
        self._update_controls()
        self.panel.setEnabled(False)
        analysis, run = self.analysis, self.run
        if analysis is None or run is None:
            self.adviser_label.clear()
            self._show_no_case(self.why_empty())
            return
        self.openContext(analysis.data.domain)
        self.locks = locks_by_category(self.locks, run.result.models.first)
        self.edits = edits_by_category(self.edits, run.result.models.first)
        self.adviser = Adviser(DecidingModel(analysis, run), self.goal.options(self.locks))
        self.adviser_label.setText(
            f"Click a way to try it on {self.adviser.model.words()}. "
            "Use the padlocks for what must not change, such as a person's sex or origin."
        )
        self.case_table.offered, is_foreign = offered_cases(analysis, run, self.subset)
        self.Warning.foreign_subset(shown=is_foreign)
        if (fingerprint := self.fingerprint()) != self.case_of:
            if self.case_of:
                self.case_table.search.clear()
            self.row, self.case_of = -1, fingerprint
        self._list_cases()

    def _update_controls(self) -> None:
        """Offer the models and classes of the Analysis, and hide the controls that do not apply."""
        self.offer_models(self.model_box)
        self.goal.offer(self.analysis)
        has_final, has_choice = bool(self.run and self.run.final_model), self.model_box.count() > 1
        self.final_box.setVisible(has_final)
        self.model_box.setVisible(has_choice)
        show_box(self._model_form, has_final or has_choice)

    def _forget_case(self) -> None:
        """Cancel the job, and drop all that was worked out for the case."""
        self.cancel()
        self.features = self.simulator = self.answer = self.advice = None
        self.reset_button.hide()

    def _show_no_case(self, reason: str) -> None:
        """Empty the main area, the list and the outputs, and show the reason."""
        self._forget_case()
        self.say(reason)
        self.model_label.clear()
        self.case_table.empty()
        self.way_list.show_message("")
        self.panel.show_features([], {})
        self.Warning.many_features.clear()
        self.clear_outputs()

    def _list_cases(self) -> None:
        """List the cases that match the search, and choose the current one or else the first."""
        table = self.case_table
        self.search_text = table.search.text()
        if self.analysis is None or self.run is None:
            return
        index = table.show_matches(self.analysis, self.run, self.row)
        self.Warning.many_cases(shown=len(table.order) > MAX_CASES and self.links.is_wanted("Ways"))
        if index is None:
            self._show_no_case("No case matches the search.")
        else:
            self.publish(ways=None)
            self._choose_case(index)

    def _choose_case(self, index: int) -> None:
        """Open the case at `index` in the list. The edits are dropped if it is another row."""
        assert self.run is not None
        result, self.position = self.run.result, int(self.case_table.order[index])
        if result.rows[self.position] != self.row:
            self.row, self.edits = int(result.rows[self.position]), {}
        self.simulator = Simulator(result, self.position)
        self._forget_advice()
        self._reload_case()

    def _set_lock(self, name: str, lock: str) -> None:
        """Note how a way may change a feature. The dict is replaced, as a job may be reading it."""
        self.locks = {n: kind for n, kind in (self.locks | {name: lock}).items() if kind != FREE}
        self._options_changed()

    def _options_changed(self) -> None:
        """Search for ways again, with the new wanted class, least probability or locks."""
        self.least_percent = self.goal.least_box.value()
        if self.adviser is not None:
            self.adviser = Adviser(self.adviser.model, self.goal.options(self.locks))
        if self.simulator is not None:
            self.publish(ways=None)
            self._forget_advice()
            self._start_job()

    def _forget_advice(self) -> None:
        self.advice = None
        self.way_list.show_message("Searching…")

    def _apply_way(self, way: Way) -> None:
        """Make the way's changes the edits, and ask the final model, which the way is for."""
        self.edits, self.asks_final = edits_of(way), True
        self._reload_case()

    def _reset(self) -> None:
        self.edits = {}
        self._reload_case()

    def _reload_case(self) -> None:
        """Predict the case again, and set all of its controls when the answer comes."""
        self.answer = None
        if self.simulator is not None:
            self._start_job()

    def _edit(self, name: str, value: float) -> None:
        """Take a new value from one feature's control, and predict the case again.

        If the last edit has no answer yet, this one waits for it. Without the wait, each move of a
        dragged slider would cancel the job before, and nothing would show until the drag ended.
        """
        assert self.simulator is not None
        self.edits = self.edits | {name: value}
        self.panel.rows[name].show_value(value, self.simulator.original(name))
        self._has_newer_edit = self._awaits_answer
        if not self._awaits_answer:
            self._start_job()

    def _start_job(self) -> None:
        """Replace any running job with one for the current case, edits and options."""
        assert self.run is not None and self.adviser is not None
        self._awaits_answer, self._has_newer_edit = True, False
        asks_final = bool(self.asks_final and self.run.final_model)
        model = self.adviser.model.words() if asks_final else self.run.judged_by(self.position)
        self.model_label.setText(f"Judged by {model}.")
        self.way_list.select_matching(self.edits)
        listed = self.case_table.order if self._needs_ways() else None
        job = CaseJob(self.adviser, self.position, self.edits, asks_final, self.features, listed)
        self.compute(job.run)

    def _needs_ways(self) -> bool:
        """Return whether the Ways output is in use, still unsent, and for few enough cases."""
        is_lacking = self.sent.get("Ways") is None and self.links.is_wanted("Ways")
        return is_lacking and len(self.case_table.order) <= MAX_CASES

    def _on_output_linked(self, output_name: str) -> None:
        """Work out the Ways output once it gets a link, as it is skipped while it has none."""
        if output_name == "Ways" and self.simulator is not None:
            self._list_cases()

    def on_partial_result(self, stage: tuple[Any, ...]) -> None:
        """Show the result of one stage of `CaseJob.run`."""
        match stage:
            case "answer", answer, features:
                self._show_answer(answer, features)
            case "tracks", answer, tracks, effects:
                self.panel.show_tracks(tracks, self.class_colors(), effects)
                self.publish(data=answer.table)
                self.release_canvas()
                if self._needs_ways():
                    self.setStatusMessage("Working out Ways")
            case "chance", chance:
                self.answer_view.show_chance(chance)
            case "advice", advice if self.adviser and advice is not self.advice:
                self.advice = advice
                self.way_list.show_advice(self.adviser, advice)
                self.way_list.select_matching(self.edits)
            case "no advice", reason:
                self.way_list.show_message(reason)

    def _show_answer(self, answer: Answer, features: list[EditableFeature]) -> None:
        """Show the prediction, and start on any edit that was waiting for it.

        The features' controls are built if they are new, and set if the case was reloaded.
        """
        assert self.analysis is not None and self.run is not None and self.simulator is not None
        if features is not self.features:
            self.features = features
            self.panel.show_features(features[:MAX_FEATURES], self.locks)
            self.Warning.many_features(shown=len(features) > MAX_FEATURES)
        if self.answer is None:
            self.panel.show_values(self.simulator, self.edits)
        self.answer, self._awaits_answer = answer, False
        title = f"Row {self.row + 1}{', edited' if self.edits else ''}"
        self.answer_view.show_answer(title, self.analysis, self.run, answer, self.class_colors())
        self.reset_button.setVisible(bool(self.edits))
        self.panel.setEnabled(True)
        if self._has_newer_edit:
            self._start_job()

    def on_done(self, ways: Table | None) -> None:
        """Send the Ways table, unless the job made none."""
        if ways is not None:
            self.publish(ways=ways)

    def on_exception(self, error: Exception) -> None:
        """Say that the case has no answer, and offer Reset, as an edit may be the cause."""
        self._awaits_answer = False
        self.answer_view.headline.setText(f"Row {self.row + 1}: no answer")
        self.answer_view.explanation.clear()
        if self.advice is None:
            self.way_list.show_message("")
        self.reset_button.show()
        super().on_exception(error)

    def summary(self) -> list[str]:
        """Return the prediction and its explanation, for the workflow runner to print."""
        headline = self.answer_view.headline.text()
        return [f"{headline}. {self.answer.explanation}"] if self.answer else []

    def send_report(self) -> None:
        """Report the letter of advice, and the prediction if there are edits or no advice."""
        if self.answer is None or self.adviser is None or self.simulator is None:
            return
        if self.advice is not None:
            self.report_raw(letter(self.adviser, self.advice, self.position))
            if not self.edits:
                return
        view = self.answer_view
        shares = view.bar.text() if self.answer.number is None else None
        self.report_facts("", (("Case", view.headline.text()), ("Probabilities", shares)))
        self.report_text(f"{self.answer.explanation} {self.model_label.text()}")
        if rows := edit_lines(self.simulator, self.features or (), self.edits):
            self.report_rows("", ("Feature", "Value", "Edited to"), rows)
