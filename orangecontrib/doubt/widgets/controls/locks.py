"""The button beside each feature in What If, which says how a way may change that feature.

A *way* is a set of changes after which the model gives the wanted class.
"""

from functools import partial
from typing import Any

from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QPainter, QPalette, QPen
from AnyQt.QtWidgets import QMenu, QToolButton

from ...presenters.what_if.adviser import DOWN, FIXED, FREE, UP

NUMBER_WORDS = {FREE: "May change", FIXED: "Locked", UP: "May only rise", DOWN: "May only fall"}
CATEGORY_WORDS = NUMBER_WORDS | {
    UP: "May only take a later value of its list",
    DOWN: "May only take an earlier value of its list",
}


class LockButton(QToolButton):
    """A button with a menu of the four locks: free, fixed, only up and only down."""

    #: It carries the lock that the user chose.
    chosen = Signal(str)

    def __init__(self, is_category: bool) -> None:
        super().__init__(autoRaise=True)
        self.setFixedSize(22, 22)
        self._words = CATEGORY_WORDS if is_category else NUMBER_WORDS
        self.choices = QMenu(self)
        for lock, words in self._words.items():
            action = self.choices.addAction(words)
            action.setCheckable(True)
            action.triggered.connect(partial(self._choose, lock))
        self.clicked.connect(self._open_menu)
        self.show_lock(FREE)

    def _open_menu(self) -> None:
        self.choices.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _choose(self, lock: str, *_: Any) -> None:
        self.show_lock(lock)
        self.chosen.emit(lock)

    def show_lock(self, lock: str) -> None:
        """Show this lock in the symbol, the menu and the tooltip, without emitting `chosen`."""
        self.lock = lock
        for choice, action in zip(self._words, self.choices.actions(), strict=True):
            action.setChecked(choice == lock)
        self.setToolTip(f"{self._words[lock]}. Click to limit what the ways do with this feature.")
        self.setAccessibleName(self._words[lock])
        self.update()

    def paintEvent(self, event: Any) -> None:
        """Draw an arrow, or an open or a closed padlock, as fonts may lack these symbols."""
        super().paintEvent(event)
        painter, ink = QPainter(self), self.palette().color(QPalette.Text)
        ink.setAlphaF(0.35 if self.lock == FREE else 1)
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setPen(QPen(ink, 1.2 if self.lock == FREE else 1.8, Qt.SolidLine, Qt.RoundCap))
        painter.translate(self.width() / 2, self.height() / 2)
        if self.lock in (UP, DOWN):
            tip = -6 if self.lock == UP else 6
            painter.drawLine(QLineF(0, -6, 0, 6))
            for side in (-4, 4):
                painter.drawLine(QPointF(side, tip / 3), QPointF(0, tip))
            return
        left = -3 if self.lock == FIXED else 1  # An open padlock's bow is swung aside.
        painter.drawArc(QRectF(left, -7, 6, 7), 0, 180 * 16)
        painter.drawLine(QLineF(left, -3.5, left, -1))
        if self.lock == FIXED:
            painter.drawLine(QLineF(3, -3.5, 3, -1))
            painter.setBrush(ink)
        painter.drawRoundedRect(QRectF(-4.5, -1, 9, 7), 1, 1)
