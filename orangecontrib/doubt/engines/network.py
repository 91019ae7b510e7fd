"""Neural nets of any depth.

The gradient at a row gives the straight part of a move. What the activations can
add by bending is bounded, which settles most steps. The rest are run through the
net, starting from a rank-one update of the first layer.

Over a box, each unit is held between two parallel lines, which makes the net linear but for
the gaps between them.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ..core.model.decision import Bounds, sign_or_highest
from ..core.model.engine import Boxes, Engine, Sweep, UpperBound
from ..core.model.grid import Grid, Paths
from ..core.util.arrays import Array
from .common.composed import linked
from .common.decomposed_model import DecomposedModel
from .common.limits import PASS_CELLS, ROUNDING
from .common.links import Logistic
from .common.recognition import is_exactly


class Activation(NamedTuple):
    apply: Callable[[Array], Array]
    #: The slope, given the output.
    slope: Callable[[Array], Array]
    #: Given inputs that move by up to `reach`: how far the output can leave its
    #: tangent, per unit moved.
    bend: Callable[[Array, Array], Array]
    #: Given a line's slope: the inputs at which the output can be farthest from that line.
    turns: Callable[[Array], tuple[Array | float, ...]]
    steepest: float = 1.0


class LinearRelaxation(NamedTuple):
    """Holds some units' outputs: slope × input + shift, give or take the gap."""

    slope: Array
    shift: Array
    gap: Array

    @classmethod
    def around(
        cls, activation: Activation, inputs: Bounds, slope: Array | None = None
    ) -> "LinearRelaxation":
        """Any slope that the activation has gives a true strip. The chord's gives the thinnest."""
        low, high = inputs
        at_low, at_high = activation.apply(low), activation.apply(high)
        if slope is None:
            slope = np.fmin(np.fmax((at_high - at_low) / (high - low), 0), activation.steepest)
        at_low, at_high = at_low - slope * low, at_high - slope * high
        least, most = np.minimum(at_low, at_high), np.maximum(at_low, at_high)
        for turn in activation.turns(slope):
            inner = np.minimum(np.maximum(turn, low), high)
            off = activation.apply(inner) - slope * inner
            least, most = np.minimum(least, off), np.maximum(most, off)
        return cls(slope, (most + least) / 2, (most - least) / 2)


class _Plane(NamedTuple):
    """Lies above a weighted sum of the scores, all over a box."""

    #: Its height at the (boxes, columns) `corner`, where it is highest.
    most: Array
    #: (boxes, sides)
    slopes: Array
    corner: Array
    #: For each hidden layer, how the sum follows its outputs.
    pulls: list[Array]


def _tanh_turns(slope: Array) -> tuple[Array, Array]:
    turn = np.arccosh(1 / np.sqrt(slope))
    return -turn, turn


def _logistic_turns(slope: Array) -> tuple[Array, ...]:
    return tuple(2 * turn for turn in _tanh_turns(4 * slope))


_ACTIVATIONS = {
    "identity": Activation(
        lambda h: h, np.ones_like, lambda h, reach: np.zeros_like(h), lambda slope: ()
    ),
    "relu": Activation(
        lambda h: np.maximum(h, 0),
        lambda a: a > 0,
        lambda h, reach: np.fmax(1 - np.abs(h) / reach, 0),
        lambda slope: (0.0,),
    ),
    # The factors are half of the largest second derivative.
    "tanh": Activation(
        np.tanh, lambda a: 1 - a * a, lambda h, r: np.minimum(0.385 * r, 1), _tanh_turns
    ),
    "logistic": Activation(
        expit, lambda a: a - a * a, lambda h, r: np.minimum(0.0482 * r, 0.25), _logistic_turns, 0.25
    ),
}


class NetworkEngine(Engine):
    name = "neural net"
    bounds_boxes = True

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

    def behind(self, weights: Array) -> Engine:
        folded = copy.copy(self)
        folded.weights = [weights @ self.weights[0], *self.weights[1:]]
        folded.growths = [np.abs(weights).sum(axis=0).max() * self.growths[0], *self.growths[1:]]
        return folded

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

    def at(self, points: Array) -> Bounds:
        inputs, _ = self.forward(points @ self.weights[0] + self.biases[0])
        return Bounds.around(inputs[-1].T, self.rounding(points, np.zeros((1, 1))))

    def _ranges(self, boxes: Boxes) -> list[Bounds]:
        """(boxes, units) for each hidden layer's inputs."""
        radius, first = boxes.radius(), self.weights[0][boxes.sides]
        centre, reach = boxes.centre() @ self.weights[0] + self.biases[0], radius @ np.abs(first)
        ranges = [Bounds.around(centre, reach)]
        # How a layer's inputs follow each side, and how far the gaps let them stray from that.
        follows, stray = first, np.zeros(centre.shape)
        for weights, bias in zip(self.weights[1:-1], self.biases[1:-1], strict=True):
            strip = LinearRelaxation.around(_ACTIVATIONS[self.activation], ranges[-1])
            centre = (strip.slope * centre + strip.shift) @ weights + bias
            follows = (follows * strip.slope[:, None]) @ weights
            stray = (strip.slope * stray + strip.gap) @ np.abs(weights)
            ranges.append(Bounds.around(centre, (radius[:, None] @ np.abs(follows))[:, 0] + stray))
        return ranges[: len(self.weights) - 1]

    def _plane(self, boxes: Boxes, strips: list[LinearRelaxation]) -> _Plane:
        """Goes back from the scores to the columns, along the worse edge of each strip."""
        pull, height, pulls = boxes.weights, boxes.weights @ self.biases[-1], []
        for layer in range(len(strips), 0, -1):
            strip, pull = strips[layer - 1], pull @ self.weights[layer].T
            height += (pull * strip.shift + np.abs(pull) * strip.gap).sum(axis=1)
            pulls.append(pull)
            pull = pull * strip.slope
            height += pull @ self.biases[layer - 1]
        slopes = pull @ self.weights[0].T
        corner = np.where(slopes > 0, boxes.high, boxes.low)
        return _Plane(
            height + (slopes * corner).sum(axis=1), slopes[:, boxes.sides], corner, pulls[::-1]
        )

    def _leaning(
        self, plane: _Plane, strips: list[LinearRelaxation], ranges: list[Bounds]
    ) -> list[LinearRelaxation]:
        """Strips whose lower edges, where those count, fit better at the plane's corner."""
        activation = _ACTIVATIONS[self.activation]
        _, outputs = self.forward(plane.corner @ self.weights[0] + self.biases[0])
        leaning = []
        for strip, inputs, output, pull in zip(strips, ranges, outputs, plane.pulls, strict=True):
            slope = np.where(pull < 0, (strip.slope + activation.slope(output)) / 2, strip.slope)
            leaning.append(LinearRelaxation.around(activation, inputs, slope))
        return leaning

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        ranges = self._ranges(boxes)
        strips = [
            LinearRelaxation.around(_ACTIVATIONS[self.activation], inputs) for inputs in ranges
        ]
        plane = self._plane(boxes, strips)
        second = self._plane(boxes, self._leaning(plane, strips, ranges))
        most = np.minimum(plane.most, second.most)
        most += np.abs(boxes.weights).sum(axis=1) * self.rounding(boxes.size(), np.zeros((1, 1)))
        gains = np.abs(plane.slopes)
        if strips:  # above all, a cut should narrow the first layer's gaps
            widths = np.maximum(ranges[0].upper - ranges[0].lower, 1e-300)
            blur = np.abs(plane.pulls[0]) * strips[0].gap / widths
            gains += 6 * blur @ np.abs(self.weights[0][boxes.sides]).T
        return UpperBound.halving(boxes, most, boxes.corner(second.slopes), gains * boxes.radius())

    def bound_work(self, n_sides: int) -> int:
        is_deep = len(self.weights) > 2
        return self.work * (3 + is_deep * n_sides // 2)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _NetworkSweep(self, matrix, columns, grid)


class _NetworkSweep(Sweep):
    def __init__(self, net: NetworkEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._net, self._grid = net, grid
        self._values, self._weights = matrix.T[columns], net.weights[0][columns]
        self._shifts = grid.ends() - self._values[:, None]
        reach = np.abs(self._shifts).max(axis=1).T
        self._error = net.rounding(matrix, reach)
        self.tighten_at_once = max(1, PASS_CELLS // max(len(bias) for bias in net.biases))

        # Features are bounded in groups, so that one that moves far spoils only its own bound.
        pull = reach.mean(axis=0) * np.linalg.norm(self._weights, axis=1)
        ranks = np.floor(np.log(np.fmax(pull / pull.max(), 1e-3)) / -np.log(4))
        groups = [np.flatnonzero(ranks == rank) for rank in np.unique(ranks)]
        self._first_layer = matrix @ net.weights[0]
        self._scores = np.empty((len(net.biases[-1]), len(matrix)))
        self._tangent, self._play = np.empty((2, len(self._scores), *self._values.shape))
        # A few rows at a time, so that the units' values stay in the processor's cache.
        for first in range(0, len(matrix), self.tighten_at_once):
            rows = slice(first, first + self.tighten_at_once)
            self._first_layer[rows] += net.biases[0]
            inputs, outputs = net.forward(self._first_layer[rows])
            self._scores[:, rows] = inputs[-1].T
            for own in groups:
                self._tangent[:, own, rows], self._play[:, own, rows] = net.tangents(
                    inputs, outputs, columns[own], reach[rows, own]
                )
        self.start = Bounds.around(self._scores, self._error)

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

    def tighten(self, paths: Paths, step: int) -> Bounds:
        values = self._grid.at(paths, step)
        hidden = self._weights.take(paths.move, axis=0)
        hidden *= (values - self._values[paths.move, paths.row])[:, None]
        hidden += self._first_layer.take(paths.row, axis=0)
        inputs, _ = self._net.forward(hidden)
        return Bounds.around(inputs[-1].T, self._error[paths.row])


def classifier(estimator: Any) -> DecomposedModel | None:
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
    return DecomposedModel(
        NetworkEngine(estimator), sign_or_highest(estimator.n_outputs_), Logistic()
    )


def regressor(estimator: Any) -> DecomposedModel | None:
    known = is_exactly(estimator, "sklearn.neural_network", "MLPRegressor") or is_exactly(
        estimator, "Orange.regression.neural_network", "MLPRegressorWCallback"
    )
    if not known or estimator.n_outputs_ > 1:
        return None
    engine = NetworkEngine(estimator)
    by_activation = {"identity": engine, "exp": linked(engine, np.exp)}
    return DecomposedModel.of_number(by_activation.get(estimator.out_activation_))
