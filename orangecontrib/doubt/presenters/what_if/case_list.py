"""Chooses, searches and sorts the cases in What If's list.

It works on whole columns, as the list may be long. A position is an index among the judged rows.
"""

import numpy as np
import pandas as pd
from Orange.data import Table

from ...core.util.arrays import Array
from ..analysis.analysis import Analysis, ModelRun


def offered_cases(analysis: Analysis, run: ModelRun, subset: Table | None) -> tuple[Array, bool]:
    """Return the positions to list, most fragile first, and whether `subset` had to be ignored.

    Only the rows of `subset` are listed, unless it is empty or none of its rows was judged.
    """
    result = run.result
    positions = np.append(result.most_fragile(), np.flatnonzero(~result.doubt))
    if not subset:
        return positions, False
    in_subset = np.isin(analysis.data.ids[result.rows[positions]], subset.ids)
    return (positions[in_subset], False) if in_subset.any() else (positions, True)


def matching(analysis: Analysis, run: ModelRun, text: str) -> Array:
    """Return a mask of the judged rows that match every word of `text`, in upper or lower case.

    A word matches if it is part of the predicted class's name or of a meta's text, or if it equals
    the row's number or a numeric meta.
    """
    result, data = run.result, analysis.data
    matches = np.ones(len(result), bool)
    for word in text.casefold().split():
        classes = [i for i, name in enumerate(analysis.class_names) if word in name.casefold()]
        has_word = np.isin(result.prediction, classes)
        number = float(word) if word.isdecimal() else np.nan
        has_word |= result.rows + 1 == number
        for variable in data.domain.metas:
            values = data.get_column(variable)[result.rows]
            if variable.is_string:
                texts = pd.Series(values, dtype=object).astype(str).str.casefold()
                has_word |= texts.str.contains(word, regex=False).to_numpy(bool)
            elif variable.is_discrete:
                codes = [i for i, name in enumerate(variable.values) if word in name.casefold()]
                has_word |= np.isin(values, codes)
            else:
                has_word |= values == number
        matches &= has_word
    return matches


def sort_keys(analysis: Analysis, run: ModelRun, positions: Array, column: int) -> Array:
    """Return a number to sort each position by, for column 0 (Row), 1 (Change) or 2 (Class).

    `positions` must have the most fragile first, which is the order of Change. Classes sort by
    name, but the bands of a regression keep their order.
    """
    if column == 0:
        return run.result.rows[positions]
    if column == 1:
        return np.arange(len(positions))
    names = [name.casefold() for name in analysis.class_names]
    ranks = np.arange(len(names)) if analysis.cutoffs else np.argsort(np.argsort(names))
    return ranks[run.result.prediction[positions]]
