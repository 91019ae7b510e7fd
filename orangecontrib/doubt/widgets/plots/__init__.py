"""Plots: plain values in, a selection out."""
