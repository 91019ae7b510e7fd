"""Bounds a neural net's scores as one column at a time moves. This is `NetworkEngine`'s sweep.

A score is its first-order Taylor series at the row, plus a bound on how far the activations can
leave their tangents. That settles most steps, and the rest are run through the net. All bounds are
widened by `Network.rounding`. A path is all the steps of one column, down or up, in one row.
"""

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Sweep
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from ..common.limits import PASS_CELLS
from .layers import Network


def _tangents(
    net: Network, inputs: list[Array], outputs: list[Array], columns: Array, reach: Array
) -> tuple[Array, Array]:
    """Return the scores' gradients, and how far a score can leave its tangent per unit of shift.

    Both are (scores, columns, rows), and come from one backward pass. `inputs` and `outputs` are
    from the forward pass, and `reach` is the largest absolute shift, as (rows, columns).
    """
    activation = net.activation
    # For each hidden layer, (columns, units) Lipschitz constants of its inputs.
    lipschitz = [np.abs(net.weights[0][columns])]
    for weights in net.weights[1:-1]:
        lipschitz.append(activation.max_slope * lipschitz[-1] @ np.abs(weights))
    # How far a unit moves is a maximum over the columns. The 4-norm bounds that by one product.
    unit_deviations = [
        activation.deviation(hidden, np.sqrt(np.sqrt(np.square(reach**2) @ constants**4)))
        for hidden, constants in zip(inputs[:-1], lipschitz, strict=False)
    ]
    slopes = [activation.slope(output) for output in outputs]
    gradients, deviations = np.zeros((2, len(net.biases[-1]), len(columns), len(reach)))
    for score, gradient in enumerate(net.weights[-1].T):
        for layer in reversed(range(len(outputs))):
            deviations[score] += lipschitz[layer] @ (np.abs(gradient) * unit_deviations[layer]).T
            weights = net.weights[layer] if layer else net.weights[0][columns]
            gradient = (gradient * slopes[layer]) @ weights.T
        gradients[score] = gradient.T if outputs else gradient[columns, None]
    return gradients, deviations


class TangentSweep(Sweep):
    """Bounds each step by the tangent at its row, give or take a multiple of the step's length."""

    def __init__(self, net: Network, matrix: Array, columns: Array, grid: Grid) -> None:
        """Compute the tangents at the rows of `matrix`, for the moving `columns`.

        `grid` has the values that each of those columns takes, down and up.
        """
        self._net, self._grid = net, grid
        self._values, self._weights = matrix.T[columns], net.weights[0][columns]
        #: The shift at each path's last step, down and up, as (columns, 2, rows).
        self._shifts = grid.ends() - self._values[:, None]
        reach = np.abs(self._shifts).max(axis=1).T
        self._error = net.rounding(matrix, reach.max(axis=1))
        self.tighten_at_once = max(1, PASS_CELLS // max(len(bias) for bias in net.biases))

        # Columns are grouped by how far they move the first layer, in powers of 4, so that one
        # that moves it far does not loosen the bounds of the others.
        effects = reach.mean(axis=0) * np.linalg.norm(self._weights, axis=1)
        ranks = np.floor(np.log(np.fmax(effects / effects.max(), 1e-3)) / -np.log(4))
        # Each group holds indices into `columns`.
        groups = [np.flatnonzero(ranks == rank) for rank in np.unique(ranks)]
        self._first_layer = matrix @ net.weights[0]
        self._scores = np.empty((len(net.biases[-1]), len(matrix)))
        self._gradients, self._deviations = np.empty((2, len(self._scores), *self._values.shape))
        # Taking a few rows at a time keeps the units' values in the processor's cache.
        for first in range(0, len(matrix), self.tighten_at_once):
            rows = slice(first, first + self.tighten_at_once)
            self._first_layer[rows] += net.biases[0]
            inputs, outputs = net.forward(self._first_layer[rows])
            self._scores[:, rows] = inputs[-1].T
            for group in groups:
                tangents = _tangents(net, inputs, outputs, columns[group], reach[rows, group])
                self._gradients[:, group, rows], self._deviations[:, group, rows] = tangents
        self.start = Bounds.around(self._scores, self._error)

    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds from each path's start to its last step.

        The bounds are linear in the step, so their extremes are at the two ends.
        """
        change = self._gradients[:, :, None] * self._shifts
        deviation = self._deviations[:, :, None] * np.abs(self._shifts)
        return self.start.widened_by(change - deviation, change + deviation)

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths, from the tangents."""
        shifts = self._grid.of(paths) - self._values[paths.move, paths.row]
        change = self._gradients[:, None, paths.move, paths.row] * shifts
        error = self._deviations[:, None, paths.move, paths.row] * np.abs(shifts)
        error += self._error[paths.row]
        return Bounds.around(self._scores[:, None, paths.row] + change, error)

    def tighten(self, paths: Paths, step: int) -> Bounds:
        """Return (scores, paths) bounds at one step, by running the net on the moved rows.

        Only one column has moved, so the first layer needs just a rank-one update.
        """
        shifts = self._grid.at(paths, step) - self._values[paths.move, paths.row]
        first_layer = self._weights.take(paths.move, axis=0)
        first_layer *= shifts[:, None]
        first_layer += self._first_layer.take(paths.row, axis=0)
        inputs, _ = self._net.forward(first_layer)
        return Bounds.around(inputs[-1].T, self._error[paths.row])
