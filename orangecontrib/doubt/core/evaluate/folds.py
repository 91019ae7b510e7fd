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
            return f"a split, {self.train:.0%} to train"
        if self.scheme == "bootstrap":
            return f"{self.folds} bootstrap samples, judged out-of-bag"
        return f"{self.folds}-fold cross-validation"

    def divide(
        self, target: Array, labelled: Array, class_name: Callable[[Any], str] | None
    ) -> Folds:
        """Stratified by class; a numeric target has no `class_name`.

        Unlabelled rows train nothing, and are dealt out among the folds.
        """
        rows = np.flatnonzero(labelled)
        if class_name is None:
            strata = np.zeros(len(rows))
            if len(rows) < self.folds:
                raise DoubtError(
                    f"The target is known in {counted(len(rows), 'row')}, too few for {self}."
                )
        else:
            strata = target[rows]
            self._check(strata, class_name)
        pairs = self._pairs(strata, stratified=class_name is not None)
        judge = np.full(len(target), -1)
        for index, (_, test) in enumerate(pairs):
            judge[rows[test]] = index
        judge[~labelled] = np.arange(len(target) - len(rows)) % len(pairs)
        return Folds([rows[train] for train, _ in pairs], judge)

    def _pairs(self, y: Array, stratified: bool) -> list[tuple[Array, Array]]:
        """The positions that train, and those that are judged, for each fold."""
        from sklearn import model_selection as splitters

        if self.scheme == "bootstrap":
            return self._bootstrap(y)
        if self.scheme == "split":
            kind = splitters.StratifiedShuffleSplit if stratified else splitters.ShuffleSplit
            try:
                return list(kind(1, train_size=self.train, random_state=self.seed).split(y, y))
            except ValueError as error:
                raise DoubtError(f"There are too few rows for this split: {error}") from error
        kind = splitters.StratifiedKFold if stratified else splitters.KFold
        return list(kind(self.folds, shuffle=True, random_state=self.seed).split(y, y))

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
            "Training needs rows with two or more."
        )
