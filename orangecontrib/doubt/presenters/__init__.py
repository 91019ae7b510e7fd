"""What the widgets show, worked out without Qt.

Start with analysis/, which computes the Analysis for Sensitivity Doubt. plot/ and what_if/ read it
for the Doubt Plot and What If widgets.
"""
