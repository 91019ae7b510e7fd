"""The engine for MLPClassifier and MLPRegressor. `families.py` calls `classifier` and `regressor`.

It bounds the last layer's values before the softmax or sigmoid. Moves of one column are bounded
by tangents with a remainder (`tangents.py`), and boxes by linear relaxation (`relaxation.py`).
Rounding is allowed for by a bound on the size of the values in the layers (`layers.py`).

An engine is a fast stand-in that bounds a model's scores. A box gives each column an interval, and
its *sides* are the columns in which it has width.
"""

from typing import Any

import numpy as np

from ...core.model.decision import Bounds, sign_or_highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid
from ...core.util.arrays import Array
from ..common.composed import linked
from ..common.decomposed_model import DecomposedModel
from ..common.links import Logistic
from ..common.recognition import is_exactly
from . import relaxation
from .layers import Network
from .tangents import TangentSweep


class NetworkEngine(Engine):
    """Bounds the scores of a multilayer perceptron."""

    name = "neural net"
    bounds_boxes = True

    def __init__(self, net: Network) -> None:
        self._net, self.work = net, 4 * sum(len(bias) for bias in net.biases)

    def after_projection(self, weights: Array) -> Engine:
        """Return the engine for rows that are multiplied by `weights` first, as by a PCA."""
        (first, *later), (growth, *growths) = self._net.weights, self._net.growths
        growths = [_growth(weights) * growth, *growths]
        return NetworkEngine(self._net._replace(weights=[weights @ first, *later], growths=growths))

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`."""
        inputs, _ = self._net.forward(self._net.first_layer(points))
        return Bounds.around(inputs[-1].T, self._net.rounding(points))

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the rows' scores as each of `columns` alone takes the grid's values."""
        return TangentSweep(self._net, matrix, columns, grid)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores from above, and advise where to split the box."""
        return relaxation.upper_bound(self._net, boxes)

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box with so many sides.

        The sides matter only if the net has more than one hidden layer.
        """
        is_deep = len(self._net.weights) > 2
        return self.work * (3 + n_sides // 2 if is_deep else 3)


def _growth(weights: Array) -> float:
    """Return the most by which `row @ weights` can multiply a row's largest absolute value."""
    return np.abs(weights).sum(axis=0).max()


def _engine(mlp: Any) -> Engine:
    """Return the engine for a fitted scikit-learn net."""
    weights = [np.asarray(layer, dtype=float) for layer in mlp.coefs_]
    if weights[-1].shape[1] > 1:
        # What all classes' scores have in common decides nothing, and would loosen the bounds.
        weights[-1] = weights[-1] - np.median(weights[-1], axis=1, keepdims=True)
    biases = [np.asarray(layer, dtype=float) for layer in mlp.intercepts_]
    return NetworkEngine(Network(weights, biases, list(map(_growth, mlp.coefs_)), mlp.activation))


def _is_mlp(estimator: Any, name: str, task: str) -> bool:
    """Return whether it is this class of scikit-learn, or Orange's that adds a progress report."""
    is_orange = is_exactly(estimator, f"Orange.{task}.neural_network", f"{name}WCallback")
    return is_orange or is_exactly(estimator, "sklearn.neural_network", name)


def classifier(estimator: Any) -> DecomposedModel | None:
    """Decompose an MLPClassifier that gives each row one of several classes, or return None."""
    if not _is_mlp(estimator, "MLPClassifier", "classification") or len(estimator.classes_) < 2:
        return None
    if estimator.n_outputs_ > 1 and estimator.out_activation_ != "softmax":  # It is multilabel.
        return None
    return DecomposedModel(_engine(estimator), sign_or_highest(estimator.n_outputs_), Logistic())


def regressor(estimator: Any) -> DecomposedModel | None:
    """Decompose an MLPRegressor of one target, or return None."""
    if not _is_mlp(estimator, "MLPRegressor", "regression") or estimator.n_outputs_ > 1:
        return None
    engine = _engine(estimator)
    by_activation = {"identity": engine, "exp": linked(engine, np.exp)}
    return DecomposedModel.of_number(by_activation.get(estimator.out_activation_))
