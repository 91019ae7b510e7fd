"""Solvers that prove a way to be the cheapest, for the engines whose structure allows it.

Start with `solvers.py`, which chooses between the knapsack of `additive.py` and the branch and
bound of `trees.py`. Their interface is `Solver`, in `core/recourse/solver.py`.
"""
