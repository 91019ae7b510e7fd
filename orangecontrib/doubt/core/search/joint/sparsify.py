"""Makes a flip fit to be told: only the features that it needs, by round percents."""

import numpy as np

from ...model.engine import coarse
from ...util.arrays import Array
from .box import Box, PutBack

#: Decimals beyond the step's own, after which a percent stays as it is.
MAX_DECIMALS = 10
#: The multiples of a decimal that are tried around a percent.
_AROUND = np.arange(-9, 11)


def sparsify(box: Box, rows: Array, percents: Array, steps: Array, sizes: Array) -> Array:
    """Each row's flip must lie in the box of its step. `sizes` has each step's, from step 0."""
    percents, outer = percents.copy(), sizes[steps]
    corners = np.sign(percents) * outer[:, None]
    inner = np.flatnonzero((corners != percents).any(axis=1))
    better = inner[box.flips(rows[inner], corners[inner])]
    percents[better] = corners[better]
    percents = _pruned(box, rows, percents)
    rounded = _Rounding(box, rows, steps, sizes).of(percents)
    # A feature that went further may have made another needless.
    changed = (rounded != percents).any(axis=1)
    percents[changed] = _pruned(box, rows[changed], rounded[changed])
    return percents + 0.0


def _pruned(box: Box, rows: Array, percents: Array) -> Array:
    """Put features back, the weakest first, until putting back any other undoes the flip."""
    percents, left = percents.copy(), np.arange(len(rows))
    while len(left := left[np.count_nonzero(percents[left], axis=1) > 1]):
        put_back = box.putting_back(rows[left], percents[left])
        spare = _leads_without(box, put_back, percents[left] != 0)
        ranks = np.argsort(np.argsort(-spare, axis=1, kind="stable"), axis=1)
        n_spare = np.count_nonzero(spare > -np.inf, axis=1)
        can, cannot = np.minimum(n_spare, 1), n_spare + 1
        while len(at := np.flatnonzero(cannot - can > 1)):
            count = (can[at] + cannot[at]) // 2
            flips, _ = put_back(at, ranks[at] < count[:, None])
            can[at[flips]], cannot[at[~flips]] = count[flips], count[~flips]
        percents[left] *= ranks >= can[:, None]
        left = left[can > 0]
    return percents


def _leads_without(box: Box, put_back: PutBack, moved: Array) -> Array:
    """(moves, features) the lead that is left without each feature; −inf if that is no flip."""
    spare = np.full(moved.shape, -np.inf, np.float32)
    moves, features = np.nonzero(moved)
    for part in box.batches(len(moves)):
        flips, leads = put_back(moves[part], features[part, None] == np.arange(box.n_features))
        spare[moves[part], features[part]] = np.where(flips, coarse(leads), -np.inf)
    return spare


class _Rounding:
    """Takes one feature of each row at a time to a step or, failing that, to few decimals."""

    def __init__(self, box: Box, rows: Array, steps: Array, sizes: Array) -> None:
        self._box, self._rows, self._sizes = box, rows, sizes
        self._inner, self._outer = sizes[steps - 1], sizes[steps]
        #: The decimals of a unit that cuts a step in ten or more.
        self._decimals = 1 - int(np.floor(np.log10(sizes[1])))

    def of(self, percents: Array) -> Array:
        percents = percents.copy()
        rough = (percents != 0) & (np.abs(percents) != self._outer[:, None])
        # How many ways to round the row's first rough feature have failed.
        failed = np.zeros(len(percents), int)
        while len(left := np.flatnonzero(rough.any(axis=1))):
            for part in self._box.batches(len(left), len(_AROUND)):
                at = left[part]
                feature = rough[at].argmax(axis=1)
                is_done = self._round(percents, at, feature, failed[at])
                is_done |= failed[at] >= MAX_DECIMALS
                rough[at, feature], failed[at] = ~is_done, np.where(is_done, 0, failed[at] + 1)
        return percents

    def _options(self, at: Array, sizes: Array, failed: Array) -> Array:
        """(rows, options) sizes to try in place of these; 0 for none."""
        scale = 10.0 ** (self._decimals + failed[:, None] - 1)
        options = (np.floor(sizes[:, None] * scale) + _AROUND) / scale
        above = np.searchsorted(self._sizes, sizes)
        steps = np.zeros(options.shape)
        steps[:, :3] = np.column_stack(
            (self._outer[at], self._sizes[above], self._sizes[above - 1])
        )
        options = np.where(failed[:, None] == 0, steps, options)
        return np.where((options > 0) & (options <= self._outer[at, None]), options, 0)

    def _round(self, percents: Array, at: Array, feature: Array, failed: Array) -> Array:
        """Change these percents in place where an option flips, and say where."""
        each, now, others = np.arange(len(at)), percents[at, feature], np.abs(percents[at])
        options = self._options(at, np.abs(now), failed)
        others[each, feature] = 0
        # The one feature that holds a flip in its step must go on doing so.
        holds = (others.max(axis=1) <= self._inner[at]) & (np.abs(now) > self._inner[at])
        options[holds[:, None] & (options <= self._inner[at, None])] = 0
        row, option = np.nonzero(options)
        trials = percents[at[row]]
        trials[np.arange(len(row)), feature[row]] = np.sign(now[row]) * options[row, option]
        flips = np.zeros(options.shape, bool)
        flips[row, option] = self._box.flips(self._rows[at[row]], trials)
        # The first of the steps, but the middle one of the decimals, which is well inside.
        wanted = np.where(failed == 0, 1, (flips.sum(axis=1) + 1) // 2)
        chosen = (flips.cumsum(axis=1) >= wanted[:, None]).argmax(axis=1)
        found = flips[each, chosen]
        percents[at, feature] = np.where(found, np.sign(now) * options[each, chosen], now)
        return found
