"""Makes saved and reported images of plots white whatever the theme, as they are for paper."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QBrush, QColor, QPainter, QPalette
from AnyQt.QtWidgets import QWidget


@contextmanager
def on_white(plot: QWidget) -> Iterator[None]:
    """Give the plot a black-on-white palette for the duration of the `with` block."""
    before = plot.palette() if plot.testAttribute(Qt.WA_SetPalette) else QPalette()
    white = QPalette(QColor(Qt.white), QColor(Qt.white))
    for role in (QPalette.Text, QPalette.WindowText):
        white.setColor(role, Qt.black)
    white.setColor(QPalette.Base, Qt.white)
    white.setColor(QPalette.Highlight, QColor(48, 140, 198))
    plot.setPalette(white)
    try:
        yield
    finally:
        plot.setPalette(before)


class PrintsOnWhite:
    """A mixin that makes a graphics view export on white.

    Orange's image writers call these two methods, but painting on the screen does not.
    """

    def backgroundBrush(self) -> QBrush:
        return QBrush(Qt.white)

    def render(self: Any, painter: QPainter, *area: Any) -> None:
        """Paint the plot on white, for an image that is saved or reported."""
        painter.fillRect(painter.window(), Qt.white)
        with on_white(self):
            super().render(painter, *area)  # type: ignore[misc]
