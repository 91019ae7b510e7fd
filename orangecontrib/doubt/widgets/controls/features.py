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

from ...core.features.default_rule import Choice
from ...core.features.moves import PERCENT, SPREAD
from ...core.features.nudges import SWAPS, Nudge
from ...core.features.planner import swaps_by_category
from ...core.util.errors import DoubtError
from .fields import NumberEdit, plain_label
from .table import Cell, CellTable

#: What the list of nudges calls each `by` of a `Nudge`.
KINDS = {"value": PERCENT.label, "spread": SPREAD.label, "units": "± tolerance", **SWAPS}
HEADER = ("Feature", "Nudge", "Rows flipped", "Why")
#: By feature: "on", and the fields of its Nudge. Plain values, so that any canvas loads them.
Stored = dict[str, dict[str, Any]]


def stored_nudge(entry: Mapping[str, Any]) -> Nudge:
    return Nudge(**{field: value for field, value in entry.items() if field != "on"})


def _entry(on: bool, nudge: Nudge) -> dict[str, Any]:
    return {"on": on, **asdict(nudge)}


def stored_by_category(stored: Stored, choices: Sequence[Choice]) -> Stored:
    """An older workflow may swap or hold a dummy column. That now goes for its category."""
    nudges = {name: stored_nudge(entry) if entry["on"] else None for name, entry in stored.items()}
    nudges = swaps_by_category((choice.column for choice in choices), nudges)
    return {
        name: stored.get(name) or _entry(nudge is not None, Nudge("category"))
        for name, nudge in nudges.items()
    }


class FeaturePanel(QWidget):
    #: The user's choices, to be stored and run.
    edited = Signal(object)
    #: The user chose the paper's rule (True), or the default one.
    rule_chosen = Signal(bool)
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

        self.kind = QComboBox(toolTip="How the selected feature changes.")
        self.kind.setSizeAdjustPolicy(QComboBox.AdjustToContents)
        self.tolerance = NumberEdit(signed=False, percent=True)
        self.tolerance.setToolTip(
            "The change at the limit: such as 8, in the feature's units, or 10% of its value."
        )
        self.whole = QCheckBox(
            "Whole", toolTip="Keep to whole numbers, and always try one more and one less."
        )
        self.low, self.high = NumberEdit(), NumberEdit()
        self.kind.activated.connect(self._save)
        self.whole.clicked.connect(self._save)
        self.tolerance.editingFinished.connect(self._choose_tolerance)
        for edit in (self.low, self.high):
            edit.editingFinished.connect(self._save)
        self.editor = QWidget()
        fields = QHBoxLayout(self.editor)
        fields.setContentsMargins(0, 0, 0, 0)
        bounds = (QLabel("Min:"), self.low, QLabel("Max:"), self.high)
        self._for_numbers = (self.whole, *bounds)
        for field in (self.kind, self.tolerance, *self._for_numbers):
            fields.addWidget(field)

        self.paper = QPushButton("As in the paper", autoDefault=False, clicked=self._use_paper)
        self.paper.setToolTip(
            "Move every ticked number by percent of its value, and nothing else,\n"
            "as the paper behind this method does."
        )
        self.reset = QPushButton("Defaults", autoDefault=False, clicked=self._use_defaults)
        bar = QHBoxLayout()
        self.hint = plain_label(
            "Tick the features that may change. Click one to say how.", wrap=False
        )
        bar.addWidget(self.hint)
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
        ordered = sorted(
            choices, key=lambda choice: (not choice.column.numeric, not choice.if_asked)
        )
        is_same = [c.column for c in ordered] == [c.column for c in self._choices]
        current, is_new = self.table.current() if is_same else None, ordered != self._choices
        self._choices, self._stored, self._flips = ordered, stored, flips
        self.table.fill(HEADER, len(ordered), self._cell, current)
        self.paper.setVisible(bool(ordered))
        self.reset.setVisible(bool(ordered))
        if current is None or is_new:  # else the user may be typing
            self._load(current)

    def _state(self, choice: Choice) -> tuple[bool, Nudge]:
        if entry := self._stored.get(choice.column.name):
            return entry["on"], stored_nudge(entry)
        return choice.nudge is not None, replace(
            choice.nudge or choice.if_asked or Nudge(), spread=None
        )

    def _cell(self, row: int, column: int) -> Cell:
        choice = self._choices[row]
        name, (on, nudge) = choice.column.name, self._state(choice)
        if column == 0:
            return Cell(name, checked=on if choice.if_asked else None, muted=not on)
        if column == 1:
            return Cell(str(nudge) if on else "held still", muted=not on)
        if column == 2:
            return Cell(str(self._flips.get(name, "")), 0)
        why = f"your choice (default: {choice.reason})" if name in self._stored else choice.reason
        return Cell(why, muted=not on)

    def _load(self, row: int | None) -> None:
        choice = None if row is None else self._choices[row]
        nudge = Nudge() if choice is None else self._state(choice)[1]
        is_editable = choice is not None and choice.if_asked is not None
        self.editor.setVisible(is_editable)
        self.hint.setVisible(bool(self._choices) and not is_editable)
        self.kind.clear()
        for by, words in KINDS.items():
            is_swap = by in SWAPS
            if by == nudge.by or (
                choice and (choice.is_category if is_swap else choice.column.numeric)
            ):
                self.kind.addItem(words, by)
        self.kind.setCurrentIndex(self.kind.findData("units" if nudge.percent else nudge.by))
        for field in self._for_numbers:
            field.setVisible(not nudge.swaps)
        self.tolerance.setVisible(nudge.has_own_size)
        self.tolerance.set_number(nudge.tolerance or nudge.percent, nudge.percent is not None)
        self.whole.setChecked(nudge.whole)
        self.low.set_number(nudge.low)
        self.high.set_number(nudge.high)
        self.refused.emit("")

    def _choose_tolerance(self) -> None:
        """Typing a tolerance is asking for one."""
        if self.tolerance.number() is not None:
            self.kind.setCurrentIndex(self.kind.findData("units"))
        self._save()

    def _typed_nudge(self, former: Nudge) -> Nudge:
        by, size = self.kind.currentData(), self.tolerance.number()
        if by in SWAPS:
            return Nudge(by)
        whole = self.whole.isChecked()
        options: dict[str, Any] = {"low": self.low.number(), "high": self.high.number()}
        options |= {"whole": whole, "unit": whole and (former.unit or not former.whole)}
        if by != "units":
            return Nudge(by, **options)
        if size is not None and self.tolerance.is_percent():
            return Nudge(percent=size, **options)
        return Nudge(tolerance=1.0 if size is None else size, **options)

    def _save(self) -> None:
        if (row := self.table.current()) is None:
            return
        former = self._state(self._choices[row])[1]
        try:
            nudge = self._typed_nudge(former)
        except DoubtError as error:
            self.refused.emit(str(error))
            return
        if nudge != former:
            self._store(self._stored | {self._choices[row].column.name: _entry(True, nudge)})
        self._load(row)

    def _toggle(self, row: int, on: bool) -> None:
        choice = self._choices[row]
        self._store(self._stored | {choice.column.name: _entry(on, self._state(choice)[1])})

    def _use_paper(self) -> None:
        """Which numbers the user ticked stays; how they move does not."""
        numeric = {c.column.name for c in self._choices if c.column.numeric}
        self._stored = {
            name: _entry(entry["on"] and not stored_nudge(entry).swaps, Nudge())
            for name, entry in self._stored.items()
            if name in numeric
        }
        self.rule_chosen.emit(True)
        self._store(self._stored)

    def _use_defaults(self) -> None:
        self.rule_chosen.emit(False)
        self._store({})

    def _store(self, stored: Stored) -> None:
        self._stored = stored
        self.table.viewport().update()
        self._load(self.table.current())
        self.edited.emit(stored)
