"""The data behind the two views of Doubt Plot, without Qt.

`cases.py` is for the panels of single rows, and `overview.py` for the heat map of all rows.
"""
