"""One engine for all tree models, and a converter to its `Tree` form for each library.

Start at `engine.py`, then read one converter, such as `from_sklearn.py`.
"""
