"""Segments that only say where the decision boundary is must not displace a planted one."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from orangecontrib.doubt import analyze, audit
from orangecontrib.doubt.core.audit.bins import Attribute, bins_of
from orangecontrib.doubt.core.audit.segments import find_segments
from orangecontrib.doubt.core.model.sample import Sample

PLANTED = {
    "two categories": "g3 == 'b' and g7 == 'c'",
    "a category and a number": "g3 == 'b' and age >= 50",
    "one category": "g3 == 'b'",
}


def crowd_at_499(query, seed, count=4000):
    """Return rows and a mask of the planted ones, half of which lie just under x = 500."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({f"g{i}": random.choice(list("abcd"), count) for i in (3, 5, 7)})
    frame = frame.assign(age=random.integers(20, 70, count), x=random.uniform(0, 1000, count))
    planted = frame.eval(query).to_numpy()
    frame.loc[planted & (random.random(count) < 0.5), "x"] = 499
    return frame, planted


def audit_of(frame):
    return audit(analyze(lambda rows: (rows["x"] > 500).to_numpy(), frame))


def is_listed(report, planted):
    rows = np.flatnonzero(planted)
    return any(np.array_equal(report.rows_of(i), rows) for i in report.segments.index)


@pytest.mark.parametrize("query", PLANTED.values(), ids=PLANTED)
@pytest.mark.parametrize(("seed", "count"), [(0, 1500), (1, 4000), (2, 12_000)])
def test_the_planted_segment_is_listed(query, seed, count):
    frame, planted = crowd_at_499(query, seed, count)
    assert is_listed(audit_of(frame), planted)


def test_a_half_of_the_pair_is_not_listed_with_the_boundary():
    frame, _ = crowd_at_499(PLANTED["two categories"], 1)
    names = audit_of(frame).segments["Segment"]
    assert names.str.contains("g3|g7").sum() == 1 and names[0].startswith("x is")


def test_a_copy_of_the_deciding_column_does_not_displace_the_pair():
    frame, planted = crowd_at_499(PLANTED["two categories"], 3)
    fifths = np.array(list("vwxyz"))[(frame["x"] // 200).astype(int)]
    assert is_listed(audit_of(frame.assign(fifth=fifths)), planted)


def test_many_segments_on_the_boundary_leave_room():
    random = np.random.default_rng(4)
    marks = {f"c{i}": random.random(6000) < 0.03 for i in range(13)}
    *inputs, last = marks
    doubt = np.any([marks[name] for name in inputs], axis=0)
    doubt |= marks[last] & (random.random(6000) < 0.5)
    columns = [
        bins_of(Attribute(name, partial(Sample, values * 1.0)), np.arange(6000), 10)
        for name, values in marks.items()
    ]
    names = [segment.name for segment in find_segments(columns, doubt, float, inputs).listed]
    assert len(names) == 10 and names[-1] == "c12 is 1"
