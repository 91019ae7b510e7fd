"""Decides which features may change, and how.

Start with `planner.Planner`. It turns the user's settings, the `default_rule` and the `reference`
rows into a `plan.Plan`, which has a `nudges.Nudge` for each feature and gives the search its
`moves`. `dummy_recognition` and `misread` tell what the data's columns really hold.
"""
