"""Renders a widget's plot as PNG, SVG and PDF, for a batch run to save.

The images are made in memory, because Qt says nothing when it cannot write a file.
"""

from collections.abc import Callable

from AnyQt.QtCore import QBuffer, QMargins, QRectF
from AnyQt.QtGui import QPainter
from AnyQt.QtSvg import QSvgGenerator
from AnyQt.QtWidgets import QGraphicsView
from orangewidget.io import PdfFormat, PngFormat

MARGINS = QMargins(15, 15, 15, 15)  # as in Orange's PNG and PDF


def _write_svg(buffer: QBuffer, view: QGraphicsView) -> None:
    """Draw the view into the buffer as SVG.

    Orange's own writer needs a file, and rereads it in the locale's encoding, which can fail.
    """
    svg = QSvgGenerator()
    svg.setOutputDevice(buffer)
    svg.setResolution(view.logicalDpiX())
    svg.setViewBox(view.rect().marginsAdded(MARGINS))
    with QPainter(svg) as painter:
        view.render(painter, QRectF(view.rect()), view.rect())


WRITERS: dict[str, Callable[[QBuffer, QGraphicsView], object]] = {
    ".png": PngFormat.write_image,
    ".svg": _write_svg,
    ".pdf": PdfFormat.write_image,
}


def images(view: QGraphicsView) -> dict[str, bytes]:
    """Return the contents of an image file of the view in each format, by the file's suffix."""
    contents = {}
    for suffix, write in WRITERS.items():
        buffer = QBuffer()
        buffer.open(QBuffer.WriteOnly)
        write(buffer, view)
        contents[suffix] = bytes(buffer.data())
    return contents
