"""The list of cut-offs for a numeric target."""

from collections.abc import Sequence

from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QGridLayout, QLabel, QWidget

from .fields import NumberEdit

MOST_FIELDS = 8
TIP = "A decision changes where the predicted number reaches a cut-off. Empty one to remove it."


class CutoffList(QWidget):
    """A field for each cut-off, and an empty one for the next. Emptying a field removes it."""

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
        if list(cutoffs) != self._cutoffs:  # else the user may be typing
            self._cutoffs = list(cutoffs)
            self._show()

    def _show(self) -> None:
        count = len(self._cutoffs)
        for index, field in enumerate(self.fields):
            field.set_number(self._cutoffs[index] if index < count else None)
        # Apart, as hiding the field that has the focus reads all of them again.
        for index, (label, field) in enumerate(zip(self._labels, self.fields, strict=True)):
            label.setText("At:" if index < count else "Add:")
            label.setVisible(index <= count)
            field.setVisible(index <= count)

    def _save(self) -> None:
        typed = sorted({n for field in self.fields if (n := field.number()) is not None})
        is_new, self._cutoffs = typed != self._cutoffs, typed
        self._show()
        if is_new:
            self.edited.emit(typed)
