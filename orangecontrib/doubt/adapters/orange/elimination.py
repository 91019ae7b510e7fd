"""Rand elimination as an Orange preprocessor, for Python and for the Rand Elimination widget.

It is a backward elimination of features, which core/evaluate/elimination.py carries out. A removal
is scored by the Rand index between the predictions after it and those with all features. A `path`
is a list of removals, in the order in which they were made.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from Orange.base import Learner, SklLearner
from Orange.data import Domain, Table
from Orange.preprocess import Preprocess

from ...core.evaluate.elimination import Removal, accepted, check_stop, eliminate
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.progress import Progress
from ...core.util.saving import PUBLIC_MODULE
from .learners import FIT_PROGRESS, check_training, seeded
from .tables import frame_table
from .targets import labelled


def _select(data: Table, features: Sequence[int]) -> Table:
    """Return the data with only the features at these indices, and its target and metas."""
    domain = data.domain
    kept = [domain.attributes[index] for index in features]
    return data.transform(Domain(kept, domain.class_vars, domain.metas))


def _predict(learner: Learner, data: Table, features: Sequence[int]) -> Array:
    """Fit the learner on the features at these indices, and return its labels for the same rows."""
    selected = _select(data, features)
    return learner(selected)(selected)


class RandElimination(Preprocess):
    """Drops, one by one, the feature that the learner's predictions miss least.

    It stops at `keep` features, or before the Rand index would fall below `agreement`.
    """

    __module__ = PUBLIC_MODULE

    def __init__(self, learner: Learner, keep: int = 1, agreement: float = 0.0) -> None:
        check_stop(keep, agreement)
        self.learner, self.keep, self.agreement = learner, keep, agreement

    def removals(
        self, data: Table, done: Sequence[Removal] = (), progress: Progress | None = None
    ) -> Iterator[Removal]:
        """Return an iterator over the removals that follow those already `done`.

        The last may fall below `agreement`; `accepted` leaves that one out.
        """
        check_training(data)
        if data.domain.has_continuous_class:
            raise DoubtError(
                f"The target '{data.domain.class_var.name}' is numeric, and the Rand index "
                "compares classes. Bin it with Discretize."
            )
        if not data.domain.attributes:
            raise DoubtError("The data has no features to eliminate.")
        learner = seeded(self.learner)
        if isinstance(learner, SklLearner) and learner.params.get("probability"):
            # An SVM gives the same labels without probabilities, in a fifth of the time.
            learner.params = learner.params | {"probability": False}
        predict = partial(_predict, learner, data[labelled(data)])
        count = len(data.domain.attributes)
        return eliminate(predict, count, self.keep, self.agreement, done, progress)

    def accepted(self, data: Table, path: Sequence[Removal]) -> list[Removal]:
        """Return the first removals of `path`, as far as `keep` and `agreement` allow them."""
        return accepted(path, len(data.domain.attributes), self.keep, self.agreement)

    def select(self, data: Table, path: Sequence[Removal]) -> Table:
        """Return the data without the features of the accepted removals."""
        removed = {removal.feature for removal in self.accepted(data, path)}
        return _select(data, [i for i in range(len(data.domain.attributes)) if i not in removed])

    def scores(self, data: Table, path: Sequence[Removal]) -> Table:
        """Return a table with a row for each accepted removal, in order."""
        path, features = self.accepted(data, path), data.domain.attributes
        columns = {
            "Removed": pd.Series([features[step.feature].name for step in path], dtype=object),
            "Features left": range(len(features) - 1, len(features) - 1 - len(path), -1),
            "Rand index": [step.agreement for step in path],
        }
        return frame_table(pd.DataFrame(columns), "Rand elimination")

    def __call__(self, data: Table) -> Table:
        """Run the whole elimination, and return the data with the features that are left."""
        return self.select(data, list(self.removals(data, progress=FIT_PROGRESS.get())))
