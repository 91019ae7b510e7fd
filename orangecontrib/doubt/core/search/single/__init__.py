"""The search that moves one feature at a time."""
