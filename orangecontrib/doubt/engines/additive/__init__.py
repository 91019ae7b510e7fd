"""Engines for models in which each column adds its own term to the scores. Start at `linear.py`."""
