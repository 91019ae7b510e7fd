"""Backward elimination of features by the Rand index, which is step 1 of Trzęsiok's example.

Each round removes the feature without which a refitted model's predictions agree best with those
that use all features. Orange's adapter calls it for the Rand Elimination widget.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from ..util.arrays import Array
from ..util.errors import DoubtError
from ..util.parallel import dispatch
from ..util.progress import Progress, Tick, portion

#: Fits a model on the features at the given positions, and returns its predictions.
Predict = Callable[[Sequence[int]], Array]


class Removal(NamedTuple):
    """One round of the elimination."""

    #: The position of the removed feature among all features.
    feature: int
    #: The Rand index between the predictions after the removal and those with all features.
    agreement: float


def _agreement(predict: Predict, with_all: Array, features: list[int], tick: Tick) -> float:
    """Return the Rand index between the predictions from `features` and those from all features.

    `with_all` holds the latter, and `tick` may raise to cancel.
    """
    from sklearn.metrics import rand_score

    tick()
    return float(rand_score(with_all, predict(features)))


def check_stop(keep: int, agreement: float) -> None:
    """Refuse stopping rules that make no sense: the features to keep, and the lowest agreement."""
    if keep < 1 or not 0 <= agreement <= 1:
        raise DoubtError("Keep at least one feature, and give the agreement between 0 and 1.")


def eliminate(
    predict: Predict,
    n_features: int,
    keep: int,
    agreement: float,
    done: Sequence[Removal],
    progress: Progress | None,
) -> Iterator[Removal]:
    """Yield the removals that follow those already `done`, one for each round.

    It stops when `keep` features remain, or after yielding a removal below `agreement`.
    """
    check_stop(keep, agreement)
    remaining = sorted(set(range(n_features)) - {removal.feature for removal in done})
    if len(remaining) <= keep or any(removal.agreement < agreement for removal in done):
        return
    score = partial(_agreement, predict, predict(range(n_features)))
    n_fits, n_fitted = sum(range(keep + 1, len(remaining) + 1)), 0
    for count in range(len(remaining), keep, -1):
        subsets = (remaining[:index] + remaining[index + 1 :] for index in range(count))
        share = portion(progress, n_fitted / count, n_fits / count)
        scores = dispatch(score, subsets, count, share)
        n_fitted += count
        yield Removal(remaining.pop(scores.index(max(scores))), max(scores))
        if max(scores) < agreement:
            return


def accepted(path: Sequence[Removal], count: int, keep: int, agreement: float) -> list[Removal]:
    """Return the first removals that leave `keep` of the `count` features and reach `agreement`."""
    allowed = path[: max(count - keep, 0)]
    return list(takewhile(lambda removal: removal.agreement >= agreement, allowed))
