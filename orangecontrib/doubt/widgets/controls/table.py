"""The table that the widgets list things in, whose cells are made only when they are shown.

The owner gives `CellTable.fill` a function from a row's number and a column to a `Cell`. Rows keep
their numbers, which count from 0, however the user sorts the table.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import QAbstractTableModel, QModelIndex, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QPalette
from AnyQt.QtWidgets import QHeaderView, QTableView

from ...core.util.arrays import Array
from .fields import tooltip


class Cell(NamedTuple):
    """The content and the look of one cell."""

    text: str
    #: A cell with a number is aligned right, and sorted by that number before its text.
    number: float | None = None
    #: The tooltip, which is the text itself if this is empty.
    tip: str = ""
    #: The state of its check box, or None if it has none.
    checked: bool | None = None
    #: Whether the text is greyed.
    muted: bool = False


class _CellModel(QAbstractTableModel):
    """The Qt model behind a CellTable, which asks the function `cell` for all that it shows."""

    #: It carries a row's number and the new state of its check box, which the owner must store.
    toggled = Signal(int, bool)

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self.header: Sequence[str] = ()
        self.tips: Sequence[str] = ()
        #: The rows' numbers, in the order in which they are shown.
        self.rows: Sequence[int] = ()
        self.cell: Callable[[int, int], Cell] = lambda row, column: Cell("")

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.header)

    def headerData(self, section: int, orientation: Any, role: Any = Qt.DisplayRole) -> Any:
        if orientation == Qt.Horizontal and role == Qt.DisplayRole:
            return self.header[section]
        return tooltip(self.tips[section]) if role == Qt.ToolTipRole and self.tips else None

    def _cell_at(self, index: QModelIndex) -> Cell:
        """Return the cell at a place in the view, whose rows may have been sorted."""
        return self.cell(self.rows[index.row()], index.column())

    def data(self, index: QModelIndex, role: Any = Qt.DisplayRole) -> Any:
        """Return the cell's text, tooltip, alignment, check state or colour, as `role` asks."""
        if role == Qt.DisplayRole:
            cell = self._cell_at(index)
            gap = "" if cell.number is None else "\u00a0\u00a0"  # It sets off the next column.
            return cell.text.replace("\n", gap + "\n") + gap
        if role == Qt.ToolTipRole:
            return tooltip(self._cell_at(index).tip or self._cell_at(index).text)
        if role == Qt.TextAlignmentRole and self._cell_at(index).number is not None:
            return Qt.AlignRight | Qt.AlignVCenter
        if role == Qt.CheckStateRole and (checked := self._cell_at(index).checked) is not None:
            return Qt.Checked if checked else Qt.Unchecked
        if role == Qt.ForegroundRole and self._cell_at(index).muted:
            color = self.parent().palette().color(QPalette.Text)
            color.setAlphaF(0.55)
            return color
        return None

    def flags(self, index: QModelIndex) -> Any:
        """Tell Qt what the user may do with a cell. Only one with a check box can be ticked."""
        checkable = index.isValid() and self._cell_at(index).checked is not None
        return super().flags(index) | Qt.ItemIsUserCheckable if checkable else super().flags(index)

    def setData(self, index: QModelIndex, value: Any, role: Any = Qt.EditRole) -> bool:
        """Report a click on a check box through `toggled`. Nothing else can be edited."""
        if role == Qt.CheckStateRole:
            self.toggled.emit(self.rows[index.row()], not self._cell_at(index).checked)
            self.dataChanged.emit(index, index)
        return role == Qt.CheckStateRole


class CellTable(QTableView):
    """A table of plain text, in which one row at a time can be selected."""

    #: It carries the number of the row that the user moved to.
    chosen = Signal(int)

    def __init__(self, sortable: bool = False) -> None:
        super().__init__(showGrid=False, wordWrap=False, alternatingRowColors=True)
        self.setSelectionBehavior(QTableView.SelectRows)
        self.setSelectionMode(QTableView.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.verticalHeader().setSectionResizeMode(QHeaderView.Fixed)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(30)
        header.setMaximumSectionSize(1500)
        header.setDefaultAlignment(Qt.AlignLeft | Qt.AlignVCenter)
        header.setSortIndicator(-1, Qt.AscendingOrder)
        header.setSectionsClickable(sortable)
        if sortable:
            header.sortIndicatorChanged.connect(self._resort)
        self.cells = _CellModel(self)
        self.setModel(self.cells)
        #: If set, it returns every row's key for a column, so that sorting needs to make no cells.
        self.sort_keys: Callable[[int], Array] | None = None
        self._filling = False
        self.selectionModel().currentRowChanged.connect(self._on_current_changed)

    def fill(
        self, header: Sequence[str], count: int, cell: Callable[[int, int], Cell],
        current: int | None = None, tips: Sequence[str] = (),
    ) -> None:  # fmt: skip
        """Show `count` rows, whose cells come from `cell(row, column)`, and select row `current`.

        `tips` are the headers' tooltips. The sorting and scrolling stay, and `chosen` is not
        emitted.
        """
        model, head = self.cells, self.horizontalHeader()
        scrolled = self.verticalScrollBar().value(), self.horizontalScrollBar().value()
        self._filling = True
        model.beginResetModel()
        model.header, model.cell, model.rows, model.tips = header, cell, range(count), tips
        if 0 <= (column := head.sortIndicatorSection()) < len(header) and head.sectionsClickable():
            model.rows = self._sorted(column, head.sortIndicatorOrder() == Qt.DescendingOrder)
        model.endResetModel()
        self.resizeColumnsToContents()
        if current is not None and current in model.rows:
            self.selectRow(model.rows.index(current))
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled[0])
        self.horizontalScrollBar().setValue(scrolled[1])
        self._filling = False

    def _sorted(self, column: int, descending: bool) -> list[int]:
        """Return the rows' numbers sorted by a column. Cells with no number count as lowest."""
        rows = self.cells.rows
        if self.sort_keys and rows:
            keys = self.sort_keys(column)
            return np.argsort(-keys if descending else keys, kind="stable").tolist()

        def key(row: int) -> tuple[float, str]:
            text, number, *_ = self.cells.cell(row, column)
            return -np.inf if number is None or np.isnan(number) else number, text

        return sorted(rows, key=key, reverse=descending)

    def empty(self) -> None:
        """Remove all rows, but keep the header."""
        self.fill(self.cells.header, 0, self.cells.cell)

    def fit_rows(self, max_rows: int = 6) -> None:
        """Be as tall as the header, up to `max_rows` rows, and any scroll bar need."""
        count = min(max(len(self.cells.rows), 1), max_rows)
        height = count * self.verticalHeader().defaultSectionSize()
        if self.horizontalHeader().length() > self.viewport().width():
            height += self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(height + self.horizontalHeader().sizeHint().height() + 4)

    def current(self) -> int | None:
        """Return the number of the current row, or None if there is none."""
        index = self.currentIndex()
        return self.cells.rows[index.row()] if index.isValid() else None

    def texts(self, max_rows: int = 100) -> list[list[str]]:
        """Return the cells' texts for the first rows, in the order in which they are shown."""
        model, columns = self.cells, range(len(self.cells.header))
        return [[model.cell(row, c).text for c in columns] for row in model.rows[:max_rows]]

    def _resort(self) -> None:
        """Fill the table again in the order that the user chose by clicking on a header."""
        model = self.cells
        self.horizontalHeader().setSortIndicatorShown(True)
        self.fill(model.header, len(model.rows), model.cell, self.current(), model.tips)

    def _on_current_changed(self, index: QModelIndex) -> None:
        """Emit `chosen` if the user, and not `fill`, moved to another row."""
        if index.isValid() and not self._filling:
            self.chosen.emit(self.cells.rows[index.row()])
