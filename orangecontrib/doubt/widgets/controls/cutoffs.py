"""Sensitivity Doubt's list of cut-offs, which divide a numeric target into classes."""

from collections.abc import Sequence

from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QGridLayout, QLabel, QWidget

from .fields import NumberEdit

MOST_FIELDS = 8
TIP = "A decision changes where the predicted number reaches a cut-off. Empty one to remove it."


class CutoffList(QWidget):
    """A field for each cut-off, and an empty one for the next. Emptying a field removes it."""

    #: Carries the sorted cut-offs after the user has changed them.
    edited = Signal(list)

    def __init__(self) -> None:
        super().__init__(toolTip=TIP)
        self._cutoffs: list[float] = []
        self.fields = [NumberEdit() for _ in range(MOST_FIELDS)]
        self._labels = [QLabel() for _ in self.fields]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, (label, field) in enumerate(zip(self._labels, self.fields, strict=True)):
            field.editingFinished.connect(self._save)
            grid.addWidget(label, index, 0)
            grid.addWidget(field, index, 1)
        self._show()

    def display(self, cutoffs: Sequence[float]) -> None:
        """Show these cut-offs, without emitting `edited`."""
        if list(cutoffs) != self._cutoffs:  # Otherwise the user may be typing.
            self._cutoffs = list(cutoffs)
            self._show()

    def _show(self) -> None:
        """Put each cut-off in a field, show one empty field after them, and hide the rest."""
        count = len(self._cutoffs)
        for index, field in enumerate(self.fields):
            field.set_number(self._cutoffs[index] if index < count else None)
        # This needs a second loop: hiding the focused field calls `_save`, which reads them all.
        for index, (label, field) in enumerate(zip(self._labels, self.fields, strict=True)):
            label.setText("At:" if index < count else "Add:")
            label.setVisible(index <= count)
            field.setVisible(index <= count)

    def _save(self) -> None:
        """Read and sort the typed cut-offs, and emit `edited` if they have changed."""
        typed = sorted({n for field in self.fields if (n := field.number()) is not None})
        is_new, self._cutoffs = typed != self._cutoffs, typed
        self._show()
        if is_new:
            self.edited.emit(typed)
