"""Validation, and whether the flag is worth heeding."""
