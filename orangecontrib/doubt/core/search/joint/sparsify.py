"""Simplifies a joint flip before it is reported: only the features it needs, by round percents.

The joint search calls `sparsify` on every flip that it finds. A flip is a row of `percents`, an
array of (flips, features) signed percents, and `rows` has the row of the block for each flip.
A *lead* is by how much the best other class outscores the predicted one.

A flip changes the predicted class. To *put back* a feature is to return it to the row's own value.
A step's *box* holds all joint moves up to that step's size.
"""

import numpy as np

from ...model.engine import coarse
from ...util.arrays import Array
from .box import Box, PutBack

#: A percent stays as it is if this many attempts with more and more decimals fail to round it.
MAX_DECIMALS = 10
#: The offsets around a percent that are tried, in units of the last decimal.
_AROUND = np.arange(-9, 11)


def sparsify(box: Box, rows: Array, percents: Array, steps: Array, sizes: Array) -> Array:
    """Return flips of the same rows that move fewer features, by rounder percents.

    Each flip must lie in the box of its entry in `steps`, and stays in it. `sizes` has the size of
    each step in percent, from step 0 on. The corner of that box is preferred if it flips too.
    """
    percents = percents.copy()
    corners = np.sign(percents) * sizes[steps, None]
    inside = np.flatnonzero((corners != percents).any(axis=1))
    to_corner = inside[box.flips(rows[inside], corners[inside])]
    percents[to_corner] = corners[to_corner]
    percents = _pruned(box, rows, percents)
    rounded = _Rounding(box, rows, steps, sizes).of(percents)
    # A feature that was rounded outwards may have made another needless.
    changed = (rounded != percents).any(axis=1)
    percents[changed] = _pruned(box, rows[changed], rounded[changed])
    return percents + 0.0  # This turns -0.0 into 0.0.


def _pruned(box: Box, rows: Array, percents: Array) -> Array:
    """Return the flips with needless features set to 0, so that each one left is needed.

    Each pass ranks the features that could be put back alone, the least needed first, and finds by
    bisection how many of them can be put back together.
    """
    percents, active = percents.copy(), np.arange(len(rows))
    while len(active := active[np.count_nonzero(percents[active], axis=1) > 1]):
        put_back = box.putting_back(rows[active], percents[active])
        leads = _leads_without(box, put_back, percents[active] != 0)
        ranks = np.argsort(np.argsort(-leads, axis=1, kind="stable"), axis=1)
        n_needless = np.count_nonzero(leads > -np.inf, axis=1)
        # Putting back the first `safe` features keeps the flip, and `too_many` is the upper limit.
        safe, too_many = np.minimum(n_needless, 1), n_needless + 1
        while len(unsettled := np.flatnonzero(too_many - safe > 1)):
            count = (safe[unsettled] + too_many[unsettled]) // 2
            flips, _ = put_back(unsettled, ranks[unsettled] < count[:, None])
            safe[unsettled[flips]], too_many[unsettled[~flips]] = count[flips], count[~flips]
        percents[active] *= ranks >= safe[:, None]
        active = active[safe > 0]
    return percents


def _leads_without(box: Box, put_back: PutBack, moved: Array) -> Array:
    """Return the lead that remains when each feature alone is put back, as (flips, features).

    It is -inf where the flip is then lost, and where the mask `moved` says that nothing moved.
    """
    result = np.full(moved.shape, -np.inf, np.float32)
    indices, features = np.nonzero(moved)
    for batch in box.batches(len(indices)):
        flips, leads = put_back(indices[batch], features[batch, None] == np.arange(box.n_features))
        result[indices[batch], features[batch]] = np.where(flips, coarse(leads), -np.inf)
    return result


class _Rounding:
    """Rounds the percents of flips, one feature at a time, so that they still flip.

    Attempt 0 tries whole steps for a feature, and each later attempt allows one more decimal.
    """

    def __init__(self, box: Box, rows: Array, steps: Array, sizes: Array) -> None:
        self._box, self._rows, self._sizes = box, rows, sizes
        #: The size of the step before each flip's, and that of its own, in percent.
        self._inner, self._outer = sizes[steps - 1], sizes[steps]
        #: The decimals of attempt 1, which are enough to cut a step into ten parts or more.
        self._decimals = 1 - int(np.floor(np.log10(sizes[1])))

    def of(self, percents: Array) -> Array:
        """Return the rounded flips. A percent that cannot be rounded stays as it is."""
        percents = percents.copy()
        unrounded = (percents != 0) & (np.abs(percents) != self._outer[:, None])
        attempts = np.zeros(len(percents), int)  # They count for a flip's first unrounded feature.
        while len(active := np.flatnonzero(unrounded.any(axis=1))):
            for batch in self._box.batches(len(active), len(_AROUND)):
                indices = active[batch]
                feature, attempt = unrounded[indices].argmax(axis=1), attempts[indices]
                done = self._round(percents, indices, feature, attempt) | (attempt >= MAX_DECIMALS)
                unrounded[indices, feature] = ~done
                attempts[indices] = np.where(done, 0, attempt + 1)
        return percents

    def _options(self, outer: Array, sizes: Array, attempt: Array) -> Array:
        """Return the unsigned percents to try in place of `sizes`, as (flips, options); 0 for none.

        At attempt 0 they are the flip's own step `outer`, then the steps above and below the size.
        Later they are the decimals around it. None exceeds `outer`.
        """
        scale = 10.0 ** (self._decimals + attempt[:, None] - 1)
        decimals = (np.floor(sizes[:, None] * scale) + _AROUND) / scale
        above = np.searchsorted(self._sizes, sizes)
        steps = np.zeros(decimals.shape)
        steps[:, :3] = np.column_stack((outer, self._sizes[above], self._sizes[above - 1]))
        options = np.where(attempt[:, None] == 0, steps, decimals)
        return np.where((options > 0) & (options <= outer[:, None]), options, 0)

    def _round(self, percents: Array, indices: Array, feature: Array, attempt: Array) -> Array:
        """Try to round one feature of each flip, in place, and return a mask of the successes.

        `indices` are rows of `percents`. `feature` and `attempt` have an entry for each of them.
        """
        order, current = np.arange(len(indices)), percents[indices, feature]
        options = self._options(self._outer[indices], np.abs(current), attempt)
        # If only this feature reaches beyond the step before, it must go on doing so.
        inner = self._inner[indices, None]
        beyond = np.abs(percents[indices]) > inner
        is_only_one = beyond[order, feature] & (beyond.sum(axis=1) == 1)
        options[is_only_one[:, None] & (options <= inner)] = 0

        flip, option = np.nonzero(options)
        options *= np.sign(current)[:, None]
        trials = percents[indices[flip]]
        trials[np.arange(len(flip)), feature[flip]] = options[flip, option]
        flips = np.zeros(options.shape, bool)
        flips[flip, option] = self._box.flips(self._rows[indices[flip]], trials)
        # Take the first step that flips, but the middle one of the decimals, which is well inside.
        wanted = np.where(attempt == 0, 1, (flips.sum(axis=1) + 1) // 2)
        chosen = (flips.cumsum(axis=1) >= wanted[:, None]).argmax(axis=1)
        rounded = flips[order, chosen]
        percents[indices, feature] = np.where(rounded, options[order, chosen], current)
        return rounded
