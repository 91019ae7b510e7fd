"""Connects each library's models and data to the core."""
