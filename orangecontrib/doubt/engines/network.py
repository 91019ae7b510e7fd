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
from ..core.search.engine import Grid, Paths, Sweep
from .common import PASS_CELLS, ROUNDING, ScoreEngine, is_exactly, logit, settle, unsettled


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


class NetworkEngine(ScoreEngine):
    name = "neural net"

    def __init__(self, net: Any) -> None:
        self.weights = [np.asarray(w, dtype=float) for w in net.coefs_]
        self.biases = [np.asarray(b, dtype=float) for b in net.intercepts_]
        self.activation = net.activation
        self.work = 4 * sum(len(bias) for bias in self.biases)

    def score_at(self, probability: float) -> float | None:
        return logit(probability) if len(self.biases[-1]) == 1 else None

    def _forward(self, first: Array) -> tuple[list[Array], list[Array]]:
        """Each layer's inputs, ending with the scores, and each hidden layer's outputs."""
        inputs, outputs = [first], []
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            outputs.append(_ACTIVATIONS[self.activation].apply(inputs[-1]))
            inputs.append(outputs[-1] @ weights + bias)
        return inputs, outputs

    def _rounding(self, matrix: Array, reach: Array) -> Array:
        """(rows) a bound on the rounding in any score."""
        size = np.abs(matrix).max(axis=1) + reach.max(axis=1) + 1
        for weights, bias in zip(self.weights, self.biases, strict=True):
            size = size * np.abs(weights).sum(axis=0).max() + np.abs(bias).max() + 1
        return ROUNDING * size

    def _tangents(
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
        for score, gradient in enumerate(self._last_weights().T):
            for layer in range(len(outputs) - 1, -1, -1):
                play[score] += gains[layer] @ (np.abs(gradient) * bends[layer]).T
                weights = self.weights[layer] if layer else self.weights[0][columns]
                gradient = (gradient * slopes[layer]) @ weights.T
            tangent[score] = gradient.T if outputs else gradient[columns, None]
        return tangent, play

    def _last_weights(self) -> Array:
        """Without what all scores have in common, which would only loosen the bounds."""
        last = self.weights[-1]
        return last - np.median(last, axis=1, keepdims=True) if last.shape[1] > 1 else last

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        start = matrix.T[columns]
        shift = grid.ends() - start[:, None]
        reach = np.abs(shift).max(axis=1).T
        inputs, outputs = self._forward(matrix @ self.weights[0] + self.biases[0])
        scores, error = inputs[-1].T, self._rounding(matrix, reach)
        base = self.decide_near(scores, error)
        # Features are bounded in groups, so that one that moves far spoils only its own bound.
        pull = reach.mean(axis=0) * np.linalg.norm(self.weights[0][columns], axis=1)
        groups = np.floor(np.log(np.fmax(pull / pull.max(), 1e-3)) / -np.log(4))
        tangent, play = np.empty((2, len(scores), *start.shape))
        for group in np.unique(groups):
            own = groups == group
            tangent[:, own], play[:, own] = self._tangents(
                inputs, outputs, columns[own], reach[:, own]
            )

        # The bounds are linear in the step, so a run is settled if its end is.
        at_ends = self.decide_near(
            scores[:, None, None] + tangent[:, :, None] * shift,
            play[:, :, None] * np.abs(shift) + error,
        )
        runs = Paths.where(unsettled(base, at_ends))
        pair = (slice(None), None, runs.feature, runs.row)
        shift = grid.of(runs) - start[runs.feature, runs.row]
        classes = self.decide_near(
            scores[:, None, runs.row] + tangent[pair] * shift,
            play[pair] * np.abs(shift) + error[runs.row],
        )

        def exact(step: int, part: Array) -> Array:
            hidden = self.weights[0].take(columns[runs.feature[part]], axis=0)
            hidden *= shift[step, part, None]
            hidden += inputs[0].take(runs.row[part], axis=0)
            return self.decide_near(self._forward(hidden)[0][-1].T, error[runs.row[part]])

        widest = max(len(bias) for bias in self.biases)
        return settle(Sweep(base, runs, classes), exact, max(1, PASS_CELLS // widest))


def build(estimator: Any, large: bool) -> NetworkEngine | None:
    known = is_exactly(estimator, "sklearn.neural_network", "MLPClassifier") or is_exactly(
        # Orange's subclass only reports the progress of training.
        estimator,
        "Orange.classification.neural_network",
        "MLPClassifierWCallback",
    )
    if not known or len(estimator.classes_) < 2:
        return None
    multilabel = estimator.n_outputs_ > 1 and estimator.out_activation_ != "softmax"
    return None if multilabel else NetworkEngine(estimator)
