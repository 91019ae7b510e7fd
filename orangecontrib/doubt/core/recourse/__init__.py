"""Recourse: the cheapest changes after which a model gives a row the wanted class.

The terms follow Ustun, Spangher and Liu (2019). An action changes one feature, at a cost, and a
row's action set holds all that it may do. A point of that set "reaches the goal" if the model gives
the wanted answer there. Such a point is a counterfactual, which users know as a "way".

Start with `search.py`, which runs a request, and `action_set.py`, which defines points.
"""
