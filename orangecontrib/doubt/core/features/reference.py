"""The reference: the rows that scales, ranges and typical values are read from."""

from collections.abc import Callable

import numpy as np

from ..model.sample import Sample
from ..util.arrays import Name
from ..util.errors import DoubtError

#: Fewer known values than this say nothing about a column, unless the model was trained on them.
MIN_REFERENCE = 20


class TooFewRows(DoubtError):
    """A scale would have to be guessed."""


Reference = Callable[[Name], Sample]


def judged_rows_as_reference(read: Reference) -> Reference:
    """For when the training rows are not at hand. It refuses to guess from a handful."""

    def guarded(name: Name) -> Sample:
        sample = read(name)
        count = np.count_nonzero(np.isfinite(sample.values))
        if count < MIN_REFERENCE and (count or len(sample.values) < MIN_REFERENCE):
            raise too_few_rows(name)
        return sample

    return guarded


def too_few_rows(name: Name) -> TooFewRows:
    return TooFewRows(
        f"The model does not carry its training data, and these rows have too few values of "
        f"'{name}' to tell what is typical.\nConnect the training rows to Data and these to Test "
        "Data, or choose the features.\nIn Python, give reference= or features=."
    )
