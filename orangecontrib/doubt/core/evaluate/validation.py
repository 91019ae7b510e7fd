"""Validation: which model judges which row. No row is judged by a model that saw it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..util.arrays import Array
from ..util.errors import DoubtError
from ..util.words import counted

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
        if not isinstance(self.train, Real) or not 0 < self.train < 1:
            raise DoubtError(f"The training share is between 0 and 1, not {self.train!r}.")
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise DoubtError(f"The seed is a whole number, 0 or more, not {self.seed!r}.")

    def __str__(self) -> str:
        if self.scheme == "split":
            return f"a split, {self.train:.0%} to train"
        if self.scheme == "bootstrap":
            return f"{self.folds} bootstrap samples, judged out-of-bag"
        return f"{self.folds}-fold cross-validation"

    def divide(self, target: Array, same: Array, class_name: Callable[[Any], str] | None) -> Folds:
        """Stratified by class; a numeric target has no `class_name`.

        Copies, which have one number in `same`, stay together. Rows whose target is NaN train
        nothing, and are dealt out among the folds.
        """
        rows = np.flatnonzero(~np.isnan(target))
        if class_name:
            check_classes(len(np.unique(target[rows])))
        # The scheme divides the first of each row's copies, and the others follow it.
        numbers, first, original, copies = np.unique(
            same[rows], return_index=True, return_inverse=True, return_counts=True
        )
        if len(first) < (self.folds if self.scheme == "cross-validation" else 2):
            raise DoubtError(
                f"The target is known in {counted(len(first), 'different row')}, "
                f"too few for {self}. Add rows, or give test data."
            )
        strata = target[rows[first]] if class_name else np.zeros(len(first))
        pairs = self._pairs(strata, copies, has_classes=class_name is not None)

        adapter = np.full(same.max() + 1, -1)
        for index, (_, test) in enumerate(pairs):
            adapter[numbers[test]] = index
        unlabelled = np.setdiff1d(same, numbers)
        adapter[unlabelled] = np.arange(len(unlabelled)) % len(pairs)
        if (adapter < 0).all():
            raise DoubtError(f"There are too few rows for {self}: none is left out. Add rows.")

        training = [train for train, _ in pairs]
        if len(first) < len(rows):
            draws = (np.bincount(train, minlength=len(first))[original] for train in training)
            training = [np.repeat(np.arange(len(rows)), times) for times in draws]
        folds = Folds([rows[train] for train in training], adapter[same])
        if class_name:
            self._check_training(folds, target, class_name)
        return folds

    def divide_with_test(self, target: Array, same: Array, has_classes: bool) -> Folds:
        """`same` goes on past the rows of `target`, with those of the test data.

        Test rows that are also training rows are cross-validated, whatever the scheme.
        """
        rows, test = np.flatnonzero(~np.isnan(target)), same[len(target) :]
        seen, first, _ = np.intersect1d(same[rows], test, return_indices=True)
        if not len(seen):
            return Folds([rows], None)
        count = min(self.folds, len(seen))
        strata = target[rows[first]] if has_classes else np.zeros(len(seen))
        adapter = np.full(same.max() + 1, count)
        adapter[seen] = _deal(strata, np.bincount(test)[seen], count, self.seed)
        training = [rows[adapter[same[rows]] != fold] for fold in range(count)]
        if any(len(np.unique(target[train])) < 2 for train in training):
            raise DoubtError(
                "Without the rows that are also in the test data, too few are left to train on. "
                "Give test data with other rows, or add training rows."
            )
        # The other test rows are judged by a model of all training rows.
        return Folds(training + [rows] * bool((adapter[test] == count).any()), adapter[test])

    def _pairs(self, y: Array, copies: Array, has_classes: bool) -> list[tuple[Array, Array]]:
        """The positions that train, and those that are judged, for each fold."""
        from sklearn import model_selection as splitters

        rarest = np.unique(y, return_counts=True)[1].min()
        if self.scheme == "bootstrap":
            return self._bootstrap(y)
        if self.scheme == "split":
            stratified = has_classes and rarest > 1
            kind = splitters.StratifiedShuffleSplit if stratified else splitters.ShuffleSplit
            try:
                return list(kind(1, train_size=self.train, random_state=self.seed).split(y, y))
            except ValueError as error:
                raise DoubtError(
                    "There are too few rows for this split. Change the training share, or add rows."
                ) from error
        if copies.max() > 1:
            fold = _deal(y, copies, self.folds, self.seed)
            return [
                (np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(self.folds)
            ]
        # Test and Score does not stratify if a class has fewer rows than there are folds.
        stratified = has_classes and rarest >= self.folds
        kind = splitters.StratifiedKFold if stratified else splitters.KFold
        return list(kind(self.folds, shuffle=True, random_state=self.seed).split(y, y))

    def _check_training(self, folds: Folds, y: Array, class_name: Callable[[Any], str]) -> None:
        for rows in folds.training:
            if len(left := np.unique(y[rows])) < 2:
                lost = np.setdiff1d(y[~np.isnan(y)], left)[0]
                raise DoubtError(
                    f"The different rows of class '{class_name(lost)}' are too few for {self}: "
                    "a model would be trained on one class only. Add rows, or give test data."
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
        adapter = np.where(lots.any(axis=0), lots.argmax(axis=0), -1)
        return [(sample, np.flatnonzero(adapter == i)) for i, sample in enumerate(samples)]


def _deal(strata: Array, sizes: Array, count: int, seed: int) -> Array:
    """A fold for each set of copies: largest first, to the fold with the fewest of its class.

    scikit-learn's StratifiedGroupKFold does the like, but is too slow for large data.
    """
    shuffle = np.random.default_rng(seed).permutation(len(sizes))
    fold, in_all = np.empty(len(sizes), int), [0] * count
    for stratum in np.unique(strata):
        members, in_class = shuffle[strata[shuffle] == stratum], [0] * count
        for member in members[np.argsort(-sizes[members], kind="stable")]:
            *_, emptiest = min(zip(in_class, in_all, range(count), strict=True))
            fold[member] = emptiest
            in_class[emptiest] += int(sizes[member])
            in_all[emptiest] += int(sizes[member])
    return fold


def check_classes(count: int) -> None:
    if count < 2:
        raise DoubtError(
            f"The target variable has {'only one value' if count else 'no values'}. "
            "Training needs rows with two or more. Add rows, "
            "or choose another target in Select Columns."
        )
