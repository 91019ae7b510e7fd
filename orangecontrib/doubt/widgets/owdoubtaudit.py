"""The Doubt Audit widget: where the model is fragile, for whom, and a note that says so.

It takes an Analysis from Sensitivity Doubt, and audits one of its models on a worker thread. It
shows the summary above a tab for each chart. Clicking a chart's line sends that line's rows on.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import QSize, QSizeF
from AnyQt.QtWidgets import QFileDialog, QFrame, QScrollArea, QTabBar, QTextBrowser
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output, OWWidget

from ..adapters.orange.facts import attributes_of, facts_of
from ..adapters.orange.tables import frame_table
from ..core.audit.charts import WHERE, Chart, charts_of
from ..core.audit.note import note_body, summary_html
from ..core.audit.report import Audit, Auditor
from ..core.util.arrays import Array
from ..core.util.progress import Progress, portion
from ..core.util.words import counted
from ..presenters.analysis.analysis import Analysis, ModelRun
from .controls.fields import NameBox, form, hold_width, plain_label, show_box
from .controls.ticks import TickList
from .plots.picking import selection_outputs, with_picked
from .plots.rates import RatesFigure
from .viewer import AnalysisViewer

#: A section of a chart shows at most this many lines.
MOST_LINES = 40
#: A summary that is taller than this many pixels scrolls.
SUMMARY_HEIGHT = 260


class _Shown(NamedTuple):
    """What the worker hands to the window: the audit, its charts, and its summary in HTML."""

    audit: Audit
    charts: list[Chart]
    summary: str


def _new_auditor(run: ModelRun) -> Auditor:
    return Auditor(run.result, partial(facts_of, model_name=run.name))


def _run_audit(
    analysis: Analysis,
    get_auditor: Callable[[], Auditor],
    protected: list[str],
    decision: str,
    progress: Progress,
    show: Callable[[_Shown], None],
) -> dict[str, Any]:
    """Audit on the worker thread, `show` the findings, and return the output tables by name.

    The findings are shown first, as annotating the data may take long. A saved `decision` that
    this model never gives is ignored.
    """
    auditor = get_auditor()
    decision = decision if decision in auditor.facts.decisions else ""
    audit = auditor.audit(protected, decision, portion(progress, 0, 1.25))  # 80% of the work.
    show(_Shown(audit, charts_of(audit.findings, MOST_LINES), summary_html(audit.findings)))
    frames = {"segments": audit.segments, "groups": audit.groups, "swaps": audit.swaps}
    tables = {n: frame_table(f, n.title()) if len(f) else None for n, f in frames.items()}
    return tables | {"data": analysis.to_table(portion(progress, 4, 5))}


class OWDoubtAudit(AnalysisViewer):
    """Shows the audit of one model of an Analysis, and sends its tables and the chosen rows."""

    name = "Doubt Audit"
    description = "Find where the model is fragile and for whom, and get a note that says so."
    icon = "icons/DoubtAudit.svg"
    priority = 35
    keywords = "doubt audit, fairness, protected, groups, segments, slices, validation, note"
    graph_name = "figure"

    class Outputs:
        selected = Output("Selected Data", Table, default=True)
        data = Output("Data", Table)
        segments = Output("Segments", Table)
        groups = Output("Groups", Table)
        swaps = Output("Swaps", Table)

    class Warning(OWWidget.Warning):
        not_saved = Msg("The note could not be saved: {}. Choose another place.")

    settings_version = 1
    #: The title of the chart in view.
    view = Setting(WHERE, schema_only=True)
    #: The names of the ticked attributes. It keeps those that the present data lacks.
    protected = Setting([], schema_only=True)
    #: The class whose rate is compared between groups. If it is empty, the rarest is taken.
    decision = Setting("", schema_only=True)
    #: The selected lines of the chart in view, each as its section's subject and its label.
    selection = Setting([], schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.audit: Audit | None = None
        self.charts: list[Chart] = []
        #: This is the annotated data, once the worker has made it.
        self._table: Table | None = None
        self._build_controls()
        self._build_main_area()
        self.handleNewSignals()

    def _build_controls(self) -> None:
        """Add the choices of model, protected attributes and decision, and the Save button."""
        self.model_box = NameBox(self, "model_name", self._offer_attributes)
        self._model_form = form(self.controlArea, "Model")
        self._model_form.addRow(self.model_box)
        self.attributes = TickList()
        self.attributes.toggled.connect(self._protect)
        self._protected_box = gui.vBox(self.controlArea, "Protected Attributes", stretch=10)
        self._protected_box.layout().addWidget(self.attributes)
        self.decision_box = NameBox(self, "decision", self._restart)
        self._decision_form = form(self.controlArea, "Decision to Compare")
        self._decision_form.addRow(self.decision_box)
        self.save_button = gui.button(
            self.buttonsArea, self, "Save Note…", self._save_note, autoDefault=False
        )
        hold_width(self.controlArea, 220)

    def _build_main_area(self) -> None:
        """Add the summary, and below it the tabs, the scrolling chart and its caption."""
        self.words = QTextBrowser(frameShape=QFrame.NoFrame)
        self.words.document().setIndentWidth(16)
        self.words.document().documentLayout().documentSizeChanged.connect(self._fit_words)
        self.tabs = QTabBar(expanding=False, drawBase=False)
        self.tabs.currentChanged.connect(self._choose_view)
        self.figure, self.caption = RatesFigure(), plain_label()
        self.figure.picked.connect(self._pick)
        scroll = QScrollArea(widgetResizable=True, frameShape=QFrame.NoFrame)
        scroll.setWidget(self.figure)
        plot = gui.vBox(None, spacing=0, margin=0)
        for widget, stretch in ((self.tabs, 0), (scroll, 1), (self.caption, 0)):
            plot.layout().addWidget(widget, stretch)
        self.caption.setContentsMargins(2, 4, 2, 0)
        self.mainArea.layout().addWidget(self.words)
        self.mainArea.layout().addWidget(plot, 1)
        self.mainArea.layout().setSpacing(6)

    def _fit_words(self, size: QSizeF) -> None:
        """Make the summary's box as tall as its text, up to SUMMARY_HEIGHT."""
        self.words.setFixedHeight(min(int(size.height()) + 4, SUMMARY_HEIGHT))

    def sizeHint(self) -> QSize:
        return QSize(1200, 660)

    def say(self, text: str) -> None:
        """Show a message in place of the chart."""
        self.figure.say(text)

    def handleNewSignals(self) -> None:
        """Offer the models of a new Analysis, and audit the chosen one."""
        # Each model keeps its auditor, which remembers its work, until the Analysis changes.
        analysis, self._auditor_of = self.analysis, cache(_new_auditor)
        self.model_box.offer(
            analysis.names if analysis else (), analysis.selected if analysis else 0
        )
        show_box(self._model_form, self.model_box.count() > 1)
        self._offer_attributes()

    def _offer_attributes(self) -> None:
        """List the columns that can be protected for the chosen model, and audit it afresh."""
        self._names = list(attributes_of(self.run.result)) if self.run else []
        self.attributes.offer(self._names, self.protected)
        self._protected_box.setVisible(bool(self._names))
        self._clear("Auditing…" if self.run else self.why_empty())
        self._restart()

    def _clear(self, message: str) -> None:
        """Forget the audit, hide what showed it, and show the message instead."""
        self.audit, self.charts, self._table = None, [], None
        self.figure.say(message)
        self.caption.clear()
        show_box(self._decision_form, False)
        for widget in (self.words, self.tabs, self.save_button):
            widget.hide()

    def _protect(self, name: str, ticked: bool) -> None:
        """Add a name to the protected attributes or remove it, and audit again."""
        others = [other for other in self.protected if other != name]
        self.protected = [*others, name] if ticked else others
        self._restart()

    def _restart(self) -> None:
        """Cancel any work and start the audit anew. With no Analysis, clear the outputs."""
        self.cancel()
        if self.analysis is None or (run := self.run) is None:
            self.Error.clear()
            self.clear_outputs()
            return
        protected = [name for name in self.protected if name in self._names]
        get_auditor = partial(self._auditor_of, run)
        self.compute(partial(_run_audit, self.analysis, get_auditor, protected, self.decision))

    def on_partial_result(self, shown: _Shown) -> None:
        """Show the audit's summary and charts, while the worker goes on to make the tables."""
        self.audit, self.charts, findings = shown.audit, shown.charts, shown.audit.findings
        self.words.setHtml(shown.summary)
        decisions = findings.facts.decisions
        self.decision_box.offer(decisions, decisions.index(findings.decision))
        show_box(self._decision_form, bool(findings.protected) and len(decisions) > 1)
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for chart in self.charts:
            self.tabs.addTab(chart.title)
            if chart.title == self.view:
                self.tabs.setCurrentIndex(self.tabs.count() - 1)
        self.tabs.blockSignals(False)
        for widget in (self.words, self.tabs, self.save_button):
            widget.show()
        self._draw()

    def on_done(self, tables: dict[str, Any]) -> None:
        """Send the tables that the worker returned, and the selected rows."""
        self._table = tables.pop("data")
        self.publish(**tables)
        self._commit()

    def on_exception(self, error: Exception) -> None:
        """Hide the audit, and show the error that stopped the job."""
        self._clear("There is no audit. The message below says why.")
        super().on_exception(error)

    @property
    def chart(self) -> Chart:
        """The chart of the current tab."""
        return self.charts[self.tabs.currentIndex()]

    def _choose_view(self, index: int) -> None:
        """Show the chart of the tab that the user chose, and clear the selection."""
        self.view, self.selection = self.charts[index].title, []
        self._draw()
        self._commit()

    def _draw(self) -> None:
        """Show the current chart, with its selected lines."""
        self.figure.display(self.chart)
        self._show_selection()

    def _line_keys(self) -> list[list[str]]:
        """Return a key for each of the chart's lines, which outlasts another limit or model."""
        return [[s.subject, line.label] for s in self.chart.sections for line in s.lines]

    def _selected_rows(self) -> Array:
        """Return the indices in the data of the rows that the selected lines stand for."""
        assert self.run is not None
        lines = self.chart.lines
        positions = [np.empty(0, int), *(lines[index].positions for index in self.figure.selected)]
        return self.run.result.rows[np.unique(np.concatenate(positions))]

    def _show_selection(self) -> None:
        """Highlight the lines that the setting names, and count their rows in the caption."""
        self.figure.select(np.flatnonzero([key in self.selection for key in self._line_keys()]))
        count = len(self._selected_rows())
        hint = (
            f"{counted(count, 'row')} selected." if count else "Click a line to send its rows on."
        )
        self.caption.setText(f"{self.chart.caption} {hint if self.chart.lines else ''}")

    def _pick(self, lines: Array, modifiers: Any) -> None:
        """Select the lines that the user clicked, as the modifier keys say, and send their rows."""
        keys = self._line_keys()
        self.selection = [keys[i] for i in with_picked(self.figure.selected, lines, modifiers)]
        self._show_selection()
        self._commit()

    def _commit(self) -> None:
        """Send the selected rows, and the data with those marked, if the data is ready."""
        if self._table is not None:
            self.publish(**selection_outputs(self._table, self._selected_rows()))

    def note(self) -> str | None:
        """Return the note as HTML, or None without an audit. The workflow runner saves it too."""
        return self.audit.to_html() if self.audit else None

    def _save_note(self) -> None:
        """Ask for a file name and write the note there, or warn if that fails."""
        path, _ = QFileDialog.getSaveFileName(self, "Save Note", "audit.html", "Web page (*.html)")
        self.Warning.not_saved.clear()
        if path and (note := self.note()):
            try:
                with open(path, "w", encoding="utf-8") as file:
                    file.write(note)
            except OSError as error:
                self.Warning.not_saved(error.strerror)

    def summary(self) -> list[str]:
        """Return the sentences of the audit's summary, or none without an audit."""
        return self.audit.sentences if self.audit else []

    def send_report(self) -> None:
        """Add the audit's note to Orange's report."""
        if self.audit is not None:
            self.report_raw(note_body(self.audit.findings))
