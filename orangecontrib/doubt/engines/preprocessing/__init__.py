"""Lets an engine follow the user's features through the model's preprocessing.

Start with `input_binder.py`, which decides what to put in front of an estimator's engine.
"""
