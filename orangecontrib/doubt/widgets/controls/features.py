"""Sensitivity Doubt's feature table, with the editor for the selected feature."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ...core.errors import DoubtError
from ...core.moves.nudge import Nudge
from ...core.moves.rule import Choice
from .fields import NumberEdit
from .table import Cell, CellTable

KINDS = {"value": "% of value", "spread": "% of spread", "units": "± units"}
HEADER = ("Feature", "Nudge", "Rows flipped", "Why")
#: By feature: "on", and the fields of its Nudge. Plain values, so that any canvas loads them.
Stored = dict[str, dict[str, Any]]


def stored_nudge(entry: Mapping[str, Any]) -> Nudge:
    return Nudge(**{field: value for field, value in entry.items() if field != "on"})


def _entry(on: bool, nudge: Nudge) -> dict[str, Any]:
    return {"on": on, **asdict(nudge)}


class FeaturePanel(QWidget):
    #: The user's choices, to be stored and run.
    edited = Signal(object)
    #: Why the editor's values cannot be used; empty once they can.
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._choices: list[Choice] = []
        self._stored: Stored = {}
        self._flips: Mapping[str, int] = {}
        self.table = CellTable()
        self.table.chosen.connect(self._load)
        self.table.cells.toggled.connect(self._toggle)

        self.kind = QComboBox(toolTip="What a step is measured against.")
        self.kind.addItems(KINDS.values())
        self.tolerance = NumberEdit(signed=False)
        self.tolerance.setToolTip(
            "The change, in the feature's units, that is reached at the limit."
        )
        self.whole = QCheckBox("Whole", toolTip="Move to whole numbers only.")
        self.low, self.high = NumberEdit(), NumberEdit()
        self.kind.activated.connect(self._save)
        self.whole.clicked.connect(self._save)
        for edit in (self.tolerance, self.low, self.high):
            edit.editingFinished.connect(self._save)
        self.editor = QWidget(enabled=False)
        fields = QHBoxLayout(self.editor)
        fields.setContentsMargins(0, 0, 0, 0)
        bounds = (QLabel("Min:"), self.low, QLabel("Max:"), self.high)
        for field in (self.kind, self.tolerance, self.whole, *bounds):
            fields.addWidget(field)

        self.paper = QPushButton("As in the paper", autoDefault=False, clicked=self._use_paper)
        self.paper.setToolTip("Nudge every ticked feature by percent of its own value.")
        self.reset = QPushButton("Defaults", autoDefault=False, clicked=lambda: self._store({}))
        bar = QHBoxLayout()
        bar.addWidget(self.editor)
        bar.addStretch()
        bar.addWidget(self.paper)
        bar.addWidget(self.reset)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.table)
        layout.addLayout(bar)
        self.display([], {}, {})

    def display(self, choices: Sequence[Choice], stored: Stored, flips: Mapping[str, int]) -> None:
        ordered = sorted(choices, key=lambda choice: not choice.column.numeric)
        current = self.table.current() if ordered == self._choices else None
        self._choices, self._stored, self._flips = ordered, stored, flips
        self.table.fill(HEADER, len(ordered), self._cell, current)
        self.paper.setEnabled(bool(ordered))
        self.reset.setEnabled(bool(stored))
        if current is None:  # else the user may be typing
            self._load(None)

    def _state(self, choice: Choice) -> tuple[bool, Nudge]:
        if entry := self._stored.get(choice.column.name):
            return entry["on"], stored_nudge(entry)
        return choice.nudge is not None, replace(choice.nudge or Nudge(), spread=None)

    def _cell(self, row: int, column: int) -> Cell:
        choice = self._choices[row]
        name, (on, nudge) = choice.column.name, self._state(choice)
        if column == 0:
            return Cell(name, checked=on if choice.column.numeric else None, muted=not on)
        if column == 1:
            return Cell(str(nudge) if on else "left out", muted=not on)
        if column == 2:
            return Cell(str(self._flips.get(name, "")) if on else "", 0)
        why = f"your choice (default: {choice.reason})" if name in self._stored else choice.reason
        return Cell(why, muted=not on)

    def _load(self, row: int | None) -> None:
        numeric = row is not None and self._choices[row].column.numeric
        nudge = Nudge() if row is None else self._state(self._choices[row])[1]
        self.editor.setEnabled(numeric)
        self.kind.setCurrentText(KINDS[nudge.by])
        self.tolerance.setEnabled(nudge.by == "units")
        self.tolerance.set_number(nudge.tolerance)
        self.whole.setChecked(nudge.whole)
        self.low.set_number(nudge.low)
        self.high.set_number(nudge.high)
        self.refused.emit("")

    def _save(self) -> None:
        if (row := self.table.current()) is None:
            return
        by, tolerance = list(KINDS)[self.kind.currentIndex()], self.tolerance.number()
        if by != "units" or tolerance is None:
            tolerance = 1.0 if by == "units" else None
        try:
            nudge = Nudge(
                by, tolerance, None, self.whole.isChecked(), self.low.number(), self.high.number()
            )
        except DoubtError as error:
            self.refused.emit(str(error))
            return
        if nudge != self._state(self._choices[row])[1]:
            self._store(self._stored | {self._choices[row].column.name: _entry(True, nudge)})
        self._load(row)

    def _toggle(self, row: int, on: bool) -> None:
        choice = self._choices[row]
        self._store(self._stored | {choice.column.name: _entry(on, self._state(choice)[1])})

    def _use_paper(self) -> None:
        ticked = (choice.column.name for choice in self._choices if self._state(choice)[0])
        self._store(self._stored | {name: _entry(True, Nudge()) for name in ticked})
        self._load(self.table.current())

    def _store(self, stored: Stored) -> None:
        self._stored = stored
        self.table.viewport().update()
        if not stored:
            self._load(self.table.current())
        self.edited.emit(stored)
