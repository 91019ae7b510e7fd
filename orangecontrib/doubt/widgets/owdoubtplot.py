"""Doubt Plot: the doubtful rows, up close or all at once."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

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
#: The overview's columns: the features that flip the most rows.
MOST_COLUMNS = 30


class _Request(NamedTuple):
    result: ExplainedResult
    #: Positions in the result, as sorted so far.
    order: Array
    by_chance: bool
    #: The part of them that gets panels, each of which shows this feature.
    page: slice
    feature: str


class _Sorted(NamedTuple):
    order: Array
    panels: list[Case]


def _work(
    analysis: Analysis, request: _Request, progress: Progress, show: Callable[[_Sorted], None]
) -> Table:
    result, order = request.result, request.order
    if request.by_chance:
        order = order[np.argsort(-result.chances(order, progress), kind="stable")]
    show(_Sorted(order, cases(result, order[request.page].tolist(), request.feature, progress)))
    return analysis.to_table(progress)


class OWDoubtPlot(AnalysisViewer):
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
    feature = Setting("", schema_only=True)
    title_column = Setting("", schema_only=True)
    page = Setting(0, schema_only=True)
    selection = Setting([], schema_only=True)
    selection_of = Setting([], schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        #: Positions in the result, as sorted and filtered.
        self.order: Array = np.empty(0, int)
        self._table: Table | None = None
        self._sent_rows: Array = np.empty(0, int)

        self.model_box = NameBox(self, "model_name", self._rearrange)
        self._model_form = form(self.controlArea, "Model")
        self._model_form.addRow(self.model_box)
        self._view_box = gui.radioButtons(
            self.controlArea, self, "view", ("Cases", "Overview"), box="View", callback=self._redraw
        )
        self.feature_box = NameBox(self, "feature", self._rearrange, "Any feature")
        self.title_box = NameBox(self, "title_column", self._redraw, "Row number")
        self._rows_form = box = form(self.controlArea, "Rows")
        box.addRow(
            "Sort by:", gui.comboBox(None, self, "sort", items=SORTS, callback=self._rearrange)
        )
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
            gui.button(bar, self, text, partial(self._turn, pages), autoDefault=False, shortcut=key)
            for text, pages, key in (("Previous", -1, "PgUp"), ("Next", 1, "PgDown"))
        )
        for button in (self.previous, self.next):  # so that neither slips under the mouse
            policy = button.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            button.setSizePolicy(policy)
        self._redraw()

    def sizeHint(self) -> QSize:
        return QSize(1120, 640)

    @property
    def figure(self) -> Figure:
        return (self.cases_figure, self.overview)[self.view]

    def say(self, text: str) -> None:
        self.figure.say(text)

    def handleNewSignals(self) -> None:
        analysis, self._table = self.analysis, None
        names, features, columns = [], [], []
        if analysis is not None:
            domain = analysis.data.domain
            names, features = analysis.names, analysis.features
            columns = [v.name for v in (*domain.metas, *domain.class_vars, *domain.attributes)]
            if (fingerprint := self.fingerprint()) != self.selection_of:
                self.selection, self.selection_of, self.page = [], fingerprint, 0
        self.model_box.offer(names, analysis.selected if analysis else 0)
        self.feature_box.offer(features)
        self.title_box.offer(columns)
        self._redraw()

    def _rearrange(self) -> None:
        self.page = 0
        self._redraw()

    def _turn(self, pages: int) -> None:
        self.page += pages
        self._redraw()

    def _sorted(self, result: ExplainedResult, feature: int | None) -> Array:
        order = result.most_fragile()
        if self.view == OVERVIEW:  # equally fragile rows then form blocks
            moves, lead = result.rising_steps(order)[1], result.lead[order]
            order = order[
                np.lexsort((moves[np.arange(len(order)), lead], lead, result.nearest_step[order]))
            ]
        if feature is not None:
            order = order[result.involved[feature, order]]
        if self.sort in (BY_ROW, BY_CLASS):
            keys = order if self.sort == BY_ROW else result.prediction[order]
            order = order[np.argsort(keys, kind="stable")]
        return order

    @property
    def _by_chance(self) -> bool:
        return self.sort == BY_CHANCE and self.run is not None and bool(self.run.result.plan.sized)

    def _show_controls(self) -> None:
        result = self.run.result if self.run else None
        has_rows = result is not None and bool(result.doubt.any())
        show_box(self._model_form, self.model_box.count() > 1)
        self._view_box.setVisible(has_rows)
        show_box(self._rows_form, has_rows)
        show_field(self.feature_box, self.feature_box.count() > 2)
        # With no number to measure again, there is no chance to sort by.
        self.controls.sort.view().setRowHidden(BY_CHANCE, not (result and result.plan.sized))

    def _redraw(self) -> None:
        self.cancel()
        self.Information.many_features.clear()
        self._show_controls()
        self._stack.setCurrentWidget(self.figure)
        self.order = np.empty(0, int)
        if self.analysis is None or self.run is None:
            self.figure.say(self.why_empty())
            self._show_status()
            self.clear_outputs()
            return
        result, name = self.run.result, self.feature_box.name()
        feature = result.plan.tried.index(name) if name else None
        self.order = self._sorted(result, feature)
        self.page = max(0, min(self.page, (len(self.order) - 1) // PER_PAGE))
        first = self.page * PER_PAGE
        page = slice(first, first + PER_PAGE if self.view == CASES else first)
        if not len(self.order):
            self.figure.say(self._nothing(result, name))
        elif self.view == OVERVIEW and not self._by_chance:
            self._show_overview(result)
        elif self._table is None or self._by_chance:
            self.figure.say("Asking the model…")
        self._show_status()
        request = _Request(result, self.order, self._by_chance, page, name)
        self.compute(partial(_work, self.analysis, request))

    @staticmethod
    def _nothing(result: ExplainedResult, feature: str) -> str:
        if result.doubt.any():
            return f"No change of {feature} that was tried reverses a prediction."
        return f"No doubtful rows: {tally_words(result).partition(', ')[2]}.\n{result.coverage()}"

    def _title(self, row: int) -> str:
        assert self.analysis is not None
        name = self.title_box.name()
        return str(self.analysis.data[int(row)][name]) if name else f"Row {row + 1}"

    def _show_overview(self, result: ExplainedResult) -> None:
        assert self.analysis is not None
        order, counts = self.order, result.involved[:, self.order].sum(axis=1)
        features = np.flatnonzero(np.isin(result.plan.tried, self.analysis.features))
        if len(features) > MOST_COLUMNS:
            top = np.argsort(-counts, kind="stable")[:MOST_COLUMNS]
            features = np.sort(top[counts[top] > 0])
            self.Information.many_features(len(features))
        names = [result.plan.tried[feature] for feature in features]
        self.overview.display(Overview(result, order, names), self._title)

    def _selected_rows(self) -> Array:
        """The selection may hold rows that are doubtful only at another limit or model."""
        if self.run is None:
            return np.empty(0, int)
        result = self.run.result
        return np.intersect1d(np.array(self.selection, int), result.rows[result.doubt])

    def _show_status(self) -> None:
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

    def on_partial_result(self, done: _Sorted) -> None:
        assert self.analysis is not None and self.run is not None
        result, (self.order, panels) = self.run.result, done
        if panels:
            titles = [self._title(case.row) for case in panels]
            remarks = [""] * len(panels)
            if self._by_chance:
                chances = result.chances(np.searchsorted(result.rows, [c.row for c in panels]))
                remarks = [f"{chance_words(chance)} to flip" for chance in chances]
            classes, colors = self.analysis.class_names, self.class_colors()
            target = result.models.first.target_name
            self.cases_figure.display(
                Page(panels, titles, remarks, target, classes, colors, result.plan)
            )
        elif len(self.order) and self._by_chance:
            self._show_overview(result)

    def on_done(self, table: Table) -> None:
        rows = self._selected_rows()
        if table is not self._table or not np.array_equal(rows, self._sent_rows):
            self._table = table
            self._commit()

    def _pick(self, rows: Array, modifiers: Any) -> None:
        self.selection = with_picked(self._selected_rows(), rows, modifiers).tolist()
        self._show_status()
        self._commit()

    def _commit(self) -> None:
        if self._table is not None:
            self._sent_rows = self._selected_rows()
            self.publish(**selection_outputs(self._table, self._sent_rows))

    def send_report(self) -> None:
        if self.run is not None:
            self.report_facts(
                "",
                (
                    ("Model", self.run.name),
                    ("Judged by", self.run.judged_by()),
                    ("Covered", self.run.result.coverage()),
                    ("Flipped by", self.feature_box.name() or None),
                    ("Shown", self.status.text() or None),
                ),
            )
            self.report_plot()
