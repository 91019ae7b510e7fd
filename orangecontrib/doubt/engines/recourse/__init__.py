"""Solvers that prove a way to be the cheapest, for the engines whose shape allows it."""
