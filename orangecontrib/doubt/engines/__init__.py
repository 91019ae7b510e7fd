"""Engines bound a model's scores along many moves at once. Each family has its own file."""
