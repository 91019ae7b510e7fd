"""Evaluates models, and the doubt flag itself.

`validation` decides which model judges which row, and keeps the `copies` of a row together.
`scorecard` tells whether the flag is worth heeding. `elimination` selects features.
"""
