"""Compositions in which a library does something else than its parts suggest."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import assert_flips, people, plain_loop
from Orange import classification
from Orange.classification.calibration import CalibratedLearner
from Orange.data import Table
from Orange.ensembles.stack import StackedLearner
from Orange.regression import LinearRegressionLearner, SGDRegressionLearner, TreeLearner
from sklearn import ensemble, impute, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from widget_case import WidgetCase

from orangecontrib.doubt import Nudge, analyze

# The run falls back on the model, with a warning, when it catches an engine out.
pytestmark = [pytest.mark.usefixtures("compiled"), pytest.mark.filterwarnings("error:.*engine")]


def by_value(features):
    return dict.fromkeys(features, Nudge("value"))


def assert_as_loop(model, data, features, predict=None, **options):
    predict = predict or (model if isinstance(data, Table) else model.predict)
    result = analyze(model, data, by_value(features), limit=5, **options)
    np.testing.assert_array_equal(result.prediction, np.ravel(predict(data)))
    assert_flips(result, plain_loop(predict, data, features))
    return result


IRIS = Table("iris")
MEASURES = [variable.name for variable in IRIS.domain.attributes]
AGGREGATORS = {
    "SVM": classification.SVMLearner,
    "SGD": lambda: classification.SGDClassificationLearner(random_state=0),
    "network": lambda: classification.NNClassificationLearner((8,), max_iter=300, random_state=0),
    "calibrated": lambda: CalibratedLearner(
        classification.SGDClassificationLearner(loss="log_loss", random_state=0)
    ),
}


def orange_stack(aggregator):
    forest = classification.RandomForestLearner(random_state=0)
    return StackedLearner([forest, classification.LogisticRegressionLearner()], aggregator)


@pytest.mark.parametrize("name", AGGREGATORS)
def test_oranges_stack_skips_the_preprocessing_of_its_aggregator(name):
    model = orange_stack(AGGREGATORS[name]())(IRIS)
    assert assert_as_loop(model, IRIS, MEASURES).method != "general"


def test_no_corner_flips_a_row_that_oranges_stack_is_proven_to_keep():
    model = orange_stack(classification.SVMLearner())(IRIS)
    result = analyze(model, IRIS, by_value(MEASURES), limit=5, joint=True)
    flips = np.zeros(len(IRIS), bool)
    for corner in np.ndindex(3, 3, 3, 3):
        moved = Table.from_numpy(IRIS.domain, IRIS.X * (0.95 + 0.05 * np.array(corner)), IRIS.Y)
        flips |= model(moved) != model(IRIS)
    assert flips.any() and result.doubt[flips].all()
    assert (result.proven & ~result.doubt).any()


def test_an_aggregator_that_expects_categories_is_asked():
    data = people(150)
    model = orange_stack(classification.NaiveBayesLearner())(data)
    result = analyze(model, data, by_value(["income"]), limit=5)
    np.testing.assert_array_equal(result.prediction, model(data))
    np.testing.assert_array_equal(result.first_flip, plain_loop(model, data, ["income"]))


def test_oranges_stack_of_regressors():
    data = Table("housing")[::3]
    members = [LinearRegressionLearner(), TreeLearner(max_depth=3)]
    model = StackedLearner(members, SGDRegressionLearner(random_state=0), k=2)(data)
    cutoff = float(np.mean(model(data)))
    result = assert_as_loop(
        model, data, ["RM", "LSTAT"], lambda rows: model(rows) >= cutoff, cutoffs=[cutoff]
    )
    assert result.method != "general"


class TestStackOnTheCanvas(WidgetCase):
    def test_the_doubtful_rows_are_those_of_a_plain_loop(self):
        model = orange_stack(classification.SVMLearner())(IRIS)
        widget = self.doubt(IRIS, models=[model], limit=5.0, paper=True)
        flips = np.isfinite(plain_loop(model, IRIS, MEASURES)).any(axis=(1, 2))
        assert flips.any() and not self.said(widget.Error)
        assert set(self.output(widget, "Doubtful Data").ids) == set(IRIS.ids[flips])


def numbers(classes=2):
    """Three columns of numbers. The last is often zero."""
    data = people(300, classes)
    return data.X[:, :3] + (0.5, 0.25, 0), data.Y.astype(int)


@pytest.mark.parametrize(
    "options",
    [
        {"max_categories": 6},
        {"max_categories": 3},
        {"min_frequency": 10},
        {"min_frequency": 45, "handle_unknown": "infrequent_if_exist"},
        {"min_frequency": 45, "handle_unknown": "ignore"},
        {"drop": "first"},
        {"drop": "first", "min_frequency": 55},
        {"drop": [1, 1, 0], "max_categories": 6},
        {"drop": "if_binary", "max_categories": 2},
    ],
    ids=str,
)
def test_bins_that_the_encoder_groups_or_drops(options):
    x, y = numbers()
    x = np.clip(x, *np.percentile(x, (3, 97), axis=0))  # so that no bin is empty
    model = make_pipeline(
        preprocessing.KBinsDiscretizer(6, encode="ordinal", strategy="uniform"),
        preprocessing.OneHotEncoder(sparse_output=False, **options),
        LogisticRegression(),
    ).fit(x, y)
    assert assert_as_loop(model, x, [0, 1, 2]).method == "linear"
    assert_as_loop(model, x, [0, 1, 2], method="general")


@pytest.mark.parametrize("unknown", ["ignore", "infrequent_if_exist"])
def test_a_bin_that_was_empty_in_training(unknown):
    x, y = numbers()
    is_kept = np.abs(x[:, 1] - 39.5) > 5
    model = make_pipeline(
        preprocessing.KBinsDiscretizer(6, encode="ordinal", strategy="uniform"),
        preprocessing.OneHotEncoder(sparse_output=False, max_categories=5, handle_unknown=unknown),
        LogisticRegression(),
    ).fit(x[is_kept], y[is_kept])
    assert len(model[1].categories_[1]) == 5
    assert_as_loop(model, x, [0, 1, 2])


@pytest.mark.parametrize(
    ("last", "is_sparse", "has_engine"),
    [("XGBoost", True, False), ("XGBoost", False, True), ("logistic", True, True)],
)
def test_a_stack_passes_a_sparse_matrix_through_as_it_is(last, is_sparse, has_engine):
    xgboost = pytest.importorskip("xgboost")
    x, y = numbers()
    frame = pd.DataFrame(x, columns=["income", "age", "debt"]).assign(town=np.arange(300) % 7)
    y = y ^ (frame["town"] == 3)
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(), ["town"]),
        remainder=preprocessing.MaxAbsScaler(),
        sparse_threshold=float(is_sparse),
    )
    final = xgboost.XGBClassifier(n_estimators=20, n_jobs=1)
    stack = ensemble.StackingClassifier(
        [("a", LogisticRegression())],
        final if last == "XGBoost" else LogisticRegression(),
        cv=2,
        passthrough=True,
    )
    model = make_pipeline(columns, stack).fit(frame, y)
    assert sp.issparse(columns.transform(frame)) == is_sparse
    result = assert_as_loop(model, frame, ["income", "age", "debt"])
    assert (result.method != "general") == has_engine


def catboost(**options):
    """It lists its classes in the order in which their weights or names are given."""
    return pytest.importorskip("catboost").CatBoostClassifier(
        15, depth=3, verbose=0, thread_count=1, allow_writing_files=False, **options
    )


def frozen(model):
    return pytest.importorskip("sklearn.frozen").FrozenEstimator(model)


AROUND_CATBOOST = {
    "alone": lambda fitted: frozen(fitted),
    "calibrated": lambda fitted: CalibratedClassifierCV(frozen(fitted)),
    "soft vote": lambda fitted: ensemble.VotingClassifier([("a", frozen(fitted))], voting="soft"),
    "stack's member": lambda fitted: ensemble.StackingClassifier([("a", fitted)], cv="prefit"),
}


@pytest.mark.parametrize("order", [(0, 2, 1), (0, 1, 2)], ids=str)
@pytest.mark.parametrize("name", AROUND_CATBOOST)
def test_a_member_whose_classes_are_not_sorted(name, order):
    x, y = numbers(3)
    fitted = catboost(class_weights=dict.fromkeys(order, 1.0)).fit(x, y)
    assert tuple(fitted.classes_) == order
    result = assert_as_loop(AROUND_CATBOOST[name](fitted).fit(x, y), x, [0, 1, 2])
    assert result.method != "general" or order != (0, 1, 2)


@pytest.mark.parametrize("order", [(1, 0), (0, 1)], ids=str)
@pytest.mark.parametrize("name", ["hard vote", "stack's last", "one vs rest"])
def test_two_classes_in_reverse_order(name, order):
    x, y = numbers()
    member = catboost(class_names=order)
    model = {
        "hard vote": ensemble.VotingClassifier([("a", member)]),
        "stack's last": ensemble.StackingClassifier([("a", LogisticRegression())], member, cv=2),
        "one vs rest": OneVsRestClassifier(member),
    }[name].fit(x, y)
    result = assert_as_loop(model, x, [0, 1, 2])
    assert result.method != "general" or order != (0, 1)


def test_oranges_catboost_with_classes_that_are_not_sorted():
    pytest.importorskip("catboost")
    learner = classification.CatGBClassifier(
        iterations=15, depth=3, thread_count=1, class_weights={0.0: 1, 2.0: 3, 1.0: 3}
    )
    model = learner(IRIS)
    assert list(model.cat_model.classes_) == [0, 2, 1]
    assert_as_loop(model, IRIS, MEASURES)


def indicating(mark):
    return make_union("passthrough", impute.MissingIndicator(missing_values=mark))


MARKS_AFTER_A_STEP = {
    "with indicator": lambda: [
        preprocessing.MaxAbsScaler(),
        impute.SimpleImputer(missing_values=0, add_indicator=True),
    ],
    "indicator": lambda: [preprocessing.MinMaxScaler(clip=True), indicating(0)],
    "k-NN": lambda: [
        preprocessing.MaxAbsScaler(),
        impute.KNNImputer(missing_values=0, add_indicator=True),
    ],
    "bins": lambda: [
        preprocessing.KBinsDiscretizer(8, encode="ordinal", strategy="uniform"),
        impute.SimpleImputer(missing_values=2, add_indicator=True),
    ],
    "without indicator": lambda: [
        preprocessing.KBinsDiscretizer(8, encode="ordinal", strategy="uniform"),
        impute.SimpleImputer(missing_values=2, strategy="constant", fill_value=7),
    ],
}


@pytest.mark.parametrize("name", MARKS_AFTER_A_STEP)
def test_a_mark_for_missing_values_that_is_looked_for_after_another_step(name):
    x, y = numbers()
    model = make_pipeline(*MARKS_AFTER_A_STEP[name](), LogisticRegression(C=100)).fit(x, y)
    assert assert_as_loop(model, x, [0, 1, 2]).method == "linear" or name == "k-NN"
    assert_as_loop(model, x, [0, 1, 2], method="general")
