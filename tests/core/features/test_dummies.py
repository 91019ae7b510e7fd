"""Dummies of one category are one feature, however they were made.

Each test compares with a plain loop that encodes changed raw rows and asks the model.
"""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from Orange.classification import LogisticRegressionLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from widget_case import ViewerCase

from orangecontrib.doubt import (
    DoubtClassifier,
    HesitantModel,
    Nudge,
    analyze,
    audit,
    recourse,
    validate,
)
from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit
from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf

VALUES = {"years": range(12), "home": ("free", "own", "rent"), "sex": ("female", "male")}
GRID = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES))
RANDOM = np.random.default_rng(0)
RAW = GRID.iloc[RANDOM.integers(len(GRID), size=200)].reset_index(drop=True)
SCORE = RAW.years / 3 + RAW.home.map({"free": 1, "own": 3, "rent": 0}) + (RAW.sex == "male")
Y = (SCORE + RANDOM.normal(0, 0.5, len(RAW)) > 4).to_numpy(int)
SWAP = Nudge("category")


def dummies(raw, **options):
    kinds = {name: pd.CategoricalDtype(VALUES[name]) for name in ("home", "sex")}
    return pd.get_dummies(raw.astype(kinds), **options)


def saved_table(raw, categorical=False, **options):
    """What File reads after Continuize and Save Data: no column has a formula."""
    frame = dummies(raw, prefix_sep="=", dtype=float, **options)
    variables = [
        DiscreteVariable(name, ("0", "1"))
        if categorical and "=" in name
        else ContinuousVariable(name)
        for name in frame
    ]
    domain = Domain(variables, DiscreteVariable("loan", ("no", "yes")))
    return Table.from_numpy(domain, frame.to_numpy(float), np.resize(Y, len(raw)))


FORMS = {
    "bool": dummies,
    "uint8": lambda raw: dummies(raw, dtype="uint8"),
    "float": lambda raw: dummies(raw, dtype=float, dummy_na=True),
    "nullable": lambda raw: dummies(raw, dtype="boolean"),
    "first dropped": lambda raw: dummies(raw, dtype=int).drop(columns="home_free"),
    "polars": lambda raw: pl.DataFrame(dummies(raw, dtype="uint8").to_dict("list")),
    "Orange": saved_table,
    "Orange, categorical": lambda raw: saved_table(raw, categorical=True),
    "Orange, first dropped": lambda raw: saved_table(raw, drop_first=True),
}
MODELS = {
    "linear": lambda: LogisticRegression(),
    "tree": lambda: DecisionTreeClassifier(max_depth=4, random_state=0),
    "forest": lambda: RandomForestClassifier(5, max_depth=4, random_state=0),
    "scaled": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "projected": lambda: make_pipeline(PCA(4), LogisticRegression()),
    "voting": lambda: VotingClassifier(
        [(name, MODELS[name]()) for name in ("scaled", "tree")], voting="soft"
    ),
}


def fitted(encode, family="linear"):
    """A model, and a function that gives its classes for raw rows."""
    data = encode(RAW)
    if isinstance(data, Table):
        model = LogisticRegressionLearner()(data)
        return model, lambda raw: model(encode(raw))
    model = MODELS[family]().fit(data, Y)
    return model, lambda raw: model.predict(encode(raw))


def matrix(data):
    return np.asarray(data.X if isinstance(data, Table) else data.to_numpy(), float)


def decoded(data, encode):
    """The raw rows. It fails for a row with two homes, or none."""
    places = {tuple(row): place for place, row in enumerate(matrix(encode(GRID)))}
    return GRID.iloc[[places[tuple(row)] for row in matrix(data)]].reset_index(drop=True)


def swap_flips(predict, name):
    return np.any([predict(RAW.assign(**{name: v})) != predict(RAW) for v in VALUES[name]], axis=0)


def least_costs(predict, rows, allowed=lambda row: True):
    good, costs = predict(GRID) == 1, []
    for _, row in rows.iterrows():
        cost = abs(GRID.years - row.years) / RAW.years.std(ddof=0)
        cost = cost + (GRID.home != row.home) + (GRID.sex != row.sex)
        costs.append(np.min(cost.to_numpy()[good & allowed(row)], initial=np.inf))
    return costs


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("form", "family"),
    [(form, "linear") for form in FORMS] + [("bool", family) for family in list(MODELS)[1:]],
)
def test_ways_swaps_and_audits(form, family):
    encode = FORMS[form]
    (model, predict), data = fitted(encode, family), encode(RAW)
    ways = recourse(model, encode(RAW[:20]), 1, reference=data)
    np.testing.assert_allclose(ways.cost, least_costs(predict, RAW[:20]))
    assert ways.optimal.all() and (predict(decoded(ways.best(), encode)) == 1).all()
    assert ways.to_frame()["Sentence"].str.contains("hange home from “rent” to “own”").any()

    result = analyze(model, data, {"home": SWAP})
    np.testing.assert_array_equal(result.doubt, swap_flips(predict, "home"))
    flipped = result.flipped()
    np.testing.assert_array_equal(predict(decoded(flipped, encode)) != predict(RAW), result.doubt)
    if not isinstance(data, Table):
        assert list(flipped.dtypes) == list(data.dtypes)

    dummy = "sex=male" if isinstance(data, Table) else "sex_male"
    for protected in (["sex"], [dummy], ["sex", dummy]):
        swaps = audit(result, protected).swaps
        assert swaps["Rows"].sum() == len(RAW)
        assert swaps["Changed"].sum() == swap_flips(predict, "sex").sum() > 0


@pytest.mark.parametrize("family", ["linear", "tree"])
def test_ways_are_proven_without_trying_every_point(family, monkeypatch):
    monkeypatch.setattr(
        "orangecontrib.doubt.core.recourse.search.has_few_points", lambda *_, **__: False
    )
    model, predict = fitted(dummies, family)
    ways = recourse(model, dummies(RAW[:20]), 1, reference=dummies(RAW))
    np.testing.assert_allclose(ways.cost, least_costs(predict, RAW[:20]))
    assert ways.optimal.all()


@pytest.mark.parametrize(("form", "own"), [("uint8", "home_own"), ("Orange", "home=own")])
def test_a_dummy_may_still_be_named(form, own):
    encode = FORMS[form]
    (model, predict), data, rows = fitted(encode), encode(RAW), RAW[:40]
    is_own = (GRID.home == "own").to_numpy()
    for limit, allowed in {
        "fixed": lambda row: (GRID.home == row.home).to_numpy(),
        "up": lambda row: is_own >= (row.home == "own"),
        "down": lambda row: is_own <= (row.home == "own"),
    }.items():
        for to, wanted in ((1, predict), (0, lambda raw: 1 - predict(raw))):
            ways = recourse(model, encode(rows), to, reference=data, **{limit: [own]})
            np.testing.assert_allclose(ways.cost, least_costs(wanted, rows, allowed))
    result = analyze(model, data, {own: SWAP, own.replace("own", "rent"): SWAP})
    np.testing.assert_array_equal(result.doubt, swap_flips(predict, "home"))


def test_a_dummy_may_still_be_nudged_as_a_number():
    data = dummies(RAW, dtype=float)
    model = LogisticRegression().fit(data, Y)
    result = analyze(model, data, {"home_own": Nudge(), "home": SWAP}, limit=50, step=50)
    moved = [model.predict(data.assign(home_own=data.home_own * by)) for by in (0.5, 1.5)]
    expected = np.any(moved != model.predict(data), axis=0)
    assert expected.any()
    np.testing.assert_array_equal(np.isfinite(result.first_flip[:, 0]).any(axis=1), expected)


def test_the_reference_decides_whichever_rows_are_judged():
    flags = np.random.default_rng(1).random((len(RAW), 2)) < 0.5
    data = dummies(RAW).assign(owns_car=flags[:, 0], owns_phone=flags[:, 1])
    model = LogisticRegression().fit(data, flags.all(axis=1))
    for rows in (data[flags[:, 0] != flags[:, 1]], data[flags[:, 0] > flags[:, 1]][:1]):
        best = recourse(model, rows, True, reference=data).best()
        assert (best.owns_car & best.owns_phone).all()
        assert analyze(model, rows, {"home": SWAP}, reference=data).features == ["home"]


def test_a_missing_category_is_tried_at_typical_values():
    encode, holes = FORMS["float"], RAW.assign(home=RAW.home.mask(RAW.index % 5 == 0))
    model = LogisticRegression().fit(encode(holes), Y)
    result = analyze(model, encode(holes), ["years"], limit=0.001, step=0.001, missing=True)
    filled = [model.predict(encode(holes.fillna({"home": home}))) for home in VALUES["home"]]
    expected = np.any(filled != model.predict(encode(holes)), axis=0)
    assert expected.any()
    np.testing.assert_array_equal(result.doubt, expected)
    assert (result.flipped().filter(like="home").sum(axis=1) == 1).all()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_saved_models_keep_their_categories_for_a_single_row():
    data = dummies(RAW, dtype=int)
    classifier = DoubtClassifier(LogisticRegression(), {"home": SWAP}).fit(data, Y)
    classifier = pickle.loads(pickle.dumps(classifier))
    expected = swap_flips(lambda raw: classifier.predict(dummies(raw)), "home")
    for rows in (data, data.to_numpy()):
        assert [classifier.analyze(rows[i : i + 1]).doubt[0] for i in range(8)] == [*expected[:8]]

    (model, predict), table = fitted(saved_table), saved_table(RAW)
    plan = analyze(model, table, {"home": SWAP}).plan
    hesitant = pickle.loads(pickle.dumps(HesitantModel(model, plan)))
    assert [hesitant(row) == 2 for row in table[:8]] == [*swap_flips(predict, "home")[:8]]


def test_a_plan_from_before_keeps_its_moves():
    data = dummies(RAW, dtype=int)
    classifier = DoubtClassifier(LogisticRegression(), {"home": SWAP}).fit(data, Y)
    state = classifier.plan_.to_data()
    del state["dummies"]
    state["nudges"], state["categories"] = {"home_own": vars(SWAP)}, {"home_own": (0.0, 1.0)}
    classifier.plan_ = classifier.plan_.from_data(state | {"format": 2})
    alone = classifier.predict(data.assign(home_own=1 - data.home_own)) != classifier.predict(data)
    np.testing.assert_array_equal(classifier.analyze(data).doubt, alone)


def test_with_no_number_to_move_the_default_swaps_whole_categories():
    data = dummies(RAW, dtype=int).drop(columns="years")
    assert analyze(LogisticRegression().fit(data, Y), data).features == ["home", "sex"]


def test_validation_swaps_the_category():
    for result, encode in (
        (validate(LogisticRegression(), dummies(RAW), Y, features={"home": SWAP}), dummies),
        (
            validate(LogisticRegressionLearner(), saved_table(RAW), features={"home": SWAP}),
            saved_table,
        ),
    ):
        assert result.doubt.any()
        np.testing.assert_array_equal(
            decoded(result.flipped(), encode).home != RAW.home, result.doubt
        )


class TestWidgets(ViewerCase):
    DATA = saved_table(RAW)
    MODEL = LogisticRegressionLearner()(DATA)

    def source(self):
        return self.doubt(self.DATA, models=[self.MODEL])

    def test_what_if_has_one_dial_and_valid_ways(self):
        source = self.doubt(self.DATA[:60], LogisticRegressionLearner())
        widget = self.view(OWWhatIf, self.output(source, "Analysis"))
        assert set(widget.panel.rows) == set(VALUES)
        widget.panel.edited.emit("home", 2)
        assert decoded(self.output(widget, "Data"), saved_table).home[0] == "rent"
        ways = widget.adviser.table(np.arange(20), lambda _: None)
        assert len(decoded(ways, saved_table)) >= 20

    def test_what_if_reopens_with_locks_and_edits_of_dummies(self):
        analysis = self.output(self.source(), "Analysis")
        widget = self.view(OWWhatIf, analysis)
        widget.locks, widget.edits = {"sex=male": "fixed"}, {"home=rent": 1.0, "home=own": 0.0}
        again = self.view(OWWhatIf, analysis, **self.reopened(widget))
        assert again.panel.rows["sex"].lock.lock == "fixed"
        assert again.edits == {"home": 2}
        assert decoded(self.output(again, "Data"), saved_table).home[0] == "rent"

    def test_sensitivity_doubt_reopens_with_a_swapped_dummy(self):
        widget = self.source()
        widget.overrides = {"home=own": {"on": True, "by": "category"}}
        again = self.create_widget(OWSensitivityDoubt, stored_settings=self.reopened(widget))
        self.send(again, "Data", self.DATA)
        self.send(again, "Model", self.MODEL, 0)
        assert self.output(again, "Analysis").runs[0].result.features == ["years", "home"]
        assert list(again.overrides) == ["home"] and again.overrides["home"]["on"]

    def test_ticking_a_dummy_swaps_its_category(self):
        widget = self.source()
        names = [choice.column.name for choice in widget.features._choices]
        widget.features.table.cells.toggled.emit(names.index("home=own"), True)
        assert self.output(widget, "Analysis").runs[0].result.plan.nudges["home"] == SWAP

    def test_doubt_audit_reopens_with_a_protected_dummy(self):
        analysis = self.output(self.source(), "Analysis")
        widget = self.view(OWDoubtAudit, analysis, protected=["sex=male"])
        changed = swap_flips(lambda raw: self.MODEL(saved_table(raw)), "sex").sum()
        assert f"{changed} decisions" in self.report(widget)
