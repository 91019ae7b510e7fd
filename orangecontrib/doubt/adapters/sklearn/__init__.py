"""The adapter for scikit-learn's estimators and plain functions, with arrays and data frames.

Start at `entry.py`, which builds the `SklearnAdapter` of `adapter.py`. That learns what a model
does to its columns from `trace.py`, reads the data by `data.py`, and changes it by `writing.py`.
"""
