"""Validation: which rows train each fold's model, and which model judges each row.

The adapters call `Validation.divide` before they fit. No row is judged by a model that saw it or a
copy of it, so rows are divided in *groups*: a row with its copies, as `copies.same_rows` numbers
them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..util.arrays import Array
from ..util.errors import DoubtError
from ..util.saving import PUBLIC_MODULE
from ..util.words import counted

SCHEMES = ("cross-validation", "split", "bootstrap")


class Folds(NamedTuple):
    """A division of the rows for validation."""

    #: The rows that each fold's model is fitted on. A bootstrap sample repeats some.
    training: list[Array]
    #: The fold that judges each row, or -1 for none. It is None if one model judges them all.
    fold_of_row: Array | None


@dataclass(frozen=True)
class Validation:
    """How to validate a learner: by "cross-validation", a "split" or the "bootstrap".

    `folds` counts the folds or the bootstrap samples, and `train` is a split's training share.
    The default seed gives the folds of Orange's Test and Score.
    """

    __module__ = PUBLIC_MODULE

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

    def divide(self, target: Array, group: Array, class_name: Callable[[Any], str] | None) -> Folds:
        """Return the folds of the rows, stratified by class. Refuse data too small for them.

        Rows with one number in `group` are copies, and stay together. Rows whose target is NaN
        train nothing, and are dealt out among the folds. `class_name` names a class for an error
        message, and is None for a numeric target.
        """
        rows = np.flatnonzero(~np.isnan(target))
        if class_name:
            check_classes(len(np.unique(target[rows])))
        # `labelled` has the groups with a known target. `first` indexes `rows`, once for each such
        # group. `group_index`, and at first `training` too, index `labelled`.
        labelled, first, group_index, sizes = np.unique(
            group[rows], return_index=True, return_inverse=True, return_counts=True
        )
        if len(labelled) < (self.folds if self.scheme == "cross-validation" else 2):
            raise DoubtError(
                f"The target is known in {counted(len(labelled), 'different row')}, "
                f"too few for {self}. Add rows, or give test data."
            )
        strata = target[rows[first]] if class_name else np.zeros(len(labelled))
        fold_of_group = np.full(group.max() + 1, -1)
        training, fold_of_group[labelled] = self._split(strata, sizes, class_name is not None)
        unlabelled = np.setdiff1d(group, labelled)
        fold_of_group[unlabelled] = np.arange(len(unlabelled)) % len(training)
        if (fold_of_group < 0).all():
            raise DoubtError(f"There are too few rows for {self}: none is left out. Add rows.")

        if len(labelled) < len(rows):  # Each copy trains as often as its group was drawn.
            draws = (np.bincount(train, minlength=len(labelled)) for train in training)
            training = [np.repeat(rows, times[group_index]) for times in draws]
        else:
            training = [rows[train] for train in training]
        for train in training:
            if class_name and len(np.unique(target[train])) < 2:
                lost = np.setdiff1d(target[rows], target[train])[0]
                raise DoubtError(
                    f"The different rows of class '{class_name(lost)}' are too few for {self}: "
                    "a model would be trained on one class only. Add rows, or give test data."
                )
        return Folds(training, fold_of_group[group])

    def divide_with_test(self, target: Array, group: Array, has_classes: bool) -> Folds:
        """Return the training rows of each fold, and the fold of each row of separate test data.

        `group` numbers the copies among the training rows, which `target` has, followed by the
        test rows. Test rows that are also training rows are cross-validated, whatever the scheme.
        """
        rows, test = np.flatnonzero(~np.isnan(target)), group[len(target) :]
        seen, first, _ = np.intersect1d(group[rows], test, return_indices=True)
        if not len(seen):
            return Folds([rows], None)
        # The groups in both sets are dealt into `count` folds. All other groups get fold `count`.
        count = min(self.folds, len(seen))
        strata = target[rows[first]] if has_classes else np.zeros(len(seen))
        fold_of_group = np.full(group.max() + 1, count)
        fold_of_group[seen] = _deal(strata, np.bincount(test)[seen], count, self.seed)
        training = [rows[fold_of_group[group[rows]] != fold] for fold in range(count)]
        if any(len(np.unique(target[train])) < 2 for train in training):
            raise DoubtError(
                "Without the rows that are also in the test data, too few are left to train on. "
                "Give test data with other rows, or add training rows."
            )
        if count in fold_of_group[test]:  # The other test rows get a model of all training rows.
            training.append(rows)
        return Folds(training, fold_of_group[test])

    def _split(self, y: Array, sizes: Array, has_classes: bool) -> tuple[list[Array], Array]:
        """Return the groups that train each fold's model, and the fold that judges each, or -1.

        `y` has each group's class, and `sizes` its number of rows.
        """
        from sklearn import model_selection as splitters

        if self.scheme == "bootstrap":
            return self._bootstrap(y)
        fold = np.full(len(y), -1)
        rarest = np.unique(y, return_counts=True)[1].min()
        if self.scheme == "split":
            stratified = has_classes and rarest > 1
            kind = splitters.StratifiedShuffleSplit if stratified else splitters.ShuffleSplit
            try:
                [(train, test)] = kind(1, train_size=self.train, random_state=self.seed).split(y, y)
            except ValueError as error:
                raise DoubtError(
                    "There are too few rows for this split. Change the training share, or add rows."
                ) from error
            fold[test] = 0
            return [train], fold
        if sizes.max() > 1:
            fold = _deal(y, sizes, self.folds, self.seed)
        else:
            # Test and Score does not stratify if a class has fewer rows than there are folds.
            stratified = has_classes and rarest >= self.folds
            kind = splitters.StratifiedKFold if stratified else splitters.KFold
            pairs = kind(self.folds, shuffle=True, random_state=self.seed).split(y, y)
            for index, (_, test) in enumerate(pairs):
                fold[test] = index
        return [np.flatnonzero(fold != index) for index in range(self.folds)], fold

    def _bootstrap(self, y: Array) -> tuple[list[Array], Array]:
        """Return bootstrap samples, stratified by `y`, and the sample whose model judges each row.

        A row has one verdict, so one of the samples that left it out is picked at random. It gets
        -1 if it is in them all.
        """
        random = np.random.default_rng(self.seed)
        strata = [np.flatnonzero(y == label) for label in np.unique(y)]
        samples = [
            np.sort(np.concatenate([random.choice(rows, len(rows)) for rows in strata]))
            for _ in range(self.folds)
        ]
        priorities = 1 + random.random((self.folds, len(y)))
        for priority, sample in zip(priorities, samples, strict=True):
            priority[sample] = 0
        return samples, np.where(priorities.any(axis=0), priorities.argmax(axis=0), -1)


def _deal(strata: Array, sizes: Array, n_folds: int, seed: int) -> Array:
    """Return a fold for each group of copies, given its class in `strata` and its number of rows.

    The largest groups go first, each to the fold that has the fewest rows of its class so far.
    scikit-learn's StratifiedGroupKFold does the like, but is too slow for large data.
    """
    shuffle = np.random.default_rng(seed).permutation(len(sizes))
    fold, n_rows = np.empty(len(sizes), int), [0] * n_folds
    for stratum in np.unique(strata):
        groups, n_in_class = shuffle[strata[shuffle] == stratum], [0] * n_folds
        for group in groups[np.argsort(-sizes[groups], kind="stable")]:
            *_, emptiest = min(zip(n_in_class, n_rows, range(n_folds), strict=True))
            fold[group] = emptiest
            n_in_class[emptiest] += int(sizes[group])
            n_rows[emptiest] += int(sizes[group])
    return fold


def check_classes(count: int) -> None:
    """Refuse to train on a target that has fewer than two classes."""
    if count < 2:
        raise DoubtError(
            f"The target variable has {'only one value' if count else 'no values'}. "
            "Training needs rows with two or more. Add rows, "
            "or choose another target in Select Columns."
        )
