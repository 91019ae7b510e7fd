"""Which model judges which row."""

from collections.abc import Sequence

import numpy as np

from .aliases import Array
from .judge import Judge
from .progress import Tick


class Jury:
    """One judge for each fold, all holding the same data."""

    def __init__(self, judges: Sequence[Judge], fold_of_row: Array | None = None) -> None:
        """A row of fold -1 is not judged. Without folds, the one judge takes all rows."""
        self.judges, self.validated = tuple(judges), fold_of_row is not None
        if fold_of_row is None:
            fold_of_row = np.zeros(len(judges[0]), int)
        #: The rows that are judged, in the data's order, and the fold of each.
        self.rows = np.flatnonzero(fold_of_row >= 0)
        self.fold = fold_of_row[self.rows]

    @property
    def first(self) -> Judge:
        """For what all judges share: the data, and the names of the classes."""
        return self.judges[0]

    def judge_of(self, position: int, tick: Tick = None) -> Judge:
        """The model that judged the row at this position of `rows`, with that row alone."""
        return self.judges[self.fold[position]].take(self.rows[[position]], tick)
