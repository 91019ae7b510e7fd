"""Connects each library's models and data to the core, by a subclass of `ModelAdapter` for each.

Start at `sklearn/adapter.py` or `orange/adapter.py`. Callers come in through each `entry.py`.
"""
