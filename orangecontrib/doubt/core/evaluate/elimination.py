"""Backward elimination by the Rand index: step 1 of the paper's example."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..util.arrays import Array
from ..util.errors import DoubtError
from ..util.parallel import dispatch
from ..util.progress import Progress, Tick, portion

#: Fits on the features at these positions, and returns its predictions.
Predict = Callable[[Sequence[int]], Array]


class Removal(NamedTuple):
    feature: int
    #: The Rand index between the predictions after it and those with all features.
    agreement: float


def _agreement(predict: Predict, full: Array, features: list[int], tick: Tick) -> float:
    from sklearn.metrics import rand_score

    tick()
    return float(rand_score(full, predict(features)))


def check_stop(keep: int, agreement: float) -> None:
    if keep < 1 or not 0 <= agreement <= 1:
        raise DoubtError("Keep at least one feature, and give the agreement between 0 and 1.")


def eliminate(
    predict: Predict,
    count: int,
    keep: int,
    agreement: float,
    done: Sequence[Removal] = (),
    progress: Progress | None = None,
) -> Iterator[Removal]:
    """Go on from `done`, to `keep` features or the first removal below `agreement`."""
    check_stop(keep, agreement)
    left = sorted(set(range(count)) - {removal.feature for removal in done})
    if len(left) <= keep or any(removal.agreement < agreement for removal in done):
        return
    work = partial(_agreement, predict, predict(range(count)))
    fits, fitted = sum(range(keep + 1, len(left) + 1)), 0
    while len(left) > keep:
        trials = ([other for other in left if other != feature] for feature in left)
        share = portion(progress, fitted / len(left), fits / len(left))
        scores = dispatch(work, trials, len(left), share)
        fitted += len(left)
        yield Removal(left.pop(scores.index(max(scores))), max(scores))
        if max(scores) < agreement:
            return


def accepted(path: Sequence[Removal], count: int, keep: int, agreement: float) -> list[Removal]:
    """The start of `path` that stays within both stopping rules."""
    below = next((i for i, step in enumerate(path) if step.agreement < agreement), len(path))
    return list(path[: min(below, max(count - keep, 0))])
