"""Engines bound a model's scores under many changes at once, so the model is seldom called.

An engine answers at points (`at`), along the steps of one column at a time (`sweep`) and over
boxes (`upper_bound`); `core/model/engine.py` defines these. Its bounds include rounding error.
Start with `families.py`, which finds an estimator's engine, and `additive/linear.py`, the simplest.
"""
