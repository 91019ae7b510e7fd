"""Finds the solver that serves an engine."""

from ...core.model.engine import engine_at_work
from ...core.recourse.engine_context import Guide
from ...core.recourse.solver import Solver
from ..preprocessing.routed import RoutedEngine, varies
from . import additive, trees


def solver_for(guide: Guide) -> Solver | None:
    engine, feeds = guide.attached.engine, guide.feeds
    if feeds is None or not guide.attached.decision.convex:
        return None
    with engine_at_work():
        if isinstance(engine, RoutedEngine):  # such as dummies of bins, which still add up
            engine, picks, routes = engine.opened()
            onwards = {at: (picks[at], own) for at, own in enumerate(routes) if varies(own)}
            return additive.solver(engine, [feed.onwards(onwards) for feed in feeds])
        return trees.solver(engine, feeds) or additive.solver(engine, feeds)
