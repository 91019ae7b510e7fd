"""Cut-offs turn a predicted number into a class: the band that it falls in.

This is how a regression model gets decisions that can flip. Band 0 lies below the first cut-off,
and a number that equals a cut-off belongs to the band above it. A classifier has no cut-offs.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..util.arrays import Array
from ..util.errors import DoubtError
from ..util.numbers import roundings
from ..util.words import exact, rounded

Cutoffs = tuple[float, ...]
MAX_CUTOFFS = 100
#: A default cut-off may be this far from the median, as a share of the rows.
NEAR_THE_MEDIAN = 0.1


def as_cutoffs(given: Any) -> Cutoffs:
    """Return the user's cut-offs, given as None, a number or several, as a checked tuple."""
    if given is None:
        return ()
    cutoffs = list(given) if isinstance(given, Iterable) else [given]
    if not cutoffs or not all(isinstance(c, Real) and math.isfinite(c) for c in cutoffs):
        raise DoubtError(f"The cutoffs must be one or more finite numbers, not {given!r}.")
    if len(cutoffs) > MAX_CUTOFFS:
        raise DoubtError(f"There can be at most {MAX_CUTOFFS} cutoffs, not {len(cutoffs)}.")
    if (np.diff(np.array(cutoffs, float)) <= 0).any():
        raise DoubtError(f"Give the cutoffs in rising order, each once, not as {given!r}.")
    return tuple(map(float, cutoffs))


def check_kind(is_regression: bool, cutoffs: Cutoffs) -> None:
    """Raise a DoubtError if a regression model has no cut-offs, or a classifier has some."""
    if is_regression and not cutoffs:
        raise DoubtError(
            "The model is a regressor: it predicts a number, so it needs cut-offs, which "
            "classifiers cannot share. Analyse it apart from those.\n"
            "In Python, say where a decision would change, as in cutoffs=[20]."
        )
    if cutoffs and not is_regression:
        raise DoubtError(
            "The model is a classifier, and cutoffs are for predicted numbers. "
            "Analyse it apart from regression models."
        )


def band_names(cutoffs: Sequence[float]) -> list[str]:
    """Return the name of each band, as in "under 10", "10 to under 20" and "20 or more"."""
    edges = [exact(cutoff) for cutoff in cutoffs]
    between = (f"{low} to under {high}" for low, high in itertools.pairwise(edges))
    return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]


def number_in_band(number: float, cutoffs: Cutoffs) -> str:
    """Return the number as short text that stays in its band: 19.9996 must not read as 20."""
    band = np.digitize(number, cutoffs)
    texts = (rounded(number, digits) for digits in range(4, 17))
    in_band = (text for text in texts if np.digitize(float(text), cutoffs) == band)
    return next(in_band, exact(number))


def round_cutoff(values: Array) -> float:
    """Return a default cut-off: the roundest number near the median, with values on both sides."""
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0
    lowest = values.min()
    if np.median(values) == lowest < values.max():  # such as claims, most of which are zero
        values = values[values > lowest]
    median = float(np.median(values))
    low, high = np.quantile(values, (0.5 - NEAR_THE_MEDIAN, 0.5 + NEAR_THE_MEDIAN))
    return next((c for c in roundings(median) if low <= c <= high and c > lowest), median)
