"""Finds the moves that change a row's class."""
