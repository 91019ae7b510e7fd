"""The widgets' plots, which take plain values and report what the user selects.

Start with `figure.py`, the base of the painted plots in `cases.py`, `overview.py` and `rates.py`.
`curves.py` is the line plot, and `scores.py` fills it for Doubt Score.
"""
