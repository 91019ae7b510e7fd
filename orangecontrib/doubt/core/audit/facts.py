"""The input of an audit: a result, and what else is known about its rows.

The Orange and scikit-learn adapters each build `Facts` with the helpers here, so the rest of the
audit knows neither library. Arrays have an entry for each judged row. A *decision* is a predicted
class.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..explain.explained_result import ExplainedResult
from ..model.columns import Column, Role
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from ..util.words import counted
from .bins import Attribute, attribute_of
from .counts import MarkedRows
from .rates import Rate


@dataclass(frozen=True, eq=False)
class Facts:
    """A result with its data's columns, true classes and weights, and the names to print."""

    result: ExplainedResult
    #: These are all the columns but the target, whether or not the model reads them.
    attributes: Mapping[Name, Attribute]
    #: These mark the rows that have a true class, and those of them that the model gets wrong.
    labelled: Array
    wrong: Array
    model_name: str
    data_name: str = ""
    target_name: str = ""
    #: This says how the class is chosen if that is unusual, as with a threshold of probability.
    rule: str = ""
    #: The model was trained on this many of the rows. It is None if unknown, or if validated.
    seen: int | None = None
    #: These are the rows' weights, from `checked_weights`, or None if all rows count alike.
    weights: Array | None = None

    def rate(self, marked: Array, among: Array | slice = slice(None)) -> Rate:
        """Return the share of the rows `among` that are marked. `marked` covers all judged rows."""
        return Rate.of(MarkedRows(marked, self.weights)[among])

    @cached_property
    def _classes(self) -> tuple[Array, list[str]]:
        """Each row's decision as an index, and the names of the decisions that occur."""
        codes, labels = pd.factorize(self.result.prediction, sort=True)
        return codes, [self.result.models.first.class_name(label) for label in labels]

    @property
    def decided(self) -> Array:
        """Each row's predicted class, as an index into `decisions`."""
        return self._classes[0]

    @property
    def decisions(self) -> list[str]:
        """The names of the classes that the model gave."""
        return self._classes[1]

    @property
    def main_inputs(self) -> list[Name]:
        """The features that can each reverse at least half of the doubtful decisions."""
        result = self.result
        # Each feature that was tried comes with a mask of the rows whose decision it can reverse.
        tried = zip(result.plan.tried, result.involved, strict=True)
        return [name for name, flips in tried if 2 * flips.sum() >= result.doubt.sum()]

    @property
    def rarest_decision(self) -> str:
        """The name of the class that the model gave least often, by weight."""
        return self.decisions[np.bincount(self.decided, self.weights).argmin()]


def checked_weights(weights: Array) -> Array | None:
    """Return the rows' weights scaled to at most 1, or None if they are all the same."""
    if count := int(np.sum(~np.isfinite(weights) | (weights < 0))):
        raise DoubtError(
            f"The weight is missing, infinite or negative in {counted(count, 'row')}. Give each "
            "row a weight of 0 or more in the file, or remove the weight column."
        )
    if not weights.any():
        raise DoubtError("All rows have a weight of 0. Correct the weight column, or remove it.")
    return None if weights.min() == weights.max() else weights / weights.max()


def model_columns(result: ExplainedResult) -> dict[Name, Column]:
    """Return the descriptions of the columns by name, merged over the models of all folds."""
    return {column.name: column for column in result.models.columns}


def model_attributes(result: ExplainedResult) -> dict[Name, Attribute]:
    """Return the columns that the models know, without free text. Computed ones come last."""
    adapter, merged = result.models.first, model_columns(result)
    columns = sorted((merged[c.name] for c in adapter.columns), key=lambda column: column.follows)
    return {c.name: attribute_of(adapter, c) for c in columns if c.role is not Role.TEXT}
