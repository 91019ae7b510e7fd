"""scikit-learn estimators, Pipelines and callables, with arrays and DataFrames."""
