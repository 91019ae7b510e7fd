"""Sensitivity Doubt's table of features, with an editor for the selected feature's nudge.

A `Choice` is what the default rule does with a feature. The `Overrides` are the user's own edits,
which win over it. The widget saves those, and passes both to `FeaturePanel.display`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
from ...core.util.errors import DoubtError
from ...presenters.analysis.overrides import Overrides, entry_nudge, make_entry
from .fields import NumberEdit
from .table import Cell, CellTable

#: The label in the editor's list for each value of `Nudge.by`.
KINDS = {"value": PERCENT.label, "spread": SPREAD.label, "units": "± tolerance", **SWAPS}
HEADER = ("Feature", "Nudge", "Rows flipped", "Why")


class FeaturePanel(QWidget):
    """Lists the features, and lets the user tick those that may change and say how."""

    #: Carries the new `Overrides` after each edit.
    edited = Signal(object)
    #: Carries True if the user chose the paper's rule, and False for the default rule.
    rule_chosen = Signal(bool)
    #: Carries the reason that the editor's values cannot be used, or an empty text once they can.
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._choices: list[Choice] = []
        self._overrides: Overrides = {}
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
        self.whole = QCheckBox("Whole", clicked=self._save)
        self.whole.setToolTip("Keep to whole numbers, and always try one more and one less.")
        self.low, self.high = NumberEdit(), NumberEdit()
        self.kind.activated.connect(self._save)
        self.tolerance.editingFinished.connect(self._choose_tolerance)
        self.low.editingFinished.connect(self._save)
        self.high.editingFinished.connect(self._save)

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
        self.hint = QLabel("Tick the features that may change. Click one to say how.")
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

    def display(
        self, choices: Sequence[Choice], overrides: Overrides, flips: Mapping[str, int]
    ) -> None:
        """List the features, numbers first. `flips` counts the rows that each of them flips.

        The selection stays if the features are the same as before.
        """
        ordered = sorted(choices, key=lambda c: (not c.column.numeric, not c.if_asked))
        has_same_features = [c.column for c in ordered] == [c.column for c in self._choices]
        current = self.table.current() if has_same_features else None
        has_new_choices = ordered != self._choices
        self._choices, self._overrides, self._flips = ordered, overrides, flips
        self.table.fill(HEADER, len(ordered), self._cell, current)
        self.paper.setVisible(bool(ordered))
        self.reset.setVisible(bool(ordered))
        if current is None or has_new_choices:  # Otherwise the user may be typing in the editor.
            self._load(current)

    def _state(self, choice: Choice) -> tuple[bool, Nudge]:
        """Return whether the feature is ticked, and the nudge that it has or would have if so."""
        if entry := self._overrides.get(choice.column.name):
            return entry["on"], entry_nudge(entry)
        nudge = choice.nudge or choice.if_asked or Nudge()
        # The spread belongs to the present reference, so an edit must not save it.
        return choice.nudge is not None, replace(nudge, spread=None)

    def _cell(self, row: int, column: int) -> Cell:
        """Return one cell of the table, whose columns are those of `HEADER`."""
        choice = self._choices[row]
        name, why = choice.column.name, choice.reason
        if name in self._overrides:
            why = f"your choice (default: {why})"
        is_ticked, nudge = self._state(choice)
        return (
            Cell(name, checked=is_ticked if choice.if_asked else None, muted=not is_ticked),
            Cell(str(nudge) if is_ticked else "held still", muted=not is_ticked),
            Cell(str(self._flips.get(name, "")), 0),
            Cell(why, muted=not is_ticked),
        )[column]

    def _load(self, row: int | None) -> None:
        """Show this row's nudge in the editor. If there is none to edit, show the hint instead."""
        choice = None if row is None else self._choices[row]
        nudge = Nudge() if choice is None else self._state(choice)[1]
        is_editable = choice is not None and choice.if_asked is not None
        self.editor.setVisible(is_editable)
        self.hint.setVisible(bool(self._choices) and not is_editable)
        self.kind.clear()
        for by, label in KINDS.items():
            applies = choice and (choice.is_category if by in SWAPS else choice.column.numeric)
            if applies or by == nudge.by:
                self.kind.addItem(label, by)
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
        """Save the editor, and switch its kind to "± tolerance" if the user has typed one."""
        if self.tolerance.number() is not None:
            self.kind.setCurrentIndex(self.kind.findData("units"))
        self._save()

    def _typed_nudge(self, former: Nudge) -> Nudge:
        """Return the nudge that the editor describes. Raise DoubtError if it is not valid."""
        by, size = self.kind.currentData(), self.tolerance.number()
        if by in SWAPS:
            return Nudge(by)
        whole = self.whole.isChecked()
        options: dict[str, Any] = {"low": self.low.number(), "high": self.high.number()}
        # Ticking Whole also turns on steps of one unit. A nudge that was whole keeps its setting.
        options |= {"whole": whole, "unit": whole and (former.unit or not former.whole)}
        if by != "units":
            return Nudge(by, **options)
        if size is not None and self.tolerance.is_percent():
            return Nudge(percent=size, **options)
        return Nudge(tolerance=1.0 if size is None else size, **options)

    def _save(self) -> None:
        """Tick the selected feature and give it the editor's nudge, if that is new and valid."""
        if (row := self.table.current()) is None:
            return
        choice = self._choices[row]
        _, former = self._state(choice)
        try:
            nudge = self._typed_nudge(former)
        except DoubtError as error:
            self.refused.emit(str(error))
            return
        if nudge != former:
            self._store(self._overrides | {choice.column.name: make_entry(True, nudge)})
        self._load(row)

    def _toggle(self, row: int, is_ticked: bool) -> None:
        """Tick or untick the feature in this row, keeping its nudge."""
        choice = self._choices[row]
        _, nudge = self._state(choice)
        self._store(self._overrides | {choice.column.name: make_entry(is_ticked, nudge)})

    def _use_paper(self) -> None:
        """Choose the paper's rule. Ticks on numbers stay, but each moves by percent of value."""
        numeric = {choice.column.name for choice in self._choices if choice.column.numeric}
        overrides = {
            name: make_entry(entry["on"] and not entry_nudge(entry).swaps, Nudge())
            for name, entry in self._overrides.items()
            if name in numeric
        }
        self.rule_chosen.emit(True)
        self._store(overrides)

    def _use_defaults(self) -> None:
        """Choose the default rule, and drop all of the user's edits."""
        self.rule_chosen.emit(False)
        self._store({})

    def _store(self, overrides: Overrides) -> None:
        """Keep the new overrides, show them, and announce them to the widget."""
        self._overrides = overrides
        self.table.viewport().update()
        self._load(self.table.current())
        self.edited.emit(overrides)
