"""Bounds a neural net's scores over boxes. This is `NetworkEngine`'s `upper_bound`.

The method is linear relaxation, as in CROWN (Zhang and others, 2018), here with parallel lines:
each unit's activation is held between two lines, and a backward pass gives a plane that lies above
the weighted sum of the scores. `Network.rounding` is added to its highest value. A box's "sides"
are the columns that vary in it, and a unit's input is its value before the activation.
"""

from typing import NamedTuple

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, UpperBound
from ...core.util.arrays import Array
from .layers import Activation, Network


class LinearRelaxation(NamedTuple):
    """Says that each unit's output is within `gap` of `slope * input + intercept`.

    All three are (boxes, units).
    """

    slope: Array
    intercept: Array
    gap: Array

    @classmethod
    def around(
        cls, activation: Activation, inputs: Bounds, slope: Array | None = None
    ) -> "LinearRelaxation":
        """Return the closest two lines of this slope that enclose the activation on `inputs`.

        Any slope that the activation has somewhere is valid. The default is that of its chord.
        """
        low, high = inputs
        at_low, at_high = activation.apply(low), activation.apply(high)
        if slope is None:
            slope = np.fmin(np.fmax((at_high - at_low) / (high - low), 0), activation.max_slope)
        # The intercepts are the extremes of `output - slope * input`, at the ends or the turns.
        at_low, at_high = at_low - slope * low, at_high - slope * high
        lower, upper = np.minimum(at_low, at_high), np.maximum(at_low, at_high)
        for turn in activation.turns(slope):
            inside = np.minimum(np.maximum(turn, low), high)
            at_turn = activation.apply(inside) - slope * inside
            lower, upper = np.minimum(lower, at_turn), np.maximum(upper, at_turn)
        return cls(slope, (upper + lower) / 2, (upper - lower) / 2)


class _Plane(NamedTuple):
    """For each box, a linear function that lies above the weighted sum of the scores."""

    #: Its highest value in the box, which it has at the (boxes, columns) `corner`.
    highest: Array
    corner: Array
    #: Its gradient, as (boxes, sides).
    slopes: Array
    #: For each hidden layer, the (boxes, units) coefficients of its outputs in the sum.
    coefficients: list[Array]


def _input_bounds(net: Network, boxes: Boxes) -> list[Bounds]:
    """Return (boxes, units) bounds on each hidden layer's inputs, by relaxing the layers before."""
    centre, radius = net.first_layer(boxes.centre()), boxes.radius()
    # A layer's inputs are linear in the sides, give or take the error that the gaps add up to.
    jacobian, error = net.weights[0][boxes.sides], np.zeros(centre.shape)
    bounds = [Bounds.around(centre, radius @ np.abs(jacobian))]
    for weights, bias in zip(net.weights[1:-1], net.biases[1:-1], strict=True):
        slope, intercept, gap = LinearRelaxation.around(net.activation, bounds[-1])
        centre = (slope * centre + intercept) @ weights + bias
        jacobian = (jacobian * slope[:, None]) @ weights
        error = (slope * error + gap) @ np.abs(weights)
        bounds.append(Bounds.around(centre, (radius[:, None] @ np.abs(jacobian))[:, 0] + error))
    return bounds[: len(net.weights) - 1]  # A net may have no hidden layer.


def _plane(net: Network, boxes: Boxes, relaxations: list[LinearRelaxation]) -> _Plane:
    """Go back from the scores to the columns, replacing each unit by the line that adds more."""
    gradient, constant, coefficients = boxes.weights, boxes.weights @ net.biases[-1], []
    for layer, (slope, intercept, gap) in reversed(list(enumerate(relaxations))):
        gradient = gradient @ net.weights[layer + 1].T
        constant += (gradient * intercept + np.abs(gradient) * gap).sum(axis=1)
        coefficients.append(gradient)
        gradient = gradient * slope
        constant += gradient @ net.biases[layer]
    slopes = gradient @ net.weights[0].T
    corner = np.where(slopes > 0, boxes.high, boxes.low)
    highest = constant + (slopes * corner).sum(axis=1)
    return _Plane(highest, corner, slopes[:, boxes.sides], coefficients[::-1])


def upper_bound(net: Network, boxes: Boxes) -> UpperBound:
    """Bound each box's weighted sum of scores by the lower of two planes above it.

    The first relaxes each unit along its chord. A unit with a negative coefficient is replaced by
    its lower line. The second plane turns the lines of those units halfway to their tangent at the
    first plane's highest corner, so that they fit better there.
    """
    activation, bounds = net.activation, _input_bounds(net, boxes)
    chords = [LinearRelaxation.around(activation, inputs) for inputs in bounds]
    first = _plane(net, boxes, chords)
    _, outputs = net.forward(net.first_layer(first.corner))
    turned = []
    for layer, chord in enumerate(chords):
        halfway = (chord.slope + activation.slope(outputs[layer])) / 2
        slope = np.where(first.coefficients[layer] < 0, halfway, chord.slope)
        turned.append(LinearRelaxation.around(activation, bounds[layer], slope))
    second = _plane(net, boxes, turned)
    highest = np.minimum(first.highest, second.highest)
    highest += np.abs(boxes.weights).sum(axis=1) * net.rounding(boxes.size())

    gains = np.abs(first.slopes)
    if chords:  # Above all, halving a side should narrow the first layer's gaps.
        widths = np.maximum(bounds[0].upper - bounds[0].lower, 1e-300)
        gap_per_width = np.abs(first.coefficients[0]) * chords[0].gap / widths
        gains += 6 * gap_per_width @ np.abs(net.weights[0][boxes.sides]).T
    return UpperBound.halving(boxes, highest, boxes.corner(second.slopes), gains * boxes.radius())
