"""Hides fields that do not apply, and keeps check boxes visible in a dark theme."""

from AnyQt.QtGui import QPalette
from AnyQt.QtWidgets import QWidget

#: Qt outlines an empty box in a shade darker than the window, which a dark window hides.
#: A field's hint stays black there, too, unless its text is given a colour.
_OUTLINES = """
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked,
QRadioButton::indicator:unchecked {
    border: 1px solid #a0a0a0; border-radius: 2px; width: 12px; height: 12px;
}
QRadioButton::indicator:unchecked { border-radius: 7px; }
QLineEdit { color: palette(text); }
"""


def show_field(field: QWidget, shown: bool) -> None:
    """Show or hide a field of a form layout, together with its label."""
    field.setVisible(shown)
    if label := field.parentWidget().layout().labelForField(field):
        label.setVisible(shown)


def outline_boxes(window: QWidget, palette: QPalette) -> None:
    """Outline the window's empty check boxes and radio buttons if the palette is dark."""
    style = _OUTLINES if palette.color(QPalette.Window).lightness() < 128 else ""
    if window.styleSheet() != style:
        window.setStyleSheet(style)
