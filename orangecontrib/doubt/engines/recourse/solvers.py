"""Chooses the exact recourse solver for an engine.

The core may not import the engines, so `recourse` and What If pass `solver_for` to `WaySearch`.

An engine is a fast stand-in that bounds the model's scores. An encoding tells what a changeable
feature's values become in the engine's columns, and a route is the preprocessing of one column.
"""

from ...core.model.engine import guard_engine
from ...core.recourse.engine_context import EngineContext
from ...core.recourse.solver import Solver
from ..preprocessing.routed import RoutedEngine, varies
from .additive import additive_solver
from .trees import tree_solver


def solver_for(context: EngineContext) -> Solver | None:
    """Return the solver for trees or for an additive model; None if neither applies."""
    engine, encodings = context.attached.engine, context.encoded_actions
    if encodings is None or not context.attached.decision.convex:
        return None
    with guard_engine():
        if isinstance(engine, RoutedEngine):
            # The engine preprocesses further, as into dummies of bins, whose effects still add up.
            engine, sources, routes = engine.unwrapped()
            further = {i: (sources[i], route) for i, route in enumerate(routes) if varies(route)}
            # Only the additive solver is tried for such an engine.
            return additive_solver(engine, [encoded.extended(further) for encoded in encodings])
        return tree_solver(engine, encodings) or additive_solver(engine, encodings)
