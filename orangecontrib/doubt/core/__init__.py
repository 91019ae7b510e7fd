"""The method itself, on plain arrays, with no Orange and no Qt.

Start at `run.py`, which plans an analysis and runs it. Each folder imports only those before it
here: `util`, `model` (asking a model), `features` (what may move, and how far), `search` (finding
flips), `explain`, `recourse` (ways to another class), `evaluate` and `audit`.
"""
