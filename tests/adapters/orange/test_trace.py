"""Workflows in which the model does not see the user's columns as they are.

Each is built with Orange's own tools, and compared with a loop over the raw data.
"""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import NUMERIC, assert_flips, changed, default_loop, people, plain_loop
from Orange import preprocess
from Orange.classification import (
    CalibratedLearner,
    LogisticRegressionLearner,
    NaiveBayesLearner,
    NNClassificationLearner,
    SimpleTreeLearner,
    SVMLearner,
    ThresholdLearner,
    TreeLearner,
)
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable
from Orange.ensembles.stack import StackedFitter
from Orange.modelling import KNNLearner
from Orange.modelling import SVMLearner as SVMFitter
from Orange.preprocess import impute, score
from Orange.preprocess.preprocess import ProjectPCA
from Orange.widgets.data.owcontinuize import DefaultKey, Normalize, OWContinuize
from Orange.widgets.data.owfeatureconstructor import ContinuousDescriptor, construct_variables
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.unsupervised.owpca import OWPCA
from sklearn.datasets import load_wine

from orangecontrib.doubt import DoubtError, HesitantModel, Nudge, analyze, validate
from orangecontrib.doubt.adapters.orange.adapter import OrangeAdapter
from orangecontrib.doubt.adapters.orange.checks import unseen_categories
from orangecontrib.doubt.core.features.default_rule import choose_all

RAW = people(260, missing=0.04)


def logistic(*preprocessors):
    learner = LogisticRegressionLearner(preprocessors=preprocessors or None, max_iter=500)
    learner.use_default_preprocessors = True
    return learner


def with_formula(data, expression, name="burden"):
    made = construct_variables([ContinuousDescriptor(name, expression, 3, False)], data)
    return data.transform(Domain(data.domain.attributes + made, data.domain.class_var))


def select(data, names, metas=()):
    return data.transform(
        Domain(list(names), data.domain.class_vars, list(metas), source=data.domain)
    )


def reasons(model, data):
    adapter = OrangeAdapter(model, data)
    return {
        c.column.name: c.reason for c in choose_all(adapter.columns, adapter.sample, paper=False)
    }


def assert_like_raw(model, data, raw=RAW, features=NUMERIC):
    """Orange itself carries a change in the raw data through every derived column."""
    expected = default_loop(model, raw, features)
    for method in ("auto", "general"):
        result = analyze(model, data, method=method)
        assert result.features == features
        assert_flips(result, expected)
    return result


@pytest.mark.parametrize(
    "scaler",
    [
        preprocess.Normalize(),
        preprocess.Normalize(norm_type=preprocess.Normalize.NormalizeBySpan, zero_based=False),
        preprocess.PreprocessorList(
            [preprocess.Scale(), preprocess.Normalize(), preprocess.Continuize()]
        ),
    ],
)
def test_standardised_upstream(scaler):
    data = scaler(RAW)
    model = SVMLearner()(data)
    result = assert_like_raw(model, data)
    raw = analyze(model, RAW)
    np.testing.assert_array_equal(result.unmoved, raw.unmoved)  # zeros come back as zeros
    assert list(result.to_frame()["Explanation"]) == list(raw.to_frame()["Explanation"])
    assert "original units" in reasons(model, data)["income"]


class TestWidgetsUpstream(WidgetTest):
    def test_continuize(self):
        settings = {"cont_var_hints": {DefaultKey: Normalize.Standardize}, "__version__": 3}
        widget = self.create_widget(OWContinuize, stored_settings=settings)
        self.send_signal(widget.Inputs.data, RAW, widget=widget)
        data = self.get_output(widget.Outputs.data, widget=widget)
        assert abs(np.nanmean(data.get_column("income"))) < 1e-9
        assert_like_raw(logistic()(data), data)

    def pca(self):
        widget = self.create_widget(OWPCA, stored_settings={"ncomponents": 3})
        self.send_signal(widget.Inputs.data, RAW, widget=widget)
        outputs = widget.Outputs
        return [self.get_output(o, widget=widget) for o in (outputs.data, outputs.transformed_data)]

    def test_components_beside_their_sources_are_not_stale(self):
        both, scores = self.pca()
        assert_like_raw(logistic()(scores), both)

    def test_a_hesitant_model_of_components_takes_raw_rows(self):
        both, scores = self.pca()
        model = logistic()(scores)
        result = analyze(model, scores, limit=10)
        expected = np.where(result.doubt, 2, model(RAW))
        assert result.doubt.any()
        for data in (scores, RAW, both):
            np.testing.assert_array_equal(HesitantModel(model, result.plan)(data), expected)

    def test_components_alone_say_what_is_nudged(self):
        _, scores = self.pca()
        model = logistic()(scores)
        assert "computed from 'income'" in reasons(model, scores)["PC1"]
        names = [variable.name for variable in scores.domain.attributes]
        assert_flips(
            analyze(model, scores, names, 20, 5), plain_loop(model, scores, names, (5, 10, 15, 20))
        )


@pytest.mark.parametrize(
    "build",
    [
        lambda d: with_formula(d, "debt * 1000 / income"),
        lambda d: with_formula(with_formula(d, "debt / income"), "burden * age * 20", "second"),
        lambda d: preprocess.Normalize()(with_formula(d, "debt / income")),
        lambda d: with_formula(preprocess.Normalize()(d), "debt * income"),
        lambda d: select(with_formula(d, "income / age"), ["debt", "burden"], ["income", "age"]),
    ],
)
def test_a_formula_follows_its_sources(build):
    data = build(RAW)
    model = SVMLearner()(data)
    features = [v.name for v in (*data.domain.attributes, *data.domain.metas) if v.name in NUMERIC]
    assert_like_raw(model, data, features=features)
    assert reasons(model, data)["burden"].startswith("follows ")


def test_a_formula_can_be_nudged_on_its_own():
    data = with_formula(RAW, "income / age")
    model = SVMLearner()(data)
    assert_flips(
        analyze(model, data, ["burden"], 20, 5),
        plain_loop(model, data, ["burden"], (5, 10, 15, 20)),
    )


def test_a_formula_that_no_longer_explains_its_column_does_not_follow():
    data = with_formula(RAW, "income / age")
    data = changed(data, "burden", data.get_column("burden")[::-1])
    model = SVMLearner()(data)
    result = analyze(model, data)
    assert_flips(result, default_loop(model, data, [*NUMERIC, "burden"]))


def test_a_column_computed_by_unknown_code_follows():
    square = ContinuousVariable("square", compute_value=lambda t: t.get_column("age") ** 2)
    data = RAW.transform(Domain([*RAW.domain.attributes, square], RAW.domain.class_var))
    assert_like_raw(SVMLearner()(data), data)


def stack():
    return StackedFitter([logistic(), TreeLearner(max_depth=3), NaiveBayesLearner()], k=2)


@pytest.mark.parametrize(
    "learner",
    [
        logistic(preprocess.Normalize()),
        logistic(preprocess.Discretize()),
        logistic(preprocess.Discretize(preprocess.EntropyMDL(), remove_const=False)),
        logistic(ProjectPCA(3)),
        logistic(preprocess.Impute(impute.Average())),
        stack(),
        CalibratedLearner(SVMLearner(probability=True)),
        ThresholdLearner(CalibratedLearner(logistic(preprocess.Normalize()))),
    ],
    ids=lambda learner: learner.name,
)
def test_preprocessing_inside_the_model_survives_saving(learner):
    model = learner(RAW)
    assert_like_raw(model, RAW)
    assert_like_raw(pickle.loads(pickle.dumps(model)), RAW)


@pytest.mark.parametrize("imputer", [SimpleTreeLearner(), KNNLearner(), SVMFitter()], ids=str)
def test_imputing_by_a_model_follows_the_nudge(imputer):
    raw = people(260, missing=0.2)
    model = logistic(preprocess.Impute(impute.Model(imputer)))(raw)
    np.testing.assert_array_equal(assert_like_raw(model, raw, raw).prediction, model(raw))


def test_a_column_that_the_model_does_not_read_is_left_out():
    model = logistic(preprocess.SelectBestFeatures(score.InfoGain(), k=2))(RAW)
    read = [variable.name for variable in model.domain.attributes]
    assert_like_raw(model, RAW, features=[name for name in NUMERIC if name in read])
    unread = next(name for name in NUMERIC if name not in read)
    assert reasons(model, RAW)[unread] == "not read by the model"
    assert not analyze(model, RAW, [unread]).tested.any()
    assert analyze(model, select(RAW, read)).doubt.any()


@pytest.mark.parametrize(
    "learner", [logistic(), TreeLearner(), stack()], ids=lambda each: each.name
)
@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (ContinuousVariable("Age"), "needs 'age', which the data lacks"),
        (TimeVariable("age"), "needs 'age' to be numeric, but it is a date"),
        (
            DiscreteVariable("age", list(map(str, range(80)))),
            "'age' to be numeric, but it is categ",
        ),
    ],
)
def test_a_column_that_the_model_cannot_find(learner, replacement, message):
    income, _, *others = RAW.domain.attributes
    data = Table.from_numpy(
        Domain([income, replacement, *others], RAW.domain.class_var), RAW.X, RAW.Y
    )
    with pytest.raises(DoubtError, match=message):
        analyze(learner(RAW), data)


def test_data_binned_upstream_moves_to_the_next_bin_and_names_the_cure():
    data = preprocess.Discretize()(RAW)
    model = NaiveBayesLearner()(data)
    assert analyze(model, data).plan.nudges["age"] == Nudge("neighbor")
    assert "bin it in the learner" in reasons(model, data)["age"]


def test_data_standardised_separately_is_refused():
    model = logistic()(preprocess.Normalize()(RAW[:100]))
    with pytest.raises(DoubtError, match="'income'.*preprocessed separately"):
        analyze(model, preprocess.Normalize()(RAW[100:]))


@pytest.mark.parametrize(
    "learner", [logistic(), TreeLearner(), NaiveBayesLearner()], ids=lambda each: each.name
)
def test_another_order_and_an_unseen_category(learner):
    town = DiscreteVariable("town", ("c", "new", "a", "b"))
    risk = DiscreteVariable("risk", ("good", "bad"))
    test = RAW.transform(Domain([town, *RAW.domain.attributes[2::-1]], risk))
    test = changed(test, "town", np.where(np.arange(len(RAW)) < 30, 1, test.get_column("town")))
    raw = changed(RAW, "town", np.where(np.arange(len(RAW)) < 30, np.nan, RAW.get_column("town")))
    model = learner(RAW)
    result = assert_like_raw(model, test, raw, NUMERIC[::-1])
    np.testing.assert_array_equal(result.prediction, 1 - model(raw))
    assert "town = new" in unseen_categories(model.original_domain, test)[0]


def test_random_imputation_is_held_still():
    raw = people(300, missing=0.25)
    model = logistic(preprocess.Impute(impute.Random()))(raw)
    assert (model(raw) != model(raw)).any()
    assert not analyze(model, raw, NUMERIC, limit=1e-7).doubt.any()
    result, complete = analyze(model, raw), ~np.isnan(raw.X).any(axis=1)
    np.testing.assert_array_equal(analyze(model, raw[::-1]).first_flip[::-1], result.first_flip)
    assert_flips(analyze(model, raw[complete]), default_loop(model, raw[complete], NUMERIC))


def test_randomness_out_of_reach_is_refused():
    raw = people(300, missing=0.25)
    model = StackedFitter([logistic(preprocess.Impute(impute.Random()))], k=2)(raw)
    with pytest.raises(DoubtError, match="noise"):
        analyze(model, raw)


@pytest.mark.parametrize(
    "learner",
    [logistic(), TreeLearner(), NaiveBayesLearner(), SVMLearner()],
    ids=lambda each: each.name,
)
def test_sparse_data(learner):
    data = select(people(), NUMERIC).to_sparse()
    model = learner(data)
    domain = Domain(data.domain.attributes)
    predict = lambda x: model(Table.from_numpy(domain, sp.csr_matrix(x)))  # noqa: E731
    result = analyze(model, data, NUMERIC)
    assert_flips(result, plain_loop(predict, data.X.toarray(), range(3)))
    assert result.to_table().is_sparse()


def test_sparse_data_is_never_all_dense():
    rows, columns = 40_000, 1000
    x = sp.random(rows, columns, 0.002, "csr", random_state=np.random.default_rng(0))
    features = [ContinuousVariable(f"w{i}", sparse=True) for i in range(columns)]
    y = (x @ np.resize((1, -1), columns) > 0).astype(float)
    data = Table.from_numpy(Domain(features, DiscreteVariable("y", ("a", "b"))), x, y)
    model = LogisticRegressionLearner(preprocessors=[preprocess.remove.Remove()])(data[:3000])
    tracemalloc.start()
    result = analyze(model, data, ["w0", "w1"], limit=50, step=25)
    upper_bound = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(result.tested, x[:, :2].getnnz(axis=1) > 0)
    assert upper_bound < rows * columns * 8 / 2


def test_weights_reach_the_learner_and_the_output():
    data = people().copy()
    with data.unlocked():
        data.set_weights(1)
        data.W[data.Y == 0] = 20
    result = validate(logistic(), data)
    assert (result.prediction == 0).sum() > (
        validate(logistic(), people()).prediction == 0
    ).sum() + 20
    table = result.to_table()
    np.testing.assert_array_equal(table.W, data.W)
    np.testing.assert_array_equal(table.ids, data.ids)


def test_infinite_values_stay_still_or_are_named():
    data = changed(
        RAW, "income", np.where(np.arange(len(RAW)) < 5, np.inf, RAW.get_column("income"))
    )
    model = TreeLearner()(RAW)
    result = analyze(model, data, ["income"])
    assert not result.tested[:5].any()
    assert_flips(result, plain_loop(model, data, ["income"]))
    with pytest.raises(DoubtError, match="infinite values in 'income'"):
        analyze(logistic()(RAW), data)


def test_our_own_output_fed_back_in():
    model = logistic()(RAW)
    first = analyze(model, RAW).to_table()
    second = analyze(model, first).to_table()
    np.testing.assert_array_equal(second.get_column("Doubt (1)"), first.get_column("Doubt"))
    assert second.domain.metas[: len(first.domain.metas)] == first.domain.metas


def test_narrow_bands_no_longer_doubt_every_row():
    """Wine, with a density like that of the Wine Quality data: 0.994 ± 0.003."""
    x, y = load_wine(return_X_y=True)
    density = 0.994 - 0.003 * (x[:, 0] - x[:, 0].mean()) / x[:, 0].std()
    features = [ContinuousVariable(f"x{index}") for index in range(13)]
    domain = Domain(features, DiscreteVariable("cultivar", tuple("abc")))
    data = Table.from_numpy(domain, np.column_stack((density, x[:, 1:])), y)
    model = NNClassificationLearner(random_state=0)(data)
    paper = dict.fromkeys((variable.name for variable in data.domain.attributes), Nudge())
    assert analyze(model, data, paper).doubt.all()
    assert analyze(model, data).doubt.mean() < 0.2


def test_an_imputed_mean_does_not_make_fractions_possible():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, top, 300) for top in (6, 2, 3)]) / (1, 1, 2)
    y = x.sum(axis=1) + rng.normal(size=300) > 3.5
    x[::7, :2] = np.nan
    names = ["children", "owner", "share"]
    domain = Domain(list(map(ContinuousVariable, names)), DiscreteVariable("y", ("no", "yes")))
    raw = Table.from_numpy(domain, x, y)
    imputed = preprocess.Impute()(raw)
    plans = [analyze(LogisticRegressionLearner()(data), data).plan for data in (raw, imputed)]
    assert plans[0].nudges == plans[1].nudges == {"children": Nudge(unit=True), "share": Nudge()}
    swapped = analyze(LogisticRegressionLearner()(imputed), imputed, {"owner": Nudge("category")})
    assert swapped.plan.categories == {"owner": (0, 1)}


@pytest.mark.parametrize("binned", [NUMERIC, NUMERIC[:1]])
def test_a_hesitant_model_that_learned_from_bins_takes_raw_rows(binned):
    raw = people(300)
    bins = preprocess.discretize.EqualFreq(8)
    columns = [bins(raw, v) if v.name in binned else v for v in raw.domain.attributes]
    data = raw.transform(Domain(columns, raw.domain.class_var))
    model = NaiveBayesLearner()(data)
    hesitant = HesitantModel(model, analyze(model, data).plan)
    assert 0 < (hesitant(data) == 2).sum() < len(data)
    np.testing.assert_array_equal(hesitant(raw), hesitant(data))
