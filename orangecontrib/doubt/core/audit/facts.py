"""What an audit is told: a result, and what each library knows of its rows besides."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..explain.explained_result import ExplainedResult
from ..model.columns import Column, Role, shared_columns
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from ..util.words import counted
from .bins import Attribute, attribute_of
from .counts import MarkedRows
from .rates import Rate


@dataclass(frozen=True, eq=False)
class Facts:
    result: ExplainedResult
    #: All columns but the target.
    attributes: Mapping[Name, Attribute]
    #: (judged rows) which have a true class, and which of those the model gets wrong
    labelled: Array
    wrong: Array
    model_name: str
    data_name: str = ""
    target_name: str = ""
    #: How the class is chosen, if not as usual.
    rule: str = ""
    #: Of a fitted model: how many of the rows it was trained on, if it can tell.
    seen: int | None = None
    #: (judged rows) their weights, from `checked_weights`. None if all rows count alike.
    weights: Array | None = None

    def rate(self, marked: Array, among: Array | slice = slice(None)) -> Rate:
        """Return the share of the rows `among` that are marked. `marked` covers all judged rows."""
        return Rate.of(MarkedRows(marked, self.weights)[among])

    @cached_property
    def _classes(self) -> tuple[Array, list[str]]:
        codes, labels = pd.factorize(self.result.prediction, sort=True)
        return codes, [self.result.models.first.class_name(label) for label in labels]

    @property
    def decided(self) -> Array:
        """(judged rows) indices into `decisions`."""
        return self._classes[0]

    @property
    def decisions(self) -> list[str]:
        """The names of the classes that the model gave."""
        return self._classes[1]

    @property
    def main_inputs(self) -> list[Name]:
        """The features that can each reverse at least half of the doubtful decisions."""
        result = self.result
        tried = zip(result.plan.tried, result.involved, strict=True)
        return [name for name, flips in tried if 2 * flips.sum() >= result.doubt.sum()]

    @property
    def rarest_decision(self) -> str:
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
    return {
        c.name: c for c in shared_columns(adapter.columns for adapter in result.models.adapters)
    }


def model_attributes(result: ExplainedResult) -> dict[Name, Attribute]:
    """The columns that the judges know, in the user's units. Computed ones come last."""
    adapter, merged = result.models.first, model_columns(result)
    columns = sorted((merged[c.name] for c in adapter.columns), key=lambda column: column.follows)
    return {c.name: attribute_of(adapter, c) for c in columns if c.role is not Role.TEXT}
