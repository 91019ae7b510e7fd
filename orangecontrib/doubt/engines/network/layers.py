"""The arithmetic of a fitted multilayer perceptron: its activations, forward pass and rounding.

`tangents.py` and `relaxation.py` build their bounds on this. A layer's *inputs* are its units'
values before the activation, and its *outputs* those after. The last layer's inputs are the scores.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...core.util.arrays import Array
from ..common.limits import ROUNDING


class Activation(NamedTuple):
    """A non-decreasing activation function, with what the bounds need to know about it."""

    apply: Callable[[Array], Array]
    #: Returns the derivative, given the output.
    slope: Callable[[Array], Array]
    #: Takes inputs and how far they can move. Returns how far the output can leave its tangent,
    #: per unit that the input moves.
    deviation: Callable[[Array, Array], Array]
    #: Takes a line's slope. Returns the inputs at which the distance from that line can peak.
    turns: Callable[[Array], tuple[Array | float, ...]]
    max_slope: float = 1.0


def _tanh_turns(slope: Array) -> tuple[Array, Array]:
    """Return the two inputs at which tanh has this slope."""
    turn = np.arccosh(1 / np.sqrt(slope))
    return -turn, turn


def _logistic_turns(slope: Array) -> tuple[Array, ...]:
    """Return the two inputs at which the logistic function, (1 + tanh(x/2))/2, has this slope."""
    return tuple(2 * turn for turn in _tanh_turns(4 * slope))


# Below, x is an input, y an output and r how far the input can move.
_ACTIVATIONS = {
    "identity": Activation(lambda x: x, np.ones_like, lambda x, r: np.zeros_like(x), lambda _: ()),
    "relu": Activation(
        lambda x: np.maximum(x, 0),
        lambda y: y > 0,
        lambda x, r: np.fmax(1 - np.abs(x) / r, 0),
        lambda _: (0.0,),
    ),
    # By Taylor's theorem, the factors of r are half of the largest second derivative.
    "tanh": Activation(
        np.tanh, lambda y: 1 - y * y, lambda x, r: np.minimum(0.385 * r, 1), _tanh_turns
    ),
    "logistic": Activation(
        expit, lambda y: y - y * y, lambda x, r: np.minimum(0.0482 * r, 0.25), _logistic_turns, 0.25
    ),
}


class Network(NamedTuple):
    """The parameters of a net. Each list has an entry for each layer, ending with the scores."""

    #: Each is (units of the layer before, units).
    weights: list[Array]
    biases: list[Array]
    #: The most by which each layer's weights can multiply the largest absolute value they get.
    growths: list[float]
    activation_name: str

    @property
    def activation(self) -> Activation:
        """The activation function that all hidden layers share."""
        return _ACTIVATIONS[self.activation_name]

    def first_layer(self, points: Array) -> Array:
        """Return the first layer's (rows, units) inputs for these rows."""
        return points @ self.weights[0] + self.biases[0]

    def forward(self, first_layer: Array) -> tuple[list[Array], list[Array]]:
        """Run the net on from its first layer's (rows, units) inputs.

        Return each layer's inputs, ending with the scores, and each hidden layer's outputs.
        """
        inputs, outputs = [first_layer], []
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            outputs.append(self.activation.apply(inputs[-1]))
            inputs.append(outputs[-1] @ weights + bias)
        return inputs, outputs

    def rounding(self, points: Array, reach: Array | float = 0) -> Array:
        """Return a bound on the rounding in any score of each row, if it moves by up to `reach`.

        It is `ROUNDING` times a bound on the size of the values, carried from layer to layer.
        """
        size = np.abs(points).max(axis=1) + reach + 1
        for growth, bias in zip(self.growths, self.biases, strict=True):
            size = size * growth + np.abs(bias).max() + 1
        return ROUNDING * size
