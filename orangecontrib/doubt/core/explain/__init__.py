"""Says where and why a row's class changes, once the search has found that it does.

Start with `explained_result.py`, which is what `analyze` returns. `flips.py` leads a doubtful row
through the steps to its sentence, `coverage.py` has the words for the other rows, and
`annotations.py` puts it all into columns. `chance.py` stands apart: it estimates flip chances.
"""
