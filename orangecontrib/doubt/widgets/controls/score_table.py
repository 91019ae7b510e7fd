"""Doubt Score's table, with a row for each model and a column for each score that is wanted."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QFrame, QHeaderView, QMenu, QTableView

from ...core.evaluate.measures import MEASURES
from .table import Cell, CellTable

#: One model's scores, by their names.
Scores = Mapping[str, float]
#: For each score's name, these are its column's heading and tooltip.
COLUMNS = {
    "Doubt rate": ("Doubt\nrate", "Share of the rows that are doubtful."),
    "Untested": ("Untested", "Rows in which no value could move."),
    "Changes caught": (
        "Changes\ncaught",
        "Of the decisions that would change if all numbers were measured again, "
        "the share that is doubtful.",
    ),
    "Changes caught by margin": (
        "Changes caught\nby margin",
        "The same for as many rows of lowest margin.",
    ),
    "Errors caught": ("Errors\ncaught", "Share of the model's errors that are doubtful."),
    "Caught by margin": ("Errors caught\nby margin", "The same for as many rows of lowest margin."),
    "Accuracy, all": ("Accuracy:\nall rows", "On all labelled rows."),
    "Accuracy, stable": ("Accuracy:\nstable", "On the tested rows with no flip found."),
    "Accuracy, doubtful": ("Accuracy:\ndoubtful", "On the doubtful rows."),
    "Cost": ("Cost\nper row", "With the doubtful rows sent to review."),
    "Gain": ("Total\ngain", "The cost saved against the best constant answer."),
    **{name: (name.replace(" ", "\n"), "On the rows that are not doubtful.") for name in MEASURES},
    "Time (s)": ("Time\n(s)", "Fitting and nudging."),
}
#: "Untested" shows only if there are such rows.
DEFAULT_COLUMNS = (
    "Doubt rate",
    "Untested",
    "Changes caught",
    "Errors caught",
    "Accuracy, stable",
    "Accuracy, doubtful",
)
#: Other scores get three decimals, unless they are rates with counts.
FORMATS = {"Untested": ".0f", "Gain": ".1f", "Time (s)": ".2f", "Caught by margin": ".1%"}
FORMATS |= dict.fromkeys(("Changes caught", "Changes caught by margin"), ".0%")
#: The most pixels for a column. A model's name could otherwise cover all the scores.
MAX_WIDTH = 220


def _cell(scores: Scores, name: str) -> Cell:
    """Return the cell for the score `name`.

    A rate comes with more entries in `scores`: its counts, and its standard deviation over the
    folds, which is NaN without folds. These are shown with it.
    """
    value = scores[name]
    if math.isnan(value):
        return Cell("–", value, "There are no such rows.")
    if f"± {name}" not in scores:
        return Cell(format(value, FORMATS.get(name, ".3f")), value)
    spread = scores[f"± {name}"]
    count = f"{scores[f'{name}: count']:.0f}/{scores[f'{name}: of']:.0f}"
    if math.isnan(spread):
        return Cell(f"{value:.1%}\n{count}", value)
    tip = f"{count} rows; standard deviation over the folds {spread:.1%}"
    return Cell(f"{value:.1%} ±{100 * spread:.1f}\n{count}", value, tip)


class ScoreTable(CellTable):
    """A table whose first column stays in view, and whose `menu` chooses the other columns."""

    #: It carries the names of all the wanted scores, after the user ticked or unticked one.
    columns_chosen = Signal(list)

    def __init__(self) -> None:
        super().__init__(sortable=True)
        self.setWordWrap(True)
        self.setVerticalScrollMode(QTableView.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 6)
        self.horizontalHeader().setStretchLastSection(False)
        self._wanted: Sequence[str] = ()
        self.menu = QMenu(self)
        self._actions = {name: self._add_action(name) for name in COLUMNS}
        self.names = self._pinned_names()
        for header in (self.horizontalHeader(), self.names.horizontalHeader()):
            header.setContextMenuPolicy(Qt.CustomContextMenu)
            header.customContextMenuRequested.connect(self._open_menu)

    def _add_action(self, name: str) -> Any:
        """Add an item to the menu that shows or hides this score's column, and return it."""
        action = self.menu.addAction(COLUMNS[name][0].replace("\n", " "))
        action.setCheckable(True)
        action.triggered.connect(partial(self._toggle, name))
        return action

    def _pinned_names(self) -> QTableView:
        """Return a second view of the first column, to lie over it and not scroll sideways.

        It shares this table's model, selection, sorting and vertical scrolling.
        """
        names = QTableView(self, showGrid=False, alternatingRowColors=True)
        names.setModel(self.cells)
        names.setSelectionModel(self.selectionModel())
        names.setSelectionBehavior(self.selectionBehavior())
        names.setSelectionMode(self.selectionMode())
        names.setFrameShape(QFrame.NoFrame)
        names.setFocusProxy(self)
        names.setAutoScroll(False)
        names.setVerticalScrollMode(QTableView.ScrollPerPixel)
        names.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        names.setVerticalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        names.verticalHeader().hide()
        names.verticalHeader().setDefaultSectionSize(self.verticalHeader().defaultSectionSize())
        header = names.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.Fixed)
        header.setHighlightSections(False)
        header.setDefaultAlignment(self.horizontalHeader().defaultAlignment())
        header.sortIndicatorChanged.connect(self.horizontalHeader().setSortIndicator)
        self.verticalScrollBar().valueChanged.connect(names.verticalScrollBar().setValue)
        names.verticalScrollBar().valueChanged.connect(self.verticalScrollBar().setValue)
        self.horizontalHeader().sectionResized.connect(self._pin)
        return names

    def _pin(self) -> None:
        """Fit the second view exactly over the first column, and hide its other columns."""
        width, head = self.columnWidth(0), self.horizontalHeader().height()
        for column in range(self.cells.columnCount()):
            self.names.setColumnHidden(column, column > 0)
        self.names.setColumnWidth(0, width)
        self.names.horizontalHeader().setFixedHeight(head)
        frame = self.frameWidth()
        self.names.setGeometry(frame, frame, width, head + self.viewport().height())

    def updateGeometries(self) -> None:
        """Keep the pinned column in place. Qt also calls this before that has been made."""
        super().updateGeometries()
        if "names" in vars(self):
            self._pin()

    def resizeColumnsToContents(self) -> None:
        """Give each column some padding, but no more than `MAX_WIDTH` in all."""
        super().resizeColumnsToContents()
        for column in range(self.cells.columnCount()):
            self.setColumnWidth(column, min(self.columnWidth(column) + 12, MAX_WIDTH))

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self.fit_rows(5)

    def _open_menu(self) -> None:
        self.menu.popup(self.cursor().pos())

    def _toggle(self, name: str, ticked: bool) -> None:
        """Emit the wanted scores, with this one added or removed."""
        others = [other for other in self._wanted if other != name]
        self.columns_chosen.emit([*others, name] if ticked else others)

    def display(
        self, names: Sequence[str], rows: Sequence[Scores], current: int, wanted: Sequence[str]
    ) -> None:
        """Show the `wanted` scores of the models called `names`, and select model `current`.

        Only the scores that every model has are shown, or offered in the menu.
        """
        self._wanted = wanted
        known = [name for name in COLUMNS if all(name in row for row in rows)]
        if not any(row["Untested"] for row in rows):
            known.remove("Untested")
        for name, action in self._actions.items():
            action.setVisible(name in known)
            action.setChecked(name in wanted)
        shown = [name for name in known if name in wanted]
        cells = [
            [Cell(model), *(_cell(row, name) for name in shown)]
            for model, row in zip(names, rows, strict=True)
        ]
        header, tips = zip(("Model", ""), *(COLUMNS[name] for name in shown), strict=True)
        self.fill(header, len(cells), lambda row, column: cells[row][column], current, tips)
        self.fit_rows(5)
