"""Small controls that show users' text as text."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from AnyQt.QtCore import QRegularExpression, Qt
from AnyQt.QtGui import QRegularExpressionValidator
from AnyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QWidget,
)
from Orange.widgets import gui

from ...core.words import exact


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it so."""
    return "<qt>" + escape(text).replace("\n", "<br/>") + "</qt>" if text else ""


def plain_label(text: str = "", wrap: bool = True) -> QLabel:
    return QLabel(text, textFormat=Qt.PlainText, wordWrap=wrap)


def form(parent: QWidget, title: str) -> QFormLayout:
    layout = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
    gui.widgetBox(parent, title, orientation=layout)
    return layout


def hold_width(area: QWidget, width: int) -> None:
    """Orange sizes a control area when it is first shown, perhaps with all its boxes hidden."""
    area.layout().addStrut(width)


def show_box(layout: QFormLayout, shown: bool) -> None:
    """Controls that do not apply are hidden."""
    layout.parentWidget().setVisible(shown)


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

    def __init__(self, placeholder: str = "", signed: bool = True, percent: bool = False) -> None:
        super().__init__(placeholderText=placeholder, alignment=Qt.AlignRight, maximumWidth=84)
        pattern = ("-?" if signed else "") + r"\d{0,20}([.,]\d*)?(e[-+]?\d{0,2})?"
        pattern += " ?%?" * percent
        self.setValidator(QRegularExpressionValidator(QRegularExpression(pattern), self))

    def number(self) -> float | None:
        try:
            return float(self.text().replace(",", ".").rstrip("% "))
        except ValueError:
            return None

    def is_percent(self) -> bool:
        return self.text().endswith("%")

    def set_number(self, number: float | None, is_percent: bool = False) -> None:
        self.setText("" if number is None or number != number else exact(number) + "%" * is_percent)
        self.setCursorPosition(0)
