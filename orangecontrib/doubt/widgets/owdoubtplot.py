"""The Doubt Plot widget, which shows the doubtful rows in pages of panels or in one heat map.

Every change ends in `_redraw`. That draws what it can at once, and leaves to `_work` whatever needs
the model: the panels, the chances of a flip, and the annotated data for the outputs.

A *flip* is a change of the predicted class, and a *move* is the values that a feature is tried at.
A *position* is an index among the judged rows, and a *row* is an index in the data.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from AnyQt.QtCore import QSize
from AnyQt.QtWidgets import QStackedWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output, OWWidget

from ..core.explain.chance import chance_words
from ..core.explain.coverage import tally_words
from ..core.explain.explained_result import ExplainedResult
from ..core.util.arrays import Array
from ..core.util.progress import Progress
from ..core.util.words import counted
from ..presenters.analysis.analysis import Analysis
from ..presenters.plot.cases import Case, cases
from ..presenters.plot.overview import Overview
from .controls.fields import NameBox, form, hold_width, plain_label, show_box
from .controls.visibility import show_field
from .plots.cases import PER_PAGE, CasesFigure, Page
from .plots.figure import Figure
from .plots.overview import OverviewFigure
from .plots.picking import selection_outputs, with_picked
from .viewer import AnalysisViewer

CASES, OVERVIEW = range(2)
SORTS = ("Fragility", "Row", "Class", "Chance of a change")
BY_ROW, BY_CLASS, BY_CHANCE = 1, 2, 3
#: The overview shows no more features than this, and prefers those that flip the most rows.
MAX_COLUMNS = 30


def _work(
    analysis: Analysis, result: ExplainedResult, order: Array, by_chance: bool, page: slice,
    feature: str, progress: Progress, show: Callable[[tuple[Array, list[Case]]], None],
) -> Table:  # fmt: skip
    """Work out a page of panels in the background, then return the annotated data.

    `order` holds positions in `result`, and is sorted again if `by_chance`. `show` gets the final
    order, and the panels for its slice `page`, which all include `feature` unless that is empty.
    """
    if by_chance:
        order = order[np.argsort(-result.chances(order, progress), kind="stable")]
    show((order, cases(result, order[page].tolist(), feature, progress)))
    return analysis.to_table(progress)


class OWDoubtPlot(AnalysisViewer):
    """Shows one model's doubtful rows, and sends those that the user selects."""

    name = "Doubt Plot"
    description = "See which small changes reverse each doubtful prediction."
    icon = "icons/DoubtPlot.svg"
    priority = 20
    keywords = "doubt plot, sensitivity, cases, overview, heat map"
    graph_name = "figure"

    class Outputs:
        selected = Output("Selected Data", Table, default=True)
        data = Output("Data", Table)

    class Information(OWWidget.Information):
        many_features = Msg("Showing the {} features that flip the most rows.")

    settings_version = 1
    view = Setting(CASES)
    sort = Setting(0)
    #: Unless it is empty, only the rows that this feature flips are shown.
    feature = Setting("", schema_only=True)
    title_column = Setting("", schema_only=True)
    page = Setting(0, schema_only=True)
    #: The selected rows, and the fingerprint of the data that they belong to.
    selection = Setting([], schema_only=True)
    selection_of = Setting([], schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        #: The positions among the judged rows of those that are shown, in their order.
        self.order: Array = np.empty(0, int)
        #: The annotated data, once it is known, and the rows that were last sent as selected.
        self._table: Table | None = None
        self._sent_rows: Array = np.empty(0, int)

        self.model_box = NameBox(self, "model_name", self._redraw_from_start)
        self._model_form = form(self.controlArea, "Model")
        self._model_form.addRow(self.model_box)
        self._view_box = gui.radioButtons(
            self.controlArea, self, "view", ("Cases", "Overview"), box="View", callback=self._redraw
        )
        self.feature_box = NameBox(self, "feature", self._redraw_from_start, "Any feature")
        self.title_box = NameBox(self, "title_column", self._redraw, "Row number")
        self._rows_form = box = form(self.controlArea, "Rows")
        sort_box = gui.comboBox(None, self, "sort", items=SORTS, callback=self._redraw_from_start)
        box.addRow("Sort by:", sort_box)
        box.addRow("Flipped by:", self.feature_box)
        box.addRow("Title:", self.title_box)
        hold_width(self.controlArea, 240)
        gui.rubber(self.controlArea)

        self.cases_figure, self.overview = CasesFigure(), OverviewFigure()
        self._stack = QStackedWidget()
        for figure in (self.cases_figure, self.overview):
            figure.picked.connect(self._pick)
            self._stack.addWidget(figure)
        self.mainArea.layout().addWidget(self._stack, 1)
        bar = gui.hBox(self.mainArea)
        self.status = plain_label(wrap=False)
        bar.layout().addWidget(self.status, 1)
        self.previous, self.next = (
            gui.button(
                bar, self, text, partial(self._turn_page, pages), autoDefault=False, shortcut=key
            )
            for text, pages, key in (("Previous", -1, "PgUp"), ("Next", 1, "PgDown"))
        )
        for button in (self.previous, self.next):  # When one hides, the other must stay in place.
            policy = button.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            button.setSizePolicy(policy)
        self._redraw()

    def sizeHint(self) -> QSize:
        return QSize(1120, 640)

    @property
    def figure(self) -> Figure:
        """Return the figure of the current view, which is also the one that Orange saves."""
        return (self.cases_figure, self.overview)[self.view]

    def say(self, text: str) -> None:
        """Show a message in place of the plot."""
        self.figure.say(text)

    def handleNewSignals(self) -> None:
        """Offer the models and columns of the new Analysis. Other data clears the selection."""
        analysis, self._table = self.analysis, None
        features, columns = [], []
        if analysis is not None:
            domain, features = analysis.data.domain, analysis.features
            columns = [v.name for v in (*domain.metas, *domain.class_vars, *domain.attributes)]
            if (fingerprint := self.fingerprint()) != self.selection_of:
                self.selection, self.selection_of, self.page = [], fingerprint, 0
        self.offer_models(self.model_box)
        self.feature_box.offer(features)
        self.title_box.offer(columns)
        self._redraw()

    def _redraw_from_start(self) -> None:
        self.page = 0
        self._redraw()

    def _turn_page(self, pages: int) -> None:
        """Go forwards by this many pages, or backwards if it is negative."""
        self.page += pages
        self._redraw()

    def _sorted(self, result: ExplainedResult, feature: str) -> Array:
        """Return the positions of the doubtful rows, or of those that `feature` flips, in order.

        Sorting by chance needs the model, so that is left to the background job.
        """
        order = result.most_fragile()
        if self.view == OVERVIEW:  # Equally fragile rows form blocks, by their move and its sign.
            moves, lead_move = result.rising_steps(order)[1], result.lead_move[order]
            signed_steps = moves[np.arange(len(order)), lead_move]
            order = order[np.lexsort((signed_steps, lead_move, result.nearest_step[order]))]
        if feature:
            order = order[result.involved[result.plan.tried.index(feature), order]]
        if self.sort in (BY_ROW, BY_CLASS):
            keys = order if self.sort == BY_ROW else result.prediction[order]
            order = order[np.argsort(keys, kind="stable")]
        return order

    @property
    def _by_chance(self) -> bool:
        """Return whether the user sorts by chance, and there are numeric nudges to give one."""
        return self.sort == BY_CHANCE and self.run is not None and bool(self.run.result.plan.sized)

    def _update_controls(self) -> None:
        """Hide the controls that have nothing to offer."""
        result = self.run.result if self.run else None
        has_rows = result is not None and bool(result.doubt.any())
        show_box(self._model_form, self.model_box.count() > 1)
        self._view_box.setVisible(has_rows)
        show_box(self._rows_form, has_rows)
        show_field(self.feature_box, self.feature_box.count() > 2)
        # With no number to measure again, there is no chance to sort by.
        self.controls.sort.view().setRowHidden(BY_CHANCE, not (result and result.plan.sized))

    def _redraw(self) -> None:
        """Sort the rows again, show what needs no model, and start the job for the rest."""
        self.cancel()
        self.Information.many_features.clear()
        self._update_controls()
        self._stack.setCurrentWidget(self.figure)
        self.order = np.empty(0, int)
        if self.analysis is None or self.run is None:
            self.figure.say(self.why_empty())
            self._show_status()
            self.clear_outputs()
            return
        analysis, result, feature = self.analysis, self.run.result, self.feature_box.name()
        self.order = self._sorted(result, feature)
        self.page = max(0, min(self.page, (len(self.order) - 1) // PER_PAGE))
        first = self.page * PER_PAGE
        page = slice(first, first + PER_PAGE if self.view == CASES else first)
        if not len(self.order):
            self.figure.say(self._why_no_rows(result, feature))
        elif self.view == OVERVIEW and not self._by_chance:
            self._show_overview(result)
        elif self._table is None or self._by_chance:
            self.figure.say("Asking the model…")
        self._show_status()
        self.compute(partial(_work, analysis, result, self.order, self._by_chance, page, feature))

    @staticmethod
    def _why_no_rows(result: ExplainedResult, feature: str) -> str:
        """Return the message for an empty plot, whose rows may be filtered by `feature`."""
        if result.doubt.any():
            return f"No change of {feature} that was tried reverses a prediction."
        return f"No doubtful rows: {tally_words(result).partition(', ')[2]}.\n{result.coverage()}"

    def _title(self, row: int) -> str:
        """Return the name of a row of the data: its value in the title column, or its number."""
        assert self.analysis is not None
        name = self.title_box.name()
        return str(self.analysis.data[int(row)][name]) if name else f"Row {row + 1}"

    def _show_overview(self, result: ExplainedResult) -> None:
        """Draw the heat map of the rows in `order`, for at most `MAX_COLUMNS` features."""
        assert self.analysis is not None
        order, counts = self.order, result.involved[:, self.order].sum(axis=1)
        features = np.flatnonzero(np.isin(result.plan.tried, self.analysis.features))
        if len(features) > MAX_COLUMNS:
            top = np.argsort(-counts, kind="stable")[:MAX_COLUMNS]
            features = np.sort(top[counts[top] > 0])
            self.Information.many_features(len(features))
        names = [result.plan.tried[feature] for feature in features]
        self.overview.display(Overview(result, order, names), self._title)

    def _selected_rows(self) -> Array:
        """Return the selected rows that are doubtful now.

        The saved selection may hold others, which were doubtful at another limit or for another
        model.
        """
        if self.run is None:
            return np.empty(0, int)
        result = self.run.result
        return np.intersect1d(np.array(self.selection, int), result.rows[result.doubt])

    def _show_status(self) -> None:
        """Update the line of counts, the paging buttons, and the figure's marks of selection."""
        count, first, paged = len(self.order), self.page * PER_PAGE, self.view == CASES
        text = counted(count, "doubtful row") if count else ""
        if count and paged:
            text = f"{first + 1}–{min(first + PER_PAGE, count)} of {text}"
        if count and self._by_chance:
            text += ", the likeliest to change first"
        self.figure.select(selected := self._selected_rows())
        self.status.setText(f"{text}, {len(selected)} selected" if len(selected) else text)
        self.previous.setVisible(paged and first > 0 and count > 0)
        self.next.setVisible(paged and first + PER_PAGE < count)

    def on_partial_result(self, sorted_page: tuple[Array, list[Case]]) -> None:
        """Take the final order and the panels from `_work`, and draw what waited for them."""
        assert self.analysis is not None and self.run is not None
        result = self.run.result
        self.order, panels = sorted_page
        if panels:
            titles = [self._title(case.row) for case in panels]
            remarks = [""] * len(panels)
            if self._by_chance:
                chances = result.chances(np.searchsorted(result.rows, [c.row for c in panels]))
                remarks = [f"{chance_words(chance)} to flip" for chance in chances]
            classes, colors = self.analysis.class_names, self.class_colors()
            target = result.models.first.target_name
            page = Page(panels, titles, remarks, target, classes, colors, result.plan)
            self.cases_figure.display(page)
        elif len(self.order) and self._by_chance:
            self._show_overview(result)

    def on_done(self, table: Table) -> None:
        """Send the outputs, unless the annotated table and the selection are as last sent."""
        rows = self._selected_rows()
        if table is not self._table or not np.array_equal(rows, self._sent_rows):
            self._table = table
            self._commit()

    def _pick(self, rows: Array, modifiers: Any) -> None:
        """Change the selection by the rows that were clicked or dragged over, and send it."""
        self.selection = with_picked(self._selected_rows(), rows, modifiers).tolist()
        self._show_status()
        self._commit()

    def _commit(self) -> None:
        """Send the selected rows and the annotated data, once that is known."""
        if self._table is not None:
            self._sent_rows = self._selected_rows()
            self.publish(**selection_outputs(self._table, self._sent_rows))

    def send_report(self) -> None:
        """Add the model, what was tried, and the plot to Orange's report."""
        if self.run is not None:
            facts = {
                "Model": self.run.name,
                "Judged by": self.run.judged_by(),
                "Covered": self.run.result.coverage(),
                "Flipped by": self.feature_box.name() or None,
                "Shown": self.status.text() or None,
            }
            self.report_facts("", facts.items())
            self.report_plot()
