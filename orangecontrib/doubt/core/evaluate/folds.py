"""Validation: which model judges which row. No row is judged by a model that saw it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..aliases import Array
from ..errors import DoubtError
from ..words import counted

SCHEMES = ("cross-validation", "split", "bootstrap")


class Folds(NamedTuple):
    #: The rows that each fold's model is fitted on.
    training: list[Array]
    #: (rows) the fold that judges each row; -1 for none. None if one model judges them all.
    fold_of_row: Array | None


@dataclass(frozen=True)
class Validation:
    """`folds` counts folds or bootstrap samples; `train` is a split's training share.

    The default seed gives the folds of Orange's Test and Score.
    """

    scheme: str = "cross-validation"
    folds: int = 5
    train: float = 0.7
    seed: int = 42

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise DoubtError(f"The validation is one of {SCHEMES}, not {self.scheme!r}.")
        if not isinstance(self.folds, Integral) or self.folds < 2:
            raise DoubtError(f"Use at least 2 folds, not {self.folds!r}.")
        if not 0 < self.train < 1:
            raise DoubtError(f"The training share is between 0 and 1, not {self.train!r}.")

    def __str__(self) -> str:
        if self.scheme == "split":
            return f"stratified split, {self.train:.0%} to train"
        if self.scheme == "bootstrap":
            return f"{self.folds} bootstrap samples, judged out-of-bag"
        return f"{self.folds}-fold stratified cross-validation"

    def divide(self, target: Array, labelled: Array, class_name: Callable[[Any], str]) -> Folds:
        """Unlabelled rows train nothing, and are dealt out among the folds."""
        from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

        rows = np.flatnonzero(labelled)
        y = target[rows]
        self._check(y, class_name)
        if self.scheme == "bootstrap":
            pairs = self._bootstrap(y)
        elif self.scheme == "split":
            splitter = StratifiedShuffleSplit(1, train_size=self.train, random_state=self.seed)
            try:
                pairs = list(splitter.split(y, y))
            except ValueError as error:
                raise DoubtError(f"There are too few rows for this split: {error}") from error
        else:
            splitter = StratifiedKFold(self.folds, shuffle=True, random_state=self.seed)
            pairs = list(splitter.split(y, y))
        judge = np.full(len(target), -1)
        for index, (_, test) in enumerate(pairs):
            judge[rows[test]] = index
        judge[~labelled] = np.arange(len(target) - len(rows)) % len(pairs)
        return Folds([rows[train] for train, _ in pairs], judge)

    def _check(self, y: Array, class_name: Callable[[Any], str]) -> None:
        classes, counts = np.unique(y, return_counts=True)
        check_classes(len(classes))
        needed = self.folds if self.scheme == "cross-validation" else 2
        if counts.min() < needed:
            raise DoubtError(
                f"Class '{class_name(classes[counts.argmin()])}' has only "
                f"{counted(counts.min(), 'row')}, too few for {self}. "
                f"{'Use fewer folds' if counts.min() > 1 else 'Add rows'}, or give test data."
            )

    def _bootstrap(self, y: Array) -> list[tuple[Array, Array]]:
        """A row has one verdict, so one of the samples that left it out judges it."""
        random = np.random.default_rng(self.seed)
        strata = [np.flatnonzero(y == label) for label in np.unique(y)]
        samples = [
            np.sort(np.concatenate([random.choice(rows, len(rows)) for rows in strata]))
            for _ in range(self.folds)
        ]
        lots = 1 + random.random((self.folds, len(y)))
        for lot, sample in zip(lots, samples, strict=True):
            lot[sample] = 0
        judge = np.where(lots.any(axis=0), lots.argmax(axis=0), -1)
        return [(sample, np.flatnonzero(judge == i)) for i, sample in enumerate(samples)]


def check_classes(count: int) -> None:
    if count < 2:
        raise DoubtError(
            f"The target variable has {'only one value' if count else 'no values'}. "
            "Training needs rows of two or more classes."
        )
