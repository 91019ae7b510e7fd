"""The search that moves all numeric features at once, and proves rows stable.

Start with `search.search_jointly`. It works on a `box.Box`, by `branch_and_bound` where an engine
can bound the model's scores, and by `random_search` elsewhere.
"""
