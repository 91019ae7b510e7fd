"""The reference: the rows from which the planner reads scales, ranges and typical values.

These are the model's training rows where they are at hand, and otherwise the judged rows.
"""

from collections.abc import Callable

import numpy as np

from ..model.sample import Sample
from ..util.arrays import Name
from ..util.errors import DoubtError

#: Fewer known values than this say nothing about a column, unless the model was trained on them.
MIN_REFERENCE = 20


class TooFewRows(DoubtError):
    """The reference has too few values of a column to tell its scale or its typical values."""


#: Takes a column's name, and returns its values in the reference rows.
Reference = Callable[[Name], Sample]


def judged_rows_as_reference(read: Reference) -> Reference:
    """Return a reference that reads the judged rows, and raises TooFewRows for a mere handful.

    A column that is missing in all of many rows is let through: it has no known values.
    """

    def guarded(name: Name) -> Sample:
        sample = read(name)
        count = np.count_nonzero(np.isfinite(sample.values))
        if count < MIN_REFERENCE and (count or len(sample.values) < MIN_REFERENCE):
            raise too_few_rows(name)
        return sample

    return guarded


def too_few_rows(name: Name) -> TooFewRows:
    """Return the error for a column with too few values, which tells the user what to do."""
    return TooFewRows(
        f"The model does not carry its training data, and these rows have too few values of "
        f"'{name}' to tell what is typical.\nConnect the training rows to Data and these to Test "
        "Data, or choose the features.\nIn Python, give reference= or features=."
    )
