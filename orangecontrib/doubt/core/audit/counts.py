"""Counts of marked and unmarked rows, and what they are worth as evidence if rows have weights.

All of an audit's rates and tests rest on these. A row is *marked* if it has the outcome in hand,
such as doubt or an error. Weights are taken for sampling weights: they say how much of a population
each row stands for, and their scale means nothing. Intervals and tests use effective sample sizes
(Kish, 1965), since a heavy row is still only one observation.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..util.arrays import Array

#: A difference of two sums that is smaller than this share of them is only a rounding error.
_ROUNDING = 1e-12


def _ratio(above: Array, below: Array) -> Array:
    """Divide, and give 0 where the divisor is 0."""
    return above / np.where(below > 0, below, np.inf)


@dataclass(frozen=True, eq=False)
class Counts:
    """The counts of one set of rows, or of an array of sets. Such arrays broadcast."""

    #: The shape is (..., powers, 2), and the last axis is for the unmarked and the marked rows. The
    #: powers are their number and, with weights, the sum of the weights and that of their squares.
    sums: Array

    def __getitem__(self, index: Any) -> "Counts":
        return Counts(self.sums[index])

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.sums + other.sums)

    def __sub__(self, other: "Counts") -> "Counts":
        """Return the counts without those of a subset. What rounding leaves over becomes 0."""
        difference = self.sums - other.sums
        return Counts(np.where(difference > _ROUNDING * self.sums, difference, 0))

    @property
    def is_weighted(self) -> bool:
        """Whether the sums include those of the weights, and not only the numbers of rows."""
        return bool(self.sums.shape[-2] > 1)

    @property
    def rows(self) -> Array:
        """The (..., 2) numbers of unmarked rows and of marked ones."""
        return self.sums[..., 0, :]

    @property
    def size(self) -> Array:
        """The number of rows in each set."""
        return self.rows[..., 0] + self.rows[..., 1]

    @property
    def weights(self) -> Array:
        """The (..., 2) total weights of the unmarked rows and of the marked ones."""
        return self.sums[..., 1, :] if self.is_weighted else self.rows

    def _unit_weights(self) -> Array:
        """Return the (..., 2) weight of one effective row, among the unmarked and the marked rows.

        By Kish's formula, that is Σw² / Σw. It is 0 where there is no weight.
        """
        # The bounds hold in theory. They are enforced because differences of sums lose digits.
        mean = _ratio(self.weights, self.rows)
        return np.clip(_ratio(self.sums[..., -1, :], self.weights), mean, self.weights)

    def effective_size(self) -> float:
        """Return how many unweighted rows would estimate the marked share of one set as precisely.

        This is Kish's size or, if it is smaller, the size that matches the linearised variance of
        the share (Korn and Graubard, 1998). Kish's alone is too large if the rarer outcome has the
        heavier rows.
        """
        if not self.is_weighted:
            return float(self.size)
        squares, total = self.weights * self._unit_weights(), self.weights.sum()
        size, shares = total**2 / squares.sum(), self.weights / total
        if variance := squares @ shares[::-1] ** 2 / total**2:
            size = min(size, shares.prod() / variance)
        return float(size)

    def table(self, among: "Counts") -> tuple[Array, Array]:
        """Return the 2×2 table that compares these rows with the others `among` which they are.

        Each of its two lines is (..., 2), as in `rows`. With weights, the weighted table's columns
        and lines are scaled so that no cell exceeds its effective number of rows. Scaling keeps the
        weighted odds ratio. If weights depend on the outcome alone, it gives the plain counts.
        """
        rest = among - self
        if not self.is_weighted:
            return self.rows, rest.rows
        units = among._unit_weights()

        def scaled(line: Counts) -> Array:
            """Return one line of the table, in effective rows."""
            excess = _ratio(line._unit_weights(), units).max(axis=-1, keepdims=True)
            return _ratio(line.weights, units * excess)

        return scaled(self), scaled(rest)


@dataclass(frozen=True, eq=False)
class MarkedRows:
    """Rows of which some are marked, for example as doubtful."""

    #: Whether each row is marked.
    marked: Array
    #: The weight of each row, or None if all rows count alike.
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.marked)

    def __getitem__(self, rows: Any) -> "MarkedRows":
        return MarkedRows(self.marked[rows], None if self.weights is None else self.weights[rows])

    def counts(self) -> Counts:
        """Return the counts of all the rows, as one set."""
        return self._count_cells(self.marked, 1)[0]

    def counts_by(self, codes: Array, n_codes: int) -> Counts:
        """Return an array of `n_codes` counts: those of the rows that have each code."""
        return self._count_cells(2 * codes + self.marked, n_codes)

    def cross_tables(
        self, codes: Array, n_codes: int, others: Iterable[tuple[Array, int]]
    ) -> Iterator[Counts]:
        """Yield the (n_others, n_codes) contingency table of each of `others` with `codes`.

        Each of `others` is a code for every row, with the number of those codes.
        """
        cells = 2 * codes + self.marked
        for other_codes, n_others in others:
            sums = self._count_cells(other_codes * (2 * n_codes) + cells, n_others * n_codes).sums
            yield Counts(sums.reshape(n_others, n_codes, -1, 2))

    def _count_cells(self, cells: Array, n_codes: int) -> Counts:
        """Return the counts by code, given each row's cell: twice its code, plus 1 if marked."""
        powers = [None] if self.weights is None else [None, self.weights, self.weights**2]
        sums = [np.bincount(cells, power, 2 * n_codes).reshape(n_codes, 2) for power in powers]
        return Counts(np.stack(sums, axis=1).astype(float))
