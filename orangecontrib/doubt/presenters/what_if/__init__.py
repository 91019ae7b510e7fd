"""What the What If widget computes and says, without Qt.

A case is the one row that the user is looking at. Start with `job.py`, which runs the two halves:
`simulator.py` predicts the case with the user's edits, and `adviser.py` finds ways to another
class. `case_words.py` and `letter.py` put those into words, and `case_list.py` lists the cases.
"""
