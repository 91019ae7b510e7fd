"""Holds an engine to the model's own answers, and the model to its own."""

import warnings

import numpy as np

from ..aliases import Array
from ..decision import UNSURE
from ..errors import DoubtError
from ..judge import Judge
from ..questions import Questions
from .engine import AttachedEngine, Engine, EngineFailure, engine_at_work

AUDITED_ROWS = 16
#: More of a block's answers than this share cannot have changed by ties alone.
TIES = 0.05


def check_unchanged(differs: Array) -> None:
    """`differs` marks the rows that the model no longer answers as it did in the search."""
    if differs.mean() > TIES:
        raise DoubtError("The model has changed since this analysis. Run it again.")


def warn_of(failure: EngineFailure) -> None:
    message = f"The fast engine failed on this model ({failure}). The model is asked instead."
    warnings.warn(message, RuntimeWarning, stacklevel=5)


def is_safe(matrix: Array, engine: Engine) -> bool:
    with engine_at_work():
        return engine.accepts(matrix)


def confirm(judge: Judge, attached: AttachedEngine, matrix: Array, own: Array, audit: bool) -> None:
    """Have the model settle the unsure classes in `own`, and check some of the others."""
    asked = own == UNSURE
    if audit:
        asked[:: -(-len(asked) // AUDITED_ROWS)] = True
    if attached.engine.takes_missing and np.isnan(matrix.min()):  # the model may refuse them
        asked[np.isnan(matrix).any(axis=1).argmax()] = True
    if len(rows := np.flatnonzero(asked)):
        matches = judge.labels(Questions(rows))[:, None] == attached.labels
        truth = matches.argmax(axis=1)
        if not matches.any(axis=1).all() or ((own[rows] != truth) & (own[rows] != UNSURE)).any():
            raise EngineFailure("the model contradicted it")
        own[rows] = truth


def predict_steadily(judge: Judge) -> Array:
    rows = np.arange(len(judge))
    prediction = judge.labels(Questions(rows))
    if not judge.repeatable:
        again = np.resize(rows, max(len(rows), 64))  # few rows are asked many times
        if judge.flips(Questions(again), prediction).any():
            raise DoubtError(
                "The model gives different classes for the same row, so its noise would pass "
                "for doubt. Remove the random step, such as imputing with random values."
            )
    return prediction
