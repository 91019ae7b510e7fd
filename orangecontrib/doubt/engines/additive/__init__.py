"""Engines for the models in which each column adds its own term to the scores."""
