"""Small controls that show users' text as text."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

from AnyQt.QtCore import QAbstractTableModel, QModelIndex, QRegularExpression, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QPalette, QRegularExpressionValidator
from AnyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QTableView,
    QWidget,
)
from Orange.widgets import gui

from ..core.explain import exact


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it so."""
    return "<qt>" + escape(text).replace("\n", "<br/>") + "</qt>" if text else ""


def plain_label(text: str = "", wrap: bool = True) -> QLabel:
    return QLabel(text, textFormat=Qt.PlainText, wordWrap=wrap)


def form(parent: QWidget, title: str) -> QFormLayout:
    layout = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
    gui.widgetBox(parent, title, orientation=layout)
    return layout


class NameBox(QComboBox):
    """Chooses a name, kept in a setting even while the data lacks it."""

    def __init__(
        self, owner: Any, setting: str, changed: Callable[[], None], nothing: str | None = None
    ) -> None:
        super().__init__(minimumContentsLength=12)
        self.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self._owner, self._setting, self._changed, self._nothing = owner, setting, changed, nothing
        self.activated.connect(self._choose)

    def offer(self, names: Sequence[str], default: int = 0) -> None:
        self.clear()
        if self._nothing is not None:
            self.addItem(self._nothing, "")
        for name in names:
            self.addItem(name, name)
        index = self.findData(getattr(self._owner, self._setting))
        self.setCurrentIndex(default if index < 0 else index)

    def name(self) -> str:
        return self.currentData() or ""

    def _choose(self) -> None:
        setattr(self._owner, self._setting, self.name())
        self._changed()


class NumberEdit(QLineEdit):
    """A number with a decimal point or comma; empty is None."""

    def __init__(self, placeholder: str = "", signed: bool = True) -> None:
        super().__init__(placeholderText=placeholder, alignment=Qt.AlignRight, maximumWidth=84)
        pattern = ("-?" if signed else "") + r"\d{0,20}([.,]\d*)?(e[-+]?\d{0,2})?"
        self.setValidator(QRegularExpressionValidator(QRegularExpression(pattern), self))

    def number(self) -> float | None:
        try:
            return float(self.text().replace(",", "."))
        except ValueError:
            return None

    def set_number(self, number: float | None) -> None:
        self.setText("" if number is None or number != number else exact(number))
        self.setCursorPosition(0)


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
    """A table whose cells are made on demand, so its length costs nothing."""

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
            cells = [cell(row, column) for row in model.rows]
            keys = [
                (c.number if c.number == c.number and c.number is not None else -1e300, c.text)
                for c in cells
            ]
            descending = bar.sortIndicatorOrder() == Qt.DescendingOrder
            model.rows = sorted(model.rows, key=keys.__getitem__, reverse=descending)
        model.endResetModel()
        self.resizeColumnsToContents()
        if current is not None and current in model.rows:
            self.selectRow(model.rows.index(current))
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled[0])
        self.horizontalScrollBar().setValue(scrolled[1])
        self._filling = False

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
