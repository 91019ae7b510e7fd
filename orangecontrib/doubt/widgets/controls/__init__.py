"""The tables and fields that the widgets are made of.

Start with `fields.py` and `table.py`, which most of the other files build on.
"""
