"""Small controls that show users' text as text."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from AnyQt.QtCore import QLocale, QRegularExpression, Qt
from AnyQt.QtGui import QRegularExpressionValidator
from AnyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QWidget,
)
from Orange.widgets import gui

from ...core.util.words import exact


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


def typed_number(text: str) -> float | None:
    """A comma marks decimals or thousands. Where it could be either, the user's locale decides."""
    text = text.strip()
    has_thousands = bool(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text))
    if text.count(",") == 1 and "." not in text and QLocale().decimalPoint() == ",":
        has_thousands = False
    try:
        return float(text.replace(",", "" if has_thousands else "."))
    except ValueError:
        return None


class NumberEdit(QLineEdit):
    """A number as `typed_number` reads it; empty is None."""

    def __init__(self, placeholder: str = "", signed: bool = True, percent: bool = False) -> None:
        super().__init__(placeholderText=placeholder, alignment=Qt.AlignRight, maximumWidth=84)
        pattern = ("-?" if signed else "") + r"\d{0,20}(,\d{3})*([.,]\d*)?(e[-+]?\d{0,2})?"
        pattern += " ?%?" * percent
        self.setValidator(QRegularExpressionValidator(QRegularExpression(pattern), self))

    def number(self) -> float | None:
        return typed_number(self.text().rstrip("% "))

    def is_percent(self) -> bool:
        return self.text().endswith("%")

    def set_number(self, number: float | None, is_percent: bool = False) -> None:
        self.setText("" if number is None or number != number else exact(number) + "%" * is_percent)
        self.setCursorPosition(0)
