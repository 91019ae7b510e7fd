"""`audit`: planted segments, noise, and plain loops."""

import doctest
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from helpers import ROOT, changed, people
from Orange.classification import LogisticRegressionLearner, TreeLearner
from Orange.data import DiscreteVariable, StringVariable, Table, TimeVariable
from Orange.preprocess import Continuize, Normalize
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from orangecontrib.doubt import DoubtError, Validation, analyze, audit, validate
from orangecontrib.doubt.core.audit.bins import Attribute, bins_of
from orangecontrib.doubt.core.audit.segments import find_segments
from orangecontrib.doubt.core.model.sample import Sample
from orangecontrib.doubt.core.util.progress import Cancelled


def crowd(count=3000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "region": random.choice(["north", "south", "east", "west"], count),
            "sex": random.choice(["f", "m"], count),
            "age": random.integers(20, 70, count),
            "height": random.normal(170, 10, count),
        }
    )


def planted(frame, rates, seed=1):
    """A result whose rows are doubtful at these rates, through a column that tells nothing."""
    random = np.random.default_rng(seed)
    doubt = random.random(len(frame)) < rates
    # Each value of x decides by where it lies between two whole numbers.
    x = random.integers(1, 9, len(frame)) + np.where(doubt, 0.001, 0.5)
    result = analyze(lambda rows: (rows["x"] // 1 % 2).to_numpy(int), frame.assign(x=x), ["x"], 1)
    assert result.doubt.tolist() == doubt.tolist()
    return result


def segments_in(frame, doubt):
    def bins(column):
        codes, labels = pd.factorize(column) if column.dtype.kind == "O" else (column, None)
        sample = Sample(np.asarray(codes, float), labels)
        return bins_of(Attribute(column.name, lambda: sample), np.arange(len(frame)), 10)

    return find_segments((bins(column) for _, column in frame.items()), doubt, lambda _: None)


def names_for(frame, where):
    doubt = np.random.default_rng(1).random(len(frame)) < np.where(where, 0.4, 0.05)
    return [segment.name for segment in segments_in(frame, doubt).listed]


def test_a_planted_segment_is_listed_with_its_counts():
    frame = crowd()
    where = (frame["region"] == "north") & (frame["age"] >= 50)
    result = planted(frame, np.where(where, 0.6, 0.03))
    report = audit(result)
    first = report.segments.iloc[0]
    assert sorted(first["Segment"].split(" and ")) == ["age is 50 or more", "region is “north”"]
    assert report.rows_of(0).tolist() == np.flatnonzero(where).tolist()
    assert (first["Rows"], first["Doubtful"]) == (where.sum(), result.doubt[where].sum())
    assert first["Doubt rate elsewhere"] == result.doubt[~where].mean()
    assert first["Doubt rate, low"] < 0.6 < first["Doubt rate, high"]
    assert first["Segment"] in report.summary


def test_pairs_must_say_more_than_their_halves_and_duplicates_go():
    frame = crowd()
    frame["copy"], frame["months"] = frame["region"], 12 * frame["age"] + np.arange(3000) % 12
    north, middle = frame["region"] == "north", frame["age"].between(30, 39)
    assert names_for(frame, north) == ["region is “north”"]
    assert names_for(frame, middle) == ["age is 30 to 39"]
    (segment,) = segments_in(frame, north.to_numpy()).listed
    assert segment.alike == ["copy is “north”"]
    assert sorted(names_for(frame, north | middle)) == ["age is 30 to 39", "region is “north”"]
    # Neither half of these stands out alone.
    crossed = names_for(frame, (frame["sex"] == "f") == (frame["age"] < 45))
    assert [sorted(name.split(" and ")) for name in sorted(crossed, key=len)] == [
        ["age is under 45", "sex is “f”"],
        ["age is 45 or more", "sex is “m”"],
    ]


def test_a_group_is_listed_though_its_numbers_explain_its_doubt():
    frame, random = crowd(), np.random.default_rng(1)
    frame["x"] = 100 + random.normal(size=3000) * np.where(frame["region"] == "north", 4, 25)
    report = audit(analyze(lambda rows: (rows["x"] > 100).to_numpy(), frame, ["x"]))
    assert report.segments["Segment"][0].startswith("x is ")
    assert "region is “north”" in report.segments["Segment"].tolist()


def test_missing_and_rare_values_are_segments():
    frame = crowd()
    rare = np.arange(3000) % 25 == 0
    assert names_for(frame.assign(height=frame["height"].mask(rare)), rare) == ["height is missing"]
    (name,) = names_for(frame.assign(gains=rare * frame["height"].round()), rare)
    assert re.fullmatch(r"gains is \d+ or more", name)


def test_noise_is_listed_in_at_most_one_audit_of_twenty():
    frame, random = crowd(600), np.random.default_rng(2)
    rates = np.resize([0.03, 0.1, 0.5], 200)
    found = [segments_in(frame, random.random(600) < rate) for rate in rates]
    assert min(each.tried for each in found) > 900
    assert sum(bool(each.listed) for each in found) <= 10


def test_a_segment_among_many_columns():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.integers(0, 2, (1500, 300))).add_prefix("c")
    assert names_for(frame, frame["c250"] == 1) == ["c250 is 1"]


@pytest.fixture(scope="module")
def loans():
    frame, random = crowd(400), np.random.default_rng(4)
    score = frame["age"] / 10 + 2 * (frame["sex"] == "f") + (frame["region"] == "east")
    target = pd.Series(np.where(score + random.normal(size=400) > 6, "yes", "no"), name="loan")
    frame.loc[::17, "region"] = None
    frame.loc[::19, "age"] = np.nan
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["region", "sex"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age"]),
    )
    return frame, target, make_pipeline(columns, LogisticRegression())


def test_swaps_match_a_plain_loop_in_every_fold(loans):
    frame, target, model = loans
    result = validate(model, frame, target)
    swaps = audit(result, ["sex", "region", "height"]).swaps
    assert swaps["Feature"].value_counts().to_dict() == {"region": 12, "height": 12, "sex": 2}
    assert not swaps.query("Feature == 'height'")["Changed"].any()
    for _, swap in swaps.query("Feature != 'height'").iterrows():
        own, after = frame[swap["Feature"]] == swap["From"], result.prediction.copy()
        for fold, adapter in enumerate(result.models.adapters):
            rows = own & (result.fold == fold)
            after[rows] = adapter.model.predict(frame[rows].assign(**{swap["Feature"]: swap["To"]}))
        turned = after[after != result.prediction]
        assert (swap["Rows"], swap["Changed"]) == (own.sum(), len(turned))
        assert swap["Became yes"] == (turned == "yes").sum() == len(turned) - swap["Became no"]
    assert swaps.query("Feature == 'sex'")["Changed"].min() > 20


def test_groups_match_pandas(loans):
    frame, target, model = loans
    target = target.mask(np.arange(400) % 7 == 0)
    result = validate(model, frame, target, Validation("split"))
    report = audit(result, "region", decision="yes")
    actual = target.iloc[result.rows]
    rows = frame.iloc[result.rows].fillna({"region": "missing"})
    rows = rows.assign(
        yes=result.prediction == "yes",
        doubt=result.doubt,
        wrong=(actual != result.prediction).astype(float).where(actual.notna()),
    )
    expected = rows.groupby("region")[["yes", "doubt", "wrong"]].mean()
    groups = report.groups.set_index("Group").loc[expected.index]
    np.testing.assert_allclose(groups[["Decided yes", "Doubt rate", "Error rate"]], expected)
    # The ends of Wilson's interval are the rates from which the observed one is just significant.
    for end in (groups["Decided yes, low"], groups["Decided yes, high"]):
        z = (groups["Decided yes"] - end) / np.sqrt(end * (1 - end) / groups["Rows"])
        np.testing.assert_allclose(z.abs(), stats.norm.ppf(0.975))
    assert all(words in report.summary for words in ("“loan”", "a split", "LogisticRegression"))


def test_a_gap_is_called_clear_only_if_it_is():
    def summary(count):
        frame = crowd(count)
        return audit(planted(frame, np.where(frame["sex"] == "f", 0.3, 0.1)), ["sex"]).summary

    assert re.search(r"beyond chance by sex \(the doubt rate is \d+% for “f” against", summary(900))
    assert re.search(r"no more than chance explains \(by sex, the doubt rate is", summary(24))


@pytest.mark.parametrize(
    "prepare", [lambda d: d, Normalize(), Continuize()], ids=["plain", "rescaled", "dummies"]
)
def test_orange_swaps_in_the_users_own_terms(prepare):
    data = people(missing=0.03)
    model = TreeLearner()(prepared := prepare(data))
    report = audit(analyze(model, prepared), [data.domain["town"], "age"])
    before = model(data)
    for _, swap in report.swaps.query("Feature == 'town'").iterrows():
        own = data.get_column("town") == "abc".index(swap["From"])
        after = model(changed(data, "town", "abc".index(swap["To"])))
        assert swap["Changed"] == (after != before)[own].sum()
    swap = report.swaps.query("Feature == 'age'").iloc[2]
    young = data.get_column("age") < float(swap["From"].removeprefix("under "))
    after = model(changed(data, "age", float(swap["To"])))
    assert swap["Changed"] == (after != before)[young].sum() > 0
    assert "trained on 240 of these rows" in report.summary


def test_metas_of_every_kind_are_searched():
    data = people(600)
    result = validate(LogisticRegressionLearner(), data, limit=10)
    marks = (result.doubt ^ (np.arange(600) % 9 == 0)).astype(int)
    for variable, values, words in (
        (DiscreteVariable("desk", ("1st", "2nd")), marks, "desk is “2nd”"),
        (StringVariable("desk"), np.array(["", "Ann"], object)[marks], "desk is “Ann”"),
        (TimeVariable("desk", have_date=1), marks * 86400.0, "desk is 1970-01-02"),
    ):
        fuller = data.add_column(variable, values, to_metas=True)
        report = audit(validate(LogisticRegressionLearner(), fuller, limit=10), ["desk"])
        assert words in report.segments["Segment"][0]
        assert "does not read desk" in report.summary and not report.swaps["Changed"].any()


def count_sentences(report):
    return len(re.split(r"(?<=\.) (?=[A-Z])", report.summary))


def test_every_kind_of_result(loans):
    frame, target, model = loans
    x = np.column_stack((frame["height"], frame["sex"] == "f", np.arange(400) % 5))
    y = x @ (1, 8, 1)
    linear = LogisticRegression(max_iter=500).fit(x, y > 175)
    flipped = (linear.predict(changed(x, 1, 1 - x[:, 1])) != linear.predict(x)).sum()
    bands = np.digitize(y, [170.5, 180.5]) != np.digitize(y + 8 - 16 * x[:, 1], [170.5, 180.5])
    model.fit(frame, target)
    other = frame.assign(sex=frame["sex"].map({"f": "m", "m": "f"}))
    by_sex = (model.predict(other) != model.predict(frame)).sum()
    dated = frame.assign(day=pd.date_range("2020-01-01", periods=400), tags=[[1]] * 400)
    # Polars would read the NaN that stands for a missing text in pandas 3 as the word "NaN".
    polars = pl.DataFrame(frame.fillna({"region": "west"}).to_dict("list"))
    swapped = polars.with_columns(sex=pl.Series(other["sex"].tolist()))
    by_sex_in_polars = (model.predict(swapped) != model.predict(polars)).sum()
    for result, name, count in (
        (analyze(linear, x), 1, flipped),
        (analyze(linear, sp.csr_matrix(x), joint=True), 1, flipped),
        (analyze(linear.predict, x[:1], [0]), 1, 0),
        (validate(LinearRegression(), x, y, cutoffs=[170.5, 180.5]), 1, bands.sum()),
        (analyze(model, polars), "sex", by_sex_in_polars),
        (analyze(lambda rows: model.predict(rows[frame.columns]), dated), "sex", by_sex),
        (analyze(lambda rows: np.zeros(len(rows)), dated), "day", 0),
    ):
        plain, report = audit(result), audit(result, name)
        assert report.swaps["Changed"].sum() == count
        assert plain.swaps.empty and "Changed" in plain.swaps and "Segment" in plain.segments
        assert 5 <= count_sentences(plain) < count_sentences(report) <= 8
        assert "nan" not in report.to_html()
    assert "Error rate" not in report.groups
    errors = audit(analyze(linear, x), 1, target=y > 170).groups
    assert errors["Error rate"] @ errors["Rows"] == (linear.predict(x) != (y > 170)).sum()


def test_the_note_needs_no_other_file_and_keeps_text_as_text():
    class Reader(HTMLParser):
        tags, text = set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags |= {tag, *dict(attributes)}

        def handle_data(self, data):
            self.text += data

    evil = "<script src=x>&amp;"
    domain = Table("titanic").domain
    data = Table("titanic")[::4].copy()
    data.domain = type(domain)(
        [
            v.copy(name=evil + v.name, values=[evil + x for x in v.values])
            for v in domain.attributes
        ],
        DiscreteVariable(evil, (evil + "no", evil + "yes")),
    )
    data.name, learner = evil, LogisticRegressionLearner()
    learner.name = evil
    report, reader = audit(validate(learner, data), evil + "sex"), Reader()
    reader.feed(report.to_html())
    assert "svg" in reader.tags and not reader.tags & {"script", "src", "href"}
    assert all(sentence in reader.text for sentence in report.sentences)
    assert f"{evil}female → {evil}male" in reader.text and "may stand in" in reader.text


@pytest.mark.filterwarnings("ignore:Numbers in")
def test_bad_input_names_its_cure(loans):
    frame, target, model = loans
    frame = frame.assign(name=[f"n{i}" for i in range(400)], pay=["1,5 €", "2,5 €"] * 200)
    result = validate(model, frame, target)
    reads_all = analyze(lambda rows: np.zeros(len(rows)), frame)
    for arguments, options, words in (
        ([frame], {}, "what analyze or validate returns"),
        ([result, ["gender"]], {}, "no column 'gender'.*'sex'"),
        ([result, ["loan"]], {}, "is the target"),
        ([result, [["sex"]]], {}, "list of the columns' names"),
        ([result, ["name"]], {}, "400 values.*Merge"),
        ([reads_all, ["pay"]], {}, "numbers that were read as categories"),
        ([result], {"decision": "maybe"}, "Choose one of 'no', 'yes'"),
        ([result], {"target": [1, 2]}, "each of the 400 rows"),
        ([result], {"target": target.str.upper()}, "as the model does"),
    ):
        with pytest.raises(DoubtError, match=words):
            audit(*arguments, **options)


def test_progress_rises_and_cancels(loans):
    def cancel(done):
        if done > 0.5:
            raise Cancelled

    result, seen = validate(loans[2], *loans[:2]), []
    audit(result, ["sex", "age"], progress=seen.append)
    assert seen == sorted(seen) and seen[0] == 0 and 0.8 < seen[-1] <= 1
    with pytest.raises(Cancelled):
        audit(result, progress=cancel)


def test_the_example_in_the_docs():
    outcome = doctest.testfile(str(ROOT / "docs/audit.md"), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


def test_it_needs_neither_orange_nor_qt():
    script = """
import sys, numpy as np
from orangecontrib.doubt import analyze, audit
result = analyze(lambda x: x[:, 0] > 50, np.arange(1.5, 201).reshape(-1, 2))
assert "<svg" in audit(result, 1).to_html() and result.chance.any()
assert not {"Orange", "AnyQt", "PyQt6", "PyQt5"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
