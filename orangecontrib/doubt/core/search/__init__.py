"""Finds the moves that change a row's class.

Start with `blocks.search_all`. For each block of rows it runs `single`, then `joint` if the plan
asks for it, checks them against the model in `verification`, and returns a `result.Result`.
"""
