"""The engine for scikit-learn's neural nets, of any depth. Start with `engine.py`."""
