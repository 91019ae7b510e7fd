"""Each move is held to a plain loop, for every model family, through both libraries."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, changed, column, people
from Orange import classification as orange
from Orange import preprocess
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from orangecontrib.doubt import DoubtClassifier, DoubtError, HesitantModel, Nudge, analyze, validate
from orangecontrib.doubt.adapters.orange.learners import seeded

pytestmark = pytest.mark.usefixtures("compiled")

NUMBERS, TOWNS = ["income", "age", "debt", "children"], ["a", "b", "c"]


def families(count=400, missing=0.08):
    """`people`, with a count that is often zero."""
    data, random = people(count, missing=missing), np.random.default_rng(1)
    children = np.minimum(random.poisson(0.6 + data.Y), 3).astype(float)
    children[random.random(count) < missing] = np.nan
    *numbers, town = data.domain.attributes
    domain = Domain([*numbers, ContinuousVariable("children"), town], data.domain.class_var)
    return Table.from_numpy(domain, np.insert(data.X, 3, children, axis=1), data.Y)


def as_frame(data):
    frame = pd.DataFrame(data.X[:, :4], columns=NUMBERS)
    return frame.assign(town=[np.nan if t != t else TOWNS[int(t)] for t in data.X[:, 4]])


TRAINING, TEST = families()[:250], families()[250:]
LEARNERS = {
    "linear": orange.LogisticRegressionLearner(),
    "naive Bayes": orange.NaiveBayesLearner(),
    "tree": orange.TreeLearner(),
    "forest": orange.RandomForestLearner(),
    "boosting": orange.GBClassifier(n_estimators=20),
    "XGBoost": orange.XGBClassifier(n_estimators=15, n_jobs=1),
    "polynomial SVM": orange.SVMLearner(kernel="poly", coef0=1),
    "RBF SVM": orange.SVMLearner(),
    "k-NN": orange.KNNLearner(n_neighbors=4, algorithm="kd_tree"),
    "network": orange.NNClassificationLearner((12,), solver="lbfgs", max_iter=30),
    "rules": orange.CN2Learner(),
}
ESTIMATORS = {
    "linear": linear_model.LogisticRegression(),
    "naive Bayes": naive_bayes.GaussianNB(),
    "tree": tree.DecisionTreeClassifier(random_state=0),
    "forest": ensemble.RandomForestClassifier(10, random_state=0),
    "boosting": ensemble.HistGradientBoostingClassifier(max_iter=15),
    "XGBoost": XGBClassifier(n_estimators=15, n_jobs=1),
    "polynomial SVM": svm.SVC(kernel="poly", coef0=1),
    "RBF SVM": svm.SVC(),
    "k-NN": neighbors.KNeighborsClassifier(4, algorithm="kd_tree"),
    "network": neural_network.MLPClassifier((12,), solver="lbfgs", max_iter=30, random_state=0),
}


def pipeline(estimator):
    takes_missing = isinstance(estimator, XGBClassifier | ensemble.HistGradientBoostingClassifier)
    columns = make_column_transformer(
        (
            "passthrough" if takes_missing else make_pipeline(SimpleImputer(), StandardScaler()),
            NUMBERS,
        ),
        (OneHotEncoder(), ["town"]),
    )
    return make_pipeline(columns, estimator)


@pytest.fixture(
    scope="module",
    params=[*(("Orange", n) for n in LEARNERS), *(("scikit-learn", n) for n in ESTIMATORS)],
    ids=" ".join,
)
def case(request):
    """A model, the rows to judge, their reference, and how to predict a changed Table."""
    library, name = request.param
    if library == "Orange":
        model = seeded(LEARNERS[name])(TRAINING)
        return model, TEST, TRAINING, model
    model = pipeline(ESTIMATORS[name]).fit(as_frame(TRAINING), TRAINING.Y.astype(int))
    return model, as_frame(TEST), as_frame(TRAINING), lambda table: model.predict(as_frame(table))


def flips(predict, name, values):
    """The rows whose class changes with these values. NaN is no value to try."""
    values = np.where(np.isnan(values), column(TEST, name), values)
    return predict(changed(TEST, name, values)) != predict(TEST)


def known(name):
    return column(TRAINING, name)[~np.isnan(column(TRAINING, name))]


def assert_flipped(result, model):
    predict = model if callable(model) else model.predict
    np.testing.assert_array_equal(predict(result.flipped()) != result.prediction, result.doubt)


def test_the_default_moves(case):
    model, data, reference, predict = case
    steps = np.full((len(TEST), 4, 2), np.inf)
    by_unit, by_fill = np.zeros((2, len(TEST)), bool)
    for index, name in enumerate(NUMBERS):
        x, is_whole = column(TEST, name), name != "debt"
        for side, sign in enumerate((-1, 1)):
            for step in (10, 8, 6, 4, 2):
                moved = x * (100 + sign * step) / 100
                moved = (np.ceil, np.floor)[side](moved) if is_whole else moved
                steps[flips(predict, name, moved), index, side] = step
            possible = (known(name).min() <= x + sign) & (x + sign <= known(name).max())
            by_unit |= flips(predict, name, np.where(possible & is_whole, x + sign, np.nan))
    hangs_on = {}
    for name in (*NUMBERS, "town"):
        deciles = np.quantile(known(name), np.arange(1, 10) / 10, method="inverted_cdf")
        fills = (np.where(np.isnan(column(TEST, name)), value, np.nan) for value in set(deciles))
        hangs_on[name] = np.any([flips(predict, name, values) for values in fills], axis=0)
        by_fill |= hangs_on[name]
    by_step = np.isfinite(steps).any(axis=(1, 2))
    causes = np.select([by_step, by_unit, by_fill], ["percent", "unit", "missing"], "")
    assert by_step.any() and by_fill.any()

    for method in ("auto", "general"):
        result = analyze(model, data, limit=10, step=2, reference=reference, method=method)
        assert (result.method == "general") == (method == "general")
        assert result.features == NUMBERS
        np.testing.assert_array_equal(result.first_flip, steps)
        np.testing.assert_array_equal(result.cause, causes)
        np.testing.assert_array_equal(result.proven, causes == "")
        assert (result.distance[result.doubt & ~by_step] == 10).all()
        lower = result.within(2)
        np.testing.assert_array_equal(
            lower.doubt, (steps == 2).any(axis=(1, 2)) | by_unit | by_fill
        )
        assert_flipped(result, model)
        assert_flipped(lower, model)
    named = [", ".join(n for n in hangs_on if hangs_on[n][row]) for row in range(len(TEST))]
    assert result.to_frame()["Hangs on unknown"].tolist() == named


@pytest.mark.parametrize("by", ["category", "neighbor"])
def test_categories_and_own_percents(case, by):
    model, data, reference, predict = case
    nudges = {"town": Nudge(by), "income": Nudge(percent=20), "children": Nudge(by)}
    by_swap, steps = np.zeros(len(TEST), bool), np.full((len(TEST), 2), np.inf)
    for name in ("town", "children"):
        x = column(TEST, name)
        for value in set(known(name)):
            allowed = abs(x - value) == 1 if by == "neighbor" else ~np.isnan(x)
            by_swap |= flips(predict, name, np.where(allowed, value, np.nan))
    for side, sign in enumerate((-1, 1)):
        for step in (5, 4, 3, 2, 1):
            moved = column(TEST, "income") * (100 + sign * 4 * step) / 100
            steps[flips(predict, "income", moved), side] = step
    causes = np.select([np.isfinite(steps).any(axis=1), by_swap], ["percent", "category"], "")
    for method in ("auto", "general"):
        result = analyze(model, data, nudges, reference=reference, method=method)
        np.testing.assert_array_equal(result.first_flip[:, 1], steps)
        np.testing.assert_array_equal(result.cause, causes)
        assert_flipped(result, model)
    shown = np.where(causes == "percent", 4 * steps.min(axis=1), np.nan)
    np.testing.assert_array_equal(result.to_frame()["Flip at (%)"], shown)


def test_a_unit_is_tried_where_the_steps_leap_over_it():
    x = np.linspace(1000, 9000, 81)[:, None]
    island = tree.DecisionTreeClassifier().fit(
        [[5000], [5001], [5002], [5140], [5160]], [0, 1, 0, 0, 1]
    )
    result = analyze(island, [[5000.0], [9000.0]], reference=x)
    assert result.method == "trees"
    assert (result.cause.tolist(), result.distance[0]) == (["percent", ""], 4)
    assert result.within(3).cause[0] == "unit" and result.within(3).flipped()[0, 0] == 5001


def test_a_list_of_features_stays_the_papers_procedure():
    model = orange.LogisticRegressionLearner()(TRAINING)
    plain, filled = (analyze(model, TEST, NUMBERS, missing=missing) for missing in (None, True))
    assert set(plain.cause) == {"", "percent"} and (plain.flipped().X % 1 > 0)[:, 1].any()
    assert "missing" in filled.cause and filled.features == NUMBERS
    assert "missing" not in analyze(model, TEST, missing=False).cause


@pytest.mark.parametrize("name", ["german-credit", "attrition", "heart_disease"])
def test_no_default_explanation_holds_an_impossible_value(name):
    data = Table(name if "heart" in name else str(ROOT / f"tutorials/data/{name}.tab"))
    result = validate(orange.XGBClassifier(n_estimators=20), data, limit=10)
    frame, flipped = result.to_frame()[result.doubt], result.flipped()
    assert len(frame) > 30
    for feature in result.features:
        values = data.get_column(feature)
        rows = frame[frame["Flip feature"] == feature]
        said = re.findall(
            r"-?\d[\d.]*\d|\d", " ".join(s.split(" were ")[1] for s in rows["Explanation"])
        )
        given = [
            *map(float, said),
            *rows["Flip to"],
            *rows["Tipping point"],
            *flipped.get_column(feature),
        ]
        assert np.nanmin(given) >= 0
        if np.nansum(values % 1) == 0:
            assert np.nansum(np.array(given) % 1) == 0


def test_a_diagnosis_that_hangs_on_a_test_not_done():
    data = Table("heart_disease")
    result = analyze(orange.LogisticRegressionLearner()(data), data)
    row = result.to_frame().iloc[287]
    assert (row["Row number"], row["Hangs on unknown"]) == (288, "major vessels colored")


@pytest.mark.parametrize("limit, step", [(5, 1), (20, 0.1), (127, 1), (100, 0.1)])
@pytest.mark.parametrize("name", ["titanic", "zoo"])
def test_with_no_number_categories_move(name, limit, step):
    data = Table(name)
    model, expected = orange.NaiveBayesLearner()(data), np.zeros(len(data), bool)
    for variable in data.domain.attributes:
        for code in range(len(variable.values)):
            expected |= model(changed(data, variable.name, code)) != model(data)
    for joint in (False, True):
        result = analyze(model, data, limit=limit, step=step, joint=joint)
        np.testing.assert_array_equal(result.doubt, expected)
        assert result.tested.all() and result.exhaustive
        assert not any("%" in sentence for sentence in result.to_frame()["Explanation"])


def test_numbers_that_were_read_as_categories_are_never_swapped():
    amount = DiscreteVariable("amount", [f"{n},5" for n in range(30)])
    data = Table.from_numpy(
        Domain([amount], TEST.domain.class_var), np.arange(150)[:, None] % 30, TEST.Y
    )
    model = orange.NaiveBayesLearner()(data)
    with pytest.warns(UserWarning), pytest.raises(DoubtError, match="read as categories"):
        analyze(model, data)
    with pytest.raises(DoubtError, match="CSV File Import"):
        analyze(model, data, {"amount": Nudge("category")})


@pytest.mark.parametrize("treatment", ["Indicators", "FirstAsBase"])
def test_dummies_made_upstream_change_together(treatment):
    code = preprocess.Continuize(multinomial_treatment=getattr(preprocess.Continuize, treatment))
    coded = preprocess.Normalize()(code(TEST))
    model, nudges = orange.SVMLearner()(coded), {"town": Nudge("category")}
    result, raw = (analyze(model, data, nudges, missing=True) for data in (coded, TEST))
    assert "category" in result.cause
    assert result.to_frame()["Explanation"].tolist() == raw.to_frame()["Explanation"].tolist()
    np.testing.assert_allclose(result.flipped().X, raw.flipped().transform(coded.domain).X)
    assert result.to_table().domain.attributes == coded.domain.attributes


def test_values_that_the_remaining_dummies_cannot_tell_apart():
    coded = preprocess.Continuize()(families(missing=0))
    coded = coded.transform(
        Domain([coded.domain["income"], coded.domain["town=c"]], coded.domain.class_var)
    )
    result = analyze(orange.SVMLearner()(coded), coded, {"town": Nudge("category")})
    assert any("(it is “a or b”)" in sentence for sentence in result.to_frame()["Explanation"])


def test_hesitating_models_keep_their_moves_for_a_single_row():
    nudges = {"children": Nudge(unit=True), "town": Nudge("category")}
    model = orange.LogisticRegressionLearner()(TRAINING)
    result = analyze(model, TEST, nudges, missing=True)
    assert set(result.cause) == {"", "unit", "category", "missing"}
    hesitant = pickle.loads(pickle.dumps(HesitantModel(model, result.plan)))
    careful = DoubtClassifier(pipeline(linear_model.LogisticRegression()), nudges, missing=True)
    careful, frame = (
        pickle.loads(pickle.dumps(careful.fit(as_frame(TRAINING), TRAINING.Y))),
        as_frame(TEST),
    )
    together = careful.analyze(frame)
    for row in range(40):
        # As a file of this one row is read: its category knows no other value.
        town = DiscreteVariable("town", [str(TEST[row]["town"])] * (TEST.X[row, 4] >= 0).item())
        alone = TEST[[row]].transform(Domain([*TEST.domain.attributes[:4], town]))
        own = hesitant.analyze(alone)
        assert own.cause[0] == result.cause[row]
        assert (model(own.flipped())[0] != model(alone)[0]) == own.doubt[0]
        if TEST.X[row, 4] >= 0:
            assert careful.analyze(frame[row : row + 1]).cause[0] == together.cause[row]


def test_a_fill_is_never_guessed_from_a_handful_of_rows():
    model = pickle.loads(pickle.dumps(orange.LogisticRegressionLearner()(TRAINING)))
    complete = ~np.isnan(TEST.X).any(axis=1)
    assert analyze(model, TEST[complete][:5], ["age"], missing=True).tested.all()
    with pytest.raises(DoubtError, match="reference="):
        analyze(model, TEST[~complete][:5], ["age"], missing=True)
