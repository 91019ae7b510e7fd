"""Finds the solver that serves an engine."""

from ...core.recourse.guide import Guide
from ...core.recourse.solver import Solver
from ...core.search.engine import engine_at_work
from . import additive, trees


def solver_for(guide: Guide) -> Solver | None:
    if guide.feeds is None or not guide.attached.decision.convex:
        return None
    with engine_at_work():
        return trees.solver(guide) or additive.solver(guide)
