"""A table of users' text and numbers, whose cells are made on demand."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import QAbstractTableModel, QModelIndex, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QPalette
from AnyQt.QtWidgets import (
    QHeaderView,
    QTableView,
)

from ...core.util.arrays import Array
from .fields import tooltip


class Cell(NamedTuple):
    text: str
    #: Numbers are aligned right, and sorted by this.
    number: float | None = None
    tip: str = ""
    checked: bool | None = None
    muted: bool = False


class _CellModel(QAbstractTableModel):
    toggled = Signal(int, bool)

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self.view = view
        self.header: Sequence[str] = ()
        self.tips: Sequence[str] = ()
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

    def _at(self, index: QModelIndex) -> Cell:
        return self.cell(self.rows[index.row()], index.column())

    def data(self, index: QModelIndex, role: Any = Qt.DisplayRole) -> Any:
        if role == Qt.DisplayRole:
            cell = self._at(index)
            gap = "" if cell.number is None else "\u00a0\u00a0"  # from the next column's text
            return cell.text.replace("\n", gap + "\n") + gap
        if role == Qt.ToolTipRole:
            return tooltip(self._at(index).tip or self._at(index).text)
        if role == Qt.TextAlignmentRole and self._at(index).number is not None:
            return Qt.AlignRight | Qt.AlignVCenter
        if role == Qt.CheckStateRole and (checked := self._at(index).checked) is not None:
            return Qt.Checked if checked else Qt.Unchecked
        if role == Qt.ForegroundRole and self._at(index).muted:
            color = self.view.palette().color(QPalette.Text)
            color.setAlphaF(0.55)
            return color
        return None

    def flags(self, index: QModelIndex) -> Any:
        checkable = index.isValid() and self._at(index).checked is not None
        return super().flags(index) | Qt.ItemIsUserCheckable if checkable else super().flags(index)

    def setData(self, index: QModelIndex, value: Any, role: Any = Qt.EditRole) -> bool:
        if role == Qt.CheckStateRole:
            self.toggled.emit(self.rows[index.row()], not self._at(index).checked)
            self.dataChanged.emit(index, index)
        return role == Qt.CheckStateRole


class CellTable(QTableView):
    #: The user moved to this row; rows keep their numbers when the table is sorted.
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
        #: For a long table: given a column, the key of every row. No cell is then made to sort.
        self.sort_keys: Callable[[int], Array] | None = None
        self._filling = False
        self.selectionModel().currentRowChanged.connect(self._moved)

    def fill(
        self,
        header: Sequence[str],
        count: int,
        cell: Callable[[int, int], Cell],
        current: int | None = None,
        tips: Sequence[str] = (),
    ) -> None:
        model, bar = self.cells, self.horizontalHeader()
        scrolled = self.verticalScrollBar().value(), self.horizontalScrollBar().value()
        self._filling = True
        model.beginResetModel()
        model.header, model.cell, model.rows, model.tips = header, cell, range(count), tips
        if 0 <= (column := bar.sortIndicatorSection()) < len(header) and bar.sectionsClickable():
            model.rows = self._sorted(column, bar.sortIndicatorOrder() == Qt.DescendingOrder)
        model.endResetModel()
        self.resizeColumnsToContents()
        if current is not None and current in model.rows:
            self.selectRow(model.rows.index(current))
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled[0])
        self.horizontalScrollBar().setValue(scrolled[1])
        self._filling = False

    def _sorted(self, column: int, descending: bool) -> list[int]:
        rows = self.cells.rows
        if self.sort_keys and rows:
            return np.argsort(self.sort_keys(column) * (1 - 2 * descending), kind="stable").tolist()
        cells = [self.cells.cell(row, column) for row in rows]
        keys = [
            (c.number if c.number == c.number and c.number is not None else -1e300, c.text)
            for c in cells
        ]
        return sorted(rows, key=keys.__getitem__, reverse=descending)

    def empty(self) -> None:
        self.fill(self.cells.header, 0, self.cells.cell)

    def fit_rows(self, most: int = 6) -> None:
        """Be as tall as the rows need, up to `most`."""
        rows = min(max(len(self.cells.rows), 1), most) * self.verticalHeader().defaultSectionSize()
        wide = self.horizontalHeader().length() > self.viewport().width()
        bar = self.horizontalScrollBar().sizeHint().height() * wide
        self.setFixedHeight(rows + self.horizontalHeader().sizeHint().height() + bar + 4)

    def current(self) -> int | None:
        index = self.currentIndex()
        return self.cells.rows[index.row()] if index.isValid() else None

    def texts(self, most: int = 100) -> list[list[str]]:
        model = self.cells
        return [
            [model.cell(r, c).text for c in range(len(model.header))] for r in model.rows[:most]
        ]

    def _resort(self) -> None:
        model = self.cells
        self.horizontalHeader().setSortIndicatorShown(True)
        self.fill(model.header, len(model.rows), model.cell, self.current(), model.tips)

    def _moved(self, index: QModelIndex) -> None:
        if index.isValid() and not self._filling:
            self.chosen.emit(self.cells.rows[index.row()])
