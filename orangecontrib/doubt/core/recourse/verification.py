"""Holds the engine and the lineage to the untraced model, over all that a way may change."""

import numpy as np

from ..model.evaluator import Evaluator
from ..model.perturbations import Cells, Perturbations
from ..model.probes import boundary_probes, rare_rows, structure_probes
from ..util.arrays import Array
from .action_set import ActionSet
from .actions import example_perturbations

#: The probes that change one feature, unless the features have more ends and categories.
SINGLE_PROBES = 64
#: The probes that take all their values from rows of the reference.
EXAMPLE_PROBES = 24


def verify_shortcuts(
    evaluator: Evaluator, action_set: ActionSet, prediction: Array, boxes: bool
) -> None:
    """Raise an EngineFailure on any mismatch. `boxes` also tests the engine's bounds over boxes."""
    adapter, rows = evaluator.adapter, np.arange(len(prediction))
    sample = np.union1d(rare_rows(adapter, rows), [0])
    moves = _single_probes(action_set, sample)
    parts = [
        Perturbations(sample),
        moves,
        boundary_probes(evaluator, moves, prediction),
        structure_probes(adapter, sample),
        example_perturbations(action_set.actions).part(0, EXAMPLE_PROBES),
    ]
    probes = Perturbations.joined(parts)
    labels, _ = evaluator.check(probes, Perturbations(rows), boxes)
    evaluator.require(Perturbations(rows), labels[len(probes) :] == prediction)


def _single_probes(action_set: ActionSet, rows: Array) -> Perturbations:
    """Return changes of one feature each: to every category, and to a number's ends and between.

    The rows take turns.
    """
    spread = max(2, SINGLE_PROBES // max(len(action_set.actions), 1))
    features, values = [np.empty(0, int)], [np.empty(0)]
    for index, action in enumerate(action_set.actions):
        count = action.count if action.is_category else min(spread, action.count)
        positions = np.linspace(0, action.count - 1, count).astype(np.int64)
        # The ends come first, as the boundary is most likely to lie before one of them.
        values.append(action.value_at(np.roll(positions, 1)))
        features.append(np.full(count, index))
    feature, value = np.concatenate(features), np.concatenate(values)
    cells = Cells(np.arange(len(feature)), feature, value)
    return Perturbations.of_cells(
        np.resize(rows, len(feature)), [x.name for x in action_set.actions], cells
    )
