"""`audit` on a Table whose rows have weights."""

import re
from functools import partial

import numpy as np
import pytest
from helpers import changed, people
from Orange.classification import LogisticRegressionLearner
from Orange.data import Table
from scipy import stats

from orangecontrib.doubt import DoubtError, Validation, analyze, audit, validate
from orangecontrib.doubt.core.audit.bins import Attribute, bins_of
from orangecontrib.doubt.core.audit.charts import charts_of
from orangecontrib.doubt.core.audit.counts import MarkedRows
from orangecontrib.doubt.core.audit.rates import Rate
from orangecontrib.doubt.core.audit.segments import find_segments
from orangecontrib.doubt.core.model.sample import Sample

DATA = people(missing=0.03)
WEIGHTS = np.random.default_rng(0).integers(0, 6, len(DATA)) ** 2
TOWN = DATA.get_column("town")


@pytest.fixture(scope="module")
def model():
    return LogisticRegressionLearner()(DATA)


def weighted(weights):
    return Table.from_numpy(DATA.domain, DATA.X, DATA.Y, DATA.metas, np.array(weights, float))


def town_audit(model, data):
    return audit(analyze(model, data, limit=10, reference=DATA), "town", decision="good")


def test_every_share_is_that_of_rows_repeated_by_their_weight(model):
    own = town_audit(model, weighted(WEIGHTS))
    repeated = town_audit(model, DATA[np.repeat(np.arange(len(DATA)), WEIGHTS)])

    def shares(report):
        for chart in charts_of(report.findings, 40):
            yield from ((chart.title, m.name, f"{m.overall:.9f}") for m in chart.measures)
            for line in chart.sections[0].lines:  # Repeated rows would give false segments.
                if any(rate.weight for rate in line.rates):
                    yield chart.title, line.label, [f"{rate.share:.9f}" for rate in line.rates]

    assert list(shares(own)) == list(shares(repeated))
    for index in (2, 6, 7):
        percentages = (re.findall(r"[\d.]+%", each.sentences[index]) for each in (own, repeated))
        assert next(percentages) == next(percentages) != []
    assert own.groups["Rows"].sum() == len(DATA)
    assert "rows are weighted" in own.sentences[0] and "weighted" not in repeated.to_html()


def test_shares_follow_the_rows_that_a_split_judges():
    result = validate(
        LogisticRegressionLearner(), weighted(WEIGHTS), validation=Validation("split")
    )
    report, rows = audit(result, "town"), result.rows
    in_a, weights = TOWN[rows] == 0, WEIGHTS[rows]
    wrong = result.prediction != DATA.Y[rows]
    assert report.groups["Error rate"][0] == pytest.approx(
        np.average(wrong, weights=weights * in_a)
    )
    turned = result.models.first.model(changed(DATA[rows], "town", 2)) != result.prediction
    swap = report.swaps.query("From == 'a' and To == 'c'").iloc[0]
    assert swap["Share changed"] == pytest.approx(np.average(turned, weights=weights * in_a))
    assert (swap["Rows"], swap["Changed"]) == (in_a.sum(), turned[in_a].sum())


def test_the_scale_of_the_weights_is_no_evidence(model):
    def note(data):
        return town_audit(model, data).to_html()

    assert note(weighted(WEIGHTS * 1024)) == note(weighted(WEIGHTS / 1024))
    assert note(weighted(np.full(len(DATA), 50))) == note(weighted(np.ones(len(DATA))))


def test_a_group_without_weight_has_no_rates(model):
    report = town_audit(model, weighted(TOWN != 0))
    assert report.groups["Doubt rate"].isna().tolist() == [True, False, False, False]
    assert "nan" not in report.to_html()


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([np.nan, *WEIGHTS[1:]], "missing, infinite or negative in 1 row"),
        ([-1, -1, *WEIGHTS[2:]], "negative in 2 rows"),
        (0 * WEIGHTS, "All rows have a weight of 0"),
    ],
)
def test_unusable_weights_are_refused(model, weights, words):
    data = weighted(WEIGHTS)
    with data.unlocked():
        data.W[:] = weights
    with pytest.raises(DoubtError, match=words):
        town_audit(model, data)


def test_weights_that_follow_the_outcome_leave_fishers_test_as_it_is():
    marked, own = np.arange(200) % 9 < np.repeat([2, 4], 100), np.arange(200) < 100
    marks = MarkedRows(marked, np.where(marked, 7.0, 1))
    plain = stats.fisher_exact([np.bincount(marked[rows]) for rows in (own, ~own)]).pvalue
    assert Rate.of(marks[own]).differs_from_rest(Rate.of(marks)) == pytest.approx(plain)


def test_intervals_cover_the_truth_when_the_rare_rows_are_heavy():
    random, covered = np.random.default_rng(1), 0
    for _ in range(400):
        marked = random.random(500) < 0.03
        low, high = Rate.of(MarkedRows(marked, np.where(marked, 5.0, 1))).interval
        covered += low <= 0.15 / 1.12 <= high
    assert covered >= 365


VALUES = np.random.default_rng(2).integers(0, 5, (4, 600))
COLUMNS = [
    bins_of(Attribute(f"c{i}", partial(Sample, values * 1.0)), np.arange(600), 10)
    for i, values in enumerate(VALUES)
]


def test_weights_do_not_turn_noise_into_segments():
    random, listed = np.random.default_rng(3), 0
    for _ in range(25):
        doubt = random.random(600) < 0.4
        by_group, by_outcome = np.where(VALUES[0] == 0, 50.0, 1), np.where(doubt, 1, 10.0)
        for weights in (random.lognormal(0, 1.5, 600), by_group, by_outcome):
            listed += bool(find_segments(COLUMNS, doubt, float, weights=weights).listed)
    assert listed <= 3


def test_a_segment_that_only_the_weights_show():
    doubt, own = np.random.default_rng(4).random(600) < 0.5, VALUES[1] == 4
    weights = np.where(doubt == own, 6.0, 1)
    assert not find_segments(COLUMNS, doubt, float).listed
    (segment,) = find_segments(COLUMNS, doubt, float, weights=weights).listed
    assert segment.name == "c1 is 4"
    assert segment.rate.share == pytest.approx(np.average(doubt, weights=weights * own))
    assert segment.elsewhere.share == pytest.approx(np.average(doubt, weights=weights * ~own))
