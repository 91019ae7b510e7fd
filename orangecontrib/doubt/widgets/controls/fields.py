"""Small controls and layout helpers that all the widgets use.

Names and values from the user's data may look like HTML. These controls show them as plain text.
"""

import math
import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from AnyQt.QtCore import QLocale, QRegularExpression, Qt
from AnyQt.QtGui import QRegularExpressionValidator
from AnyQt.QtWidgets import QComboBox, QFormLayout, QLabel, QLineEdit, QWidget
from Orange.widgets import gui

from ...core.util.words import exact


def tooltip(text: str) -> str:
    """Return `text` escaped as HTML, since Qt would otherwise guess whether a tooltip is HTML."""
    return "<qt>" + escape(text).replace("\n", "<br/>") + "</qt>" if text else ""


def plain_label(text: str = "", wrap: bool = True) -> QLabel:
    """Return a label that never reads its text as HTML."""
    return QLabel(text, textFormat=Qt.PlainText, wordWrap=wrap)


def form(parent: QWidget, title: str) -> QFormLayout:
    """Add a box to `parent` and return its form layout. An empty title gives no frame."""
    layout = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
    gui.widgetBox(parent, title, orientation=layout)
    return layout


def add_widgets(box: QWidget, *children: QWidget) -> None:
    """Append the children to the layout of `box`."""
    for child in children:
        box.layout().addWidget(child)


def hold_width(area: QWidget, width: int) -> None:
    """Keep a control area at least `width` pixels wide.

    Orange sizes the area when it is first shown, when all of its boxes may be hidden.
    """
    area.layout().addStrut(width)


def show_box(layout: QFormLayout, shown: bool) -> None:
    """Show or hide the box around a layout that `form` returned."""
    layout.parentWidget().setVisible(shown)


class NameBox(QComboBox):
    """A combo box that stores the chosen name in a setting of `owner`, then calls `changed`.

    The setting keeps its name even while that is not on offer. If `nothing` is given, it is the
    text of a first item that stands for the empty name.
    """

    def __init__(
        self, owner: Any, setting: str, changed: Callable[[], None], nothing: str | None = None
    ) -> None:
        super().__init__(minimumContentsLength=12)
        self.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self._owner, self._setting, self._changed, self._nothing = owner, setting, changed, nothing
        self.activated.connect(self._choose)

    def offer(self, names: Sequence[str], default: int = 0) -> None:
        """List these names, and select the stored one, or else the item at index `default`."""
        self.clear()
        if self._nothing is not None:
            self.addItem(self._nothing, "")
        for name in names:
            self.addItem(name, name)
        index = self.findData(getattr(self._owner, self._setting))
        self.setCurrentIndex(default if index < 0 else index)

    def name(self) -> str:
        """Return the selected name, which is empty for the `nothing` item and for an empty list."""
        return self.currentData() or ""

    def _choose(self) -> None:
        """Store the chosen name in the owner's setting, and call the owner back."""
        setattr(self._owner, self._setting, self.name())
        self._changed()


def typed_number(text: str) -> float | None:
    """Return the number that the user typed, or None if the text is not one.

    A comma may mark decimals or thousands. Where it could be either, the user's locale decides.
    """
    text = text.strip()
    has_thousands = bool(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text))
    if text.count(",") == 1 and "." not in text and QLocale().decimalPoint() == ",":
        has_thousands = False
    try:
        return float(text.replace(",", "" if has_thousands else "."))
    except ValueError:
        return None


class NumberEdit(QLineEdit):
    """A field for a number, which may be negative if `signed`, and end in "%" if `percent`."""

    def __init__(self, placeholder: str = "", signed: bool = True, percent: bool = False) -> None:
        super().__init__(placeholderText=placeholder, alignment=Qt.AlignRight, maximumWidth=84)
        pattern = ("-?" if signed else "") + r"\d{0,20}(,\d{3})*([.,]\d*)?(e[-+]?\d{0,2})?"
        if percent:
            pattern += " ?%?"
        self.setValidator(QRegularExpressionValidator(QRegularExpression(pattern), self))

    def number(self) -> float | None:
        """Return the number without any percent sign, or None if the field holds none."""
        return typed_number(self.text().rstrip("% "))

    def is_percent(self) -> bool:
        return self.text().endswith("%")

    def set_number(self, number: float | None, is_percent: bool = False) -> None:
        """Show the number from its first digit on. None and NaN leave the field empty."""
        unit = "%" if is_percent else ""
        self.setText("" if number is None or math.isnan(number) else exact(number) + unit)
        self.setCursorPosition(0)
