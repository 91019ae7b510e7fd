"""scikit-learn's estimators and plain functions, with arrays and data frames."""
