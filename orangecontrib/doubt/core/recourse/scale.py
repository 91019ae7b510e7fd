"""What is read from a column of numbers: the unit of its cost, and how its values are written."""

import numpy as np

from ..aliases import Array
from ..explain.decimals import MOST_DECIMALS, decimals_of


def cost_scale(values: Array) -> float:
    """Return the change that costs 1: the standard deviation of the winsorised values.

    They are clipped to their 1st and 99th percentiles, so that a few outliers do not make every
    ordinary change free. If that leaves a constant, they are taken as they are.
    """
    low, high = np.percentile(values, (1, 99))
    return float((np.clip(values, low, high) if low < high else values).std())


def narrowest_decile(values: Array) -> float:
    """Return the least distance between two neighbouring deciles of the distinct values."""
    widths = np.diff(np.percentile(np.unique(values), range(0, 101, 10)))
    return float(widths[widths > 0].min())


def as_written(values: Array) -> Array:
    """Return the values without the noise of single precision: 3.2 for 3.200000047683716.

    A fraction that single precision holds exactly has almost surely passed through it, whatever
    its type is now. It becomes the shortest decimal that single precision reads as the same.
    """
    written = np.array(values, float)
    with np.errstate(over="ignore"):
        is_single = (written.astype(np.float32) == written) & (written != np.rint(written))
    distinct, which = np.unique(written[is_single], return_inverse=True)
    written[is_single] = distinct.astype(np.float32).astype(str).astype(float)[which]
    return written


def written_decimals(values: Array) -> float:
    """Return the most decimals that any of the values is written with; infinite if very many."""
    most = decimals_of(as_written(np.unique(values))).max()
    return float(most) if most < MOST_DECIMALS else np.inf
