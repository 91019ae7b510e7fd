"""Neural nets of any depth.

The gradient at a row gives the straight part of a move. What the activations can
add by bending is bounded, which settles most steps. The rest are run through the
net, starting from a rank-one update of the first layer.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ..core.aliases import Array
from ..core.decision import Bounds, sign_or_highest
from ..core.search.engine import Engine, Sweep
from ..core.search.grid import Grid, Paths
from .composed import linked
from .limits import PASS_CELLS, ROUNDING
from .recognition import is_exactly
from .scorer import Scorer, logit


class Activation(NamedTuple):
    apply: Callable[[Array], Array]
    #: The slope, given the output.
    slope: Callable[[Array], Array]
    #: Given inputs that move by up to `reach`: how far the output can leave its
    #: tangent, per unit moved.
    bend: Callable[[Array, Array], Array]
    steepest: float = 1.0


_ACTIVATIONS = {
    "identity": Activation(lambda h: h, np.ones_like, lambda h, reach: np.zeros_like(h)),
    "relu": Activation(
        lambda h: np.maximum(h, 0),
        lambda a: a > 0,
        lambda h, reach: np.fmax(1 - np.abs(h) / reach, 0),
    ),
    # The factors are half of the largest second derivative.
    "tanh": Activation(np.tanh, lambda a: 1 - a * a, lambda h, r: np.minimum(0.385 * r, 1)),
    "logistic": Activation(
        expit, lambda a: a - a * a, lambda h, r: np.minimum(0.0482 * r, 0.25), 0.25
    ),
}


class NetworkEngine(Engine):
    name = "neural net"

    def __init__(self, net: Any) -> None:
        self.weights = [np.asarray(w, dtype=float) for w in net.coefs_]
        if (last := self.weights[-1]).shape[1] > 1:
            # What all classes' scores have in common decides nothing, and would loosen the bounds.
            self.weights[-1] = last - np.median(last, axis=1, keepdims=True)
        #: For each layer, by how much it can scale the size of its input.
        self.growths = [np.abs(w).sum(axis=0).max() for w in net.coefs_]
        self.biases = [np.asarray(b, dtype=float) for b in net.intercepts_]
        self.activation = net.activation
        self.work = 4 * sum(len(bias) for bias in self.biases)

    def forward(self, first: Array) -> tuple[list[Array], list[Array]]:
        """Each layer's inputs, ending with the scores, and each hidden layer's outputs."""
        inputs, outputs = [first], []
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            outputs.append(_ACTIVATIONS[self.activation].apply(inputs[-1]))
            inputs.append(outputs[-1] @ weights + bias)
        return inputs, outputs

    def rounding(self, matrix: Array, reach: Array) -> Array:
        """(rows) a bound on the rounding in any score."""
        size = np.abs(matrix).max(axis=1) + reach.max(axis=1) + 1
        for growth, bias in zip(self.growths, self.biases, strict=True):
            size = size * growth + np.abs(bias).max() + 1
        return ROUNDING * size

    def tangents(
        self, inputs: list[Array], outputs: list[Array], columns: Array, reach: Array
    ) -> tuple[Array, Array]:
        """(scores, features, rows): the slopes, and how far off them a score can go per unit."""
        activation = _ACTIVATIONS[self.activation]
        gains = [np.abs(self.weights[0][columns])]
        for weights in self.weights[1:-1]:
            gains.append(activation.steepest * gains[-1] @ np.abs(weights))
        # A norm stands in for the maximum over the features, as it is one matrix product.
        bends = [
            activation.bend(hidden, np.sqrt(np.sqrt(np.square(reach**2) @ gain**4)))
            for hidden, gain in zip(inputs[:-1], gains, strict=False)
        ]
        slopes = [activation.slope(output) for output in outputs]
        shape = (len(self.biases[-1]), len(columns), len(reach))
        tangent, play = np.empty(shape), np.zeros(shape)
        for score, gradient in enumerate(self.weights[-1].T):
            for layer in range(len(outputs) - 1, -1, -1):
                play[score] += gains[layer] @ (np.abs(gradient) * bends[layer]).T
                weights = self.weights[layer] if layer else self.weights[0][columns]
                gradient = (gradient * slopes[layer]) @ weights.T
            tangent[score] = gradient.T if outputs else gradient[columns, None]
        return tangent, play

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _NetworkSweep(self, matrix, columns, grid)


class _NetworkSweep(Sweep):
    def __init__(self, net: NetworkEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._net, self._grid = net, grid
        self._values, self._weights = matrix.T[columns], net.weights[0][columns]
        self._shifts = grid.ends() - self._values[:, None]
        reach = np.abs(self._shifts).max(axis=1).T
        inputs, outputs = net.forward(matrix @ net.weights[0] + net.biases[0])
        self._first_layer, self._scores = inputs[0], inputs[-1].T
        self._error = net.rounding(matrix, reach)
        self.start = Bounds.around(self._scores, self._error)
        self.tighten_at_once = max(1, PASS_CELLS // max(len(bias) for bias in net.biases))

        # Features are bounded in groups, so that one that moves far spoils only its own bound.
        pull = reach.mean(axis=0) * np.linalg.norm(self._weights, axis=1)
        groups = np.floor(np.log(np.fmax(pull / pull.max(), 1e-3)) / -np.log(4))
        self._tangent, self._play = np.empty((2, len(self._scores), *self._values.shape))
        for group in np.unique(groups):
            own = groups == group
            self._tangent[:, own], self._play[:, own] = net.tangents(
                inputs, outputs, columns[own], reach[:, own]
            )

    def spans(self) -> Bounds:
        # The bounds are linear in the step, so their extremes are at the ends.
        straight = self._tangent[:, :, None] * self._shifts
        bend = self._play[:, :, None] * np.abs(self._shifts)
        return self.start.reaching(straight - bend, straight + bend)

    def steps(self, paths: Paths) -> Bounds:
        pair = (slice(None), None, paths.move, paths.row)
        shifts = self._grid.of(paths) - self._values[paths.move, paths.row]
        return Bounds.around(
            self._scores[:, None, paths.row] + self._tangent[pair] * shifts,
            self._play[pair] * np.abs(shifts) + self._error[paths.row],
        )

    def tighten(self, paths: Paths, step: int, values: Array) -> Bounds:
        hidden = self._weights.take(paths.move, axis=0)
        hidden *= (values - self._values[paths.move, paths.row])[:, None]
        hidden += self._first_layer.take(paths.row, axis=0)
        inputs, _ = self._net.forward(hidden)
        return Bounds.around(inputs[-1].T, self._error[paths.row])


def classifier(estimator: Any, large: bool) -> Scorer | None:
    known = is_exactly(estimator, "sklearn.neural_network", "MLPClassifier") or is_exactly(
        # Orange's subclass only reports the progress of training.
        estimator,
        "Orange.classification.neural_network",
        "MLPClassifierWCallback",
    )
    if not known or len(estimator.classes_) < 2:
        return None
    if estimator.n_outputs_ > 1 and estimator.out_activation_ != "softmax":  # several labels
        return None
    return Scorer(NetworkEngine(estimator), sign_or_highest(estimator.n_outputs_), logit)


def regressor(estimator: Any, large: bool) -> Engine | None:
    known = is_exactly(estimator, "sklearn.neural_network", "MLPRegressor") or is_exactly(
        estimator, "Orange.regression.neural_network", "MLPRegressorWCallback"
    )
    if not known or estimator.n_outputs_ > 1:
        return None
    engine = NetworkEngine(estimator)
    return {"identity": engine, "exp": linked(engine, np.exp)}.get(estimator.out_activation_)
