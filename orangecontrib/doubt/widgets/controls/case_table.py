"""What If's list of cases, with the field that searches it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from AnyQt.QtCore import QTimer
from AnyQt.QtWidgets import QLineEdit

from ...presenters.analysis.analysis import Analysis, ModelRun
from ...presenters.what_if.case_list import matching, sort_keys
from .listings import list_cases
from .table import CellTable


class CaseTable(CellTable):
    """A sortable table of judged rows. Its owner places the `search` field above it.

    `on_search` is called on Enter, or a quarter of a second after the last key.
    """

    def __init__(self, search_text: str, on_search: Callable[[], None]) -> None:
        super().__init__(sortable=True)
        self.setFixedWidth(270)
        #: The positions among the judged rows of the cases on offer, and of those that are listed.
        self.offered = self.order = np.empty(0, int)
        self.search = QLineEdit(search_text, placeholderText="Row, class or name")
        self.search.setClearButtonEnabled(True)
        self._delay = QTimer(self, singleShot=True, interval=250, timeout=on_search)
        self.search.textChanged.connect(lambda _: self._delay.start())
        self.search.returnPressed.connect(on_search)

    def show_matches(self, analysis: Analysis, run: ModelRun, row: int) -> int | None:
        """List the offered cases that match the search, and select `row` or else the first.

        `row` is a row of the data. Return the selected index in `order`, or None if none matches.
        """
        self._delay.stop()
        self.order = self.offered[matching(analysis, run, self.search.text())[self.offered]]
        if not len(self.order):
            return None
        index = int((run.result.rows[self.order] == row).argmax())
        self.sort_keys = partial(sort_keys, analysis, run, self.order)
        list_cases(self, run, self.order, index)
        self.scrollTo(self.currentIndex())
        return index
