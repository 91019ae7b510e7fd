"""What engines share: recognising estimators, and turning score bounds into classes."""

import itertools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.search.engine import UNSURE, Engine, Paths, Sweep

#: A generous bound on float64 rounding in a sum, relative to the size of its terms.
ROUNDING = 1e-12
#: Training rows or support vectors with more numbers than this are not made dense.
MAX_DENSE = 50_000_000
#: Numbers per pass of an inner loop: few enough to stay in the processor's cache.
PASS_CELLS = 50_000


def is_exactly(estimator: Any, module: str, *names: str) -> bool:
    """Subclasses do not count, and a module that was never imported stays so."""
    loaded = sys.modules.get(module)
    return any(type(estimator) is getattr(loaded, name, None) for name in names)


def may_compile(kernels: str, large: bool) -> bool:
    """A small job uses a module of compiled kernels only when it is loaded already."""
    return large or f"{__package__}.compiled.{kernels}" in sys.modules


def logit(probability: float) -> float:
    if not 0 < probability < 1:
        return math.copysign(math.inf, probability - 0.5)
    return math.log(probability / (1 - probability))


def highest(lower: Array, upper: Array) -> Array:
    """The class, along the first axis, that is sure to have the highest score."""
    top = lower.max(axis=0)
    contenders = np.zeros(top.shape, np.int16)
    winner = np.zeros(top.shape, np.int16)
    for index, bound in enumerate(upper):
        contends = ~(bound < top)  # so that NaN contends
        contenders += contends
        winner += contends * np.int16(index)
    return np.where(contenders == 1, winner, np.int16(UNSURE))


def most_votes(lower: Array, upper: Array, n_classes: int) -> Array:
    """libsvm's vote: a positive score favours the first of a pair, and so does a draw."""
    fewest = np.zeros((n_classes, *lower.shape[1:]), np.float32)
    most = fewest + (n_classes - 1)
    for pair, (first, second) in enumerate(itertools.combinations(range(n_classes), 2)):
        for winner, loser, won in (
            (first, second, lower[pair] > 0),
            (second, first, upper[pair] < 0),
        ):
            fewest[winner] += won
            most[loser] -= won
    for index in range(n_classes):
        fewest[index] -= index / n_classes
        most[index] -= index / n_classes
    return highest(fewest, most)


class ScoreEngine(Engine):
    """An engine that bounds the model's scores: one for two classes, else one each."""

    #: With one score: the first class lies below this band, the second above.
    band = (0.0, 0.0)
    #: The number of classes, if the scores are of their pairs.
    voters = 0
    #: How far the model's own probabilities may stray from `score_at`.
    slack = 1e-9

    def score_at(self, probability: float) -> float | None:
        """The one score that gives this probability of the second class, if it is known."""
        return None

    def set_threshold(self, probability: float) -> bool:
        low, high = self.score_at(probability - self.slack), self.score_at(probability + self.slack)
        if low is None or high is None:
            return False
        self.band = (low, high)
        return True

    def decide(self, lower: Array, upper: Array) -> Array:
        """The class for (scores, ...) bounds, or UNSURE."""
        if self.voters > 2:
            return most_votes(lower, upper, self.voters)
        if len(lower) > 1:
            return highest(lower, upper)
        first, second = upper[0] < self.band[0], lower[0] > self.band[1]
        return first + second * np.int8(2) - np.int8(1)

    def decide_near(self, scores: Array, error: Array | float) -> Array:
        # Reductions over the first axis are slow unless it is the outermost in memory.
        return self.decide(np.subtract(scores, error, order="C"), np.add(scores, error, order="C"))


def unsettled(base: Array, classes: Array) -> Array:
    """Where `classes`, whose last axis is the rows, may differ from `base`."""
    return (classes != base) | (base == UNSURE)


def settle(sweep: Sweep, exact: Callable[[int, Array], Array], batch: int) -> Sweep:
    """Fill in unsure steps with `exact(step, runs)`, up to each run's first flip."""
    base = sweep.base[sweep.runs.row]
    flipped = np.zeros(len(base), bool)
    for step, classes in enumerate(sweep.classes):
        pending = np.flatnonzero((classes == UNSURE) & ~flipped)
        for first in range(0, len(pending), batch):
            classes[pending[first : first + batch]] = exact(step, pending[first : first + batch])
        flipped |= (classes != base) & (classes != UNSURE) & (base != UNSURE)
    return sweep


def compiled_sweep(kernel: Callable[..., None], shape: tuple[int, ...], *arguments: Any) -> Sweep:
    """Run a kernel over a (features, 2, steps, rows) grid, giving it the arrays to fill."""
    features, sides, steps, rows = shape
    base, risky = np.empty(rows, np.int16), np.zeros((features, sides, rows), bool)
    classes = np.empty((*risky.shape, steps), np.int16)
    kernel(*arguments, base, risky, classes)
    runs = Paths.where(risky)
    return Sweep(base, runs, classes[runs].T)


def sweep_of(base: Array, classes: Array) -> Sweep:
    """The sweep for the (features, 2, steps, rows) classes of a whole grid."""
    runs = Paths.where(unsettled(base, classes).max(axis=2))
    return Sweep(base, runs, classes[runs.feature, runs.side, :, runs.row].T)
