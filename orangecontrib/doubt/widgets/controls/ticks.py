"""A list of names with a check box each. Doubt Audit uses it to choose protected attributes."""

from collections.abc import Collection, Sequence

from AnyQt.QtCore import Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from .table import Cell, CellTable

#: A shorter list needs no filter.
FILTERED_FROM = 15


class TickList(QWidget):
    """Names to tick, under a text field that filters them if they are many."""

    #: This is emitted with a name, and whether the user has ticked it or cleared it.
    toggled = Signal(str, bool)

    def __init__(self) -> None:
        super().__init__()
        self._names: Sequence[str] = ()
        self._shown: list[str] = []
        self._ticked: set[str] = set()
        self.filter, self.table = QLineEdit(placeholderText="Filter…"), CellTable()
        self.filter.textChanged.connect(self._fill)
        self.table.horizontalHeader().hide()
        self.table.setAlternatingRowColors(False)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        self.table.cells.toggled.connect(self._toggle)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.filter)
        layout.addWidget(self.table)

    def offer(self, names: Sequence[str], ticked: Collection[str]) -> None:
        """Show these names, with the ticked ones first, and clear the filter."""
        self._ticked = set(ticked)
        self._names = sorted(names, key=lambda name: name not in self._ticked)
        self.filter.setVisible(len(names) >= FILTERED_FROM)
        self.filter.clear()
        self._fill()

    def _fill(self) -> None:
        """Fill the table with the names that contain the filter's text, in any letter case."""
        wanted = self.filter.text().casefold()
        shown = self._shown = [name for name in self._names if wanted in name.casefold()]
        self.table.fill(
            [""], len(shown), lambda row, _: Cell(shown[row], checked=shown[row] in self._ticked)
        )

    def _toggle(self, row: int, ticked: bool) -> None:
        """Record that the user ticked or cleared this row of the table, and emit `toggled`."""
        name = self._shown[row]
        self._ticked = self._ticked | {name} if ticked else self._ticked - {name}
        self.toggled.emit(name, ticked)
