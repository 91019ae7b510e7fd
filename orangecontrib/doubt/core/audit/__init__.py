"""The audit: where a model is fragile, for whom, and a note that says so.

Start with `report.py`, which runs an audit on the `Facts` that an adapter supplies. `segments.py`
finds where doubt gathers, and `protected.py` and `swaps.py` compare groups. Their figures meet in
`findings.py`, from which `summary.py`, `charts.py` and `note.py` make words and plots. The
statistics are in `counts.py`, `rates.py` and `conditions.py`.
"""
