"""Finds and sorts What If's cases without a loop over the rows."""

import numpy as np
import pandas as pd

from ...core.util.arrays import Array
from ..analysis.analysis import Analysis, ModelRun


def matching(analysis: Analysis, run: ModelRun, text: str) -> Array:
    """(judged rows) those whose number, class, or a meta such as a name, has each word."""
    result, data = run.result, analysis.data
    found = np.ones(len(result), bool)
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
        found &= has_word
    return found


def sort_keys(analysis: Analysis, run: ModelRun, positions: Array, column: int) -> Array:
    """For the columns Row, Change and Class. `positions` are most fragile first."""
    if column == 0:
        return run.result.rows[positions]
    if column == 1:
        return np.arange(len(positions))
    names = [name.casefold() for name in analysis.class_names]
    ranks = np.arange(len(names)) if analysis.cutoffs else np.argsort(np.argsort(names))
    return ranks[run.result.prediction[positions]]
