"""Finds the solver that serves an engine."""

from ...core.model.engine import engine_at_work
from ...core.recourse.engine_context import EngineContext
from ...core.recourse.solver import Solver
from ..preprocessing.routed import RoutedEngine, varies
from . import additive, trees


def solver_for(context: EngineContext) -> Solver | None:
    engine, encoded_actions = context.attached.engine, context.encoded_actions
    if encoded_actions is None or not context.attached.decision.convex:
        return None
    with engine_at_work():
        if isinstance(engine, RoutedEngine):  # such as dummies of bins, which still add up
            engine, picks, routes = engine.opened()
            onwards = {at: (picks[at], own) for at, own in enumerate(routes) if varies(own)}
            return additive.solver(
                engine, [encoded.extended(onwards) for encoded in encoded_actions]
            )
        return trees.tree_solver(engine, encoded_actions) or additive.solver(engine, encoded_actions)
