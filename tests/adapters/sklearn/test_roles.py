"""Codes and marks for missing values are known as such, however the model is wrapped."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from credit import (
    MARK,
    assert_as_loop,
    by_position,
    catboost,
    codes,
    column_named,
    encoding,
    lightgbm,
    logistic,
    marked,
    optional,
    reloaded,
    xgboost,
)
from helpers import NUMERIC, assert_flips, default_loop, plain_loop
from sklearn import ensemble, multiclass, preprocessing
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.impute import IterativeImputer, KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier

from orangecontrib.doubt import DoubtClassifier, Nudge, analyze, validate


class Homemade(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.inner_ = logistic().fit(x, y)
        return self

    def predict(self, x):
        return self.inner_.predict(x)


class OwnPipeline(Pipeline):
    pass


def with_ratio(frame):
    return frame.assign(ratio=frame["debt"] / frame["income"]).iloc[:, ::-1]


def town_as_text(frame):
    return frame.astype({"town": str})


def town_through(*steps):
    return make_column_transformer((make_pipeline(*steps), ["town"]), remainder=StandardScaler())


def sampled(name, *steps, **options):
    sampler = optional(f"imblearn.over_sampling.{name}")(random_state=0, **options)
    return optional("imblearn.pipeline.make_pipeline")(sampler, *steps, LogisticRegression())


def histogram(**options):
    return ensemble.HistGradientBoostingClassifier(max_iter=10, **options)


GRID = {"logisticregression__C": [1, 2]}
WITH_ENGINE = {
    "pipeline": logistic,
    "search": lambda: GridSearchCV(logistic(), GRID, cv=2),
    "halving": lambda: HalvingGridSearchCV(logistic(), GRID, cv=2, random_state=0),
    "frozen": lambda: optional("sklearn.frozen.FrozenEstimator")(logistic().fit(*codes())),
    "threshold": lambda: TunedThresholdClassifierCV(GridSearchCV(logistic(), GRID, cv=2), cv=2),
    "doubt": lambda: DoubtClassifier(logistic()),
    "sampler": lambda: sampled("RandomOverSampler", encoding()),
    "SMOTENC": lambda: sampled("SMOTENC", StandardScaler(), categorical_features=["town"]),
    "imputed": lambda: logistic(town_through(SimpleImputer(add_indicator=True), OneHotEncoder())),
    "scaled": lambda: logistic(town_through(StandardScaler(), preprocessing.OrdinalEncoder())),
    "target": lambda: logistic(town_through(preprocessing.TargetEncoder())),
    "selector": lambda: logistic(
        SelectFromModel(lightgbm(categorical_column=[1]), threshold=-1), StandardScaler()
    ),
    "nested": lambda: logistic(make_column_transformer((encoding(), [*NUMERIC, "town"]))),
    "union": lambda: logistic(make_union(encoding(numbers=[]), encoding(town=[]))),
}
OTHERS = {
    "PCA": lambda: logistic(encoding(), PCA(4)),
    "PCA in a branch": lambda: logistic(town_through(OneHotEncoder(sparse_output=False), PCA(2))),
    "union with PCA": lambda: logistic(make_union(PCA(1, whiten=True), encoding())),
    "k-NN imputer": lambda: logistic(KNNImputer(), encoding([1], [0, 2, 3])),
    "function": lambda: logistic(FunctionTransformer(with_ratio), encoding()),
    "homemade": Homemade,
    "subclass": lambda: OwnPipeline(logistic().steps),
    "calibration": lambda: CalibratedClassifierCV(logistic(), cv=2),
    "voting": lambda: ensemble.VotingClassifier(
        [("a", logistic()), ("b", histogram())], voting="soft"
    ),
    "stacking": lambda: ensemble.StackingClassifier([("a", logistic())], cv=2),
    "stacking's last": lambda: ensemble.StackingClassifier(
        [("a", logistic(StandardScaler()))],
        histogram(categorical_features=[2]),
        cv=2,
        passthrough=True,
    ),
    "bagging": lambda: ensemble.BaggingClassifier(by_position(), 2, random_state=0),
    "one vs rest": lambda: multiclass.OneVsRestClassifier(logistic()),
    "one vs one": lambda: multiclass.OneVsOneClassifier(by_position()),
    "output code": lambda: multiclass.OutputCodeClassifier(
        by_position(), code_size=3, random_state=0
    ),
    "self-training": lambda: SelfTrainingClassifier(by_position()),
    "histogram": lambda: histogram(categorical_features=["town"]),
    "XGBoost": lambda: xgboost(feature_types=list("qcqq"), enable_categorical=True),
    "CatBoost": lambda: catboost(cat_features=["town"]),
    "CatBoost on text": lambda: make_pipeline(
        FunctionTransformer(town_as_text), catboost(cat_features=["town"])
    ),
}


@pytest.mark.filterwarnings("ignore:y contains no unlabeled")
@pytest.mark.parametrize("name", [*WITH_ENGINE, *OTHERS])
def test_codes_stay_still(name):
    x, y = codes()
    model = reloaded((WITH_ENGINE | OTHERS)[name]().fit(x, y))
    result = assert_as_loop(model, x, NUMERIC)
    assert result.method == "linear" or name not in WITH_ENGINE
    untold = name.startswith(("scaled", "XGBoost", "CatBoost"))
    assert column_named(result, "town").categories == (() if untold else (1, 2, 3))


def test_lightgbm_is_told_its_categories_when_it_is_fitted():
    x, y = codes()
    model = reloaded(lightgbm().fit(x, y, categorical_feature=["town"]))
    assert column_named(assert_as_loop(model, x, NUMERIC), "town").categories == (1, 2, 3)
    renamed = x.rename(columns={"income": "net income"})  # it writes "net_income"
    model = lightgbm().fit(renamed, y, categorical_feature=[1])
    assert_as_loop(model, renamed, ["net income", "age", "debt"])


@pytest.mark.parametrize("mark", [-1, MARK])
def test_a_negative_code_is_an_unknown_value_to_lightgbm(mark):
    x, _ = codes()
    model = lightgbm(min_data_per_group=5, cat_smooth=1).fit(
        x, x["town"] == 2, categorical_feature=[1]
    )
    unknown, marked_rows = x.assign(town=np.nan), x.assign(town=mark)
    np.testing.assert_array_equal(model.predict_proba(unknown), model.predict_proba(marked_rows))
    expected = model.predict(x.assign(town=2)) != model.predict(marked_rows)
    assert expected.any()
    np.testing.assert_array_equal(analyze(model, marked_rows, reference=x).doubt, expected)


def test_catboost_gets_its_codes_as_integers():
    x, y = codes()
    whole = x.to_numpy().astype(int)
    model = reloaded(catboost(cat_features=[1]).fit(whole, y))

    def predict(rows):
        rows = rows.astype(object)
        rows[:, 1] = whole[:, 1].tolist()
        return model.predict(rows)

    result = analyze(model, whole, limit=10)
    assert result.features == [0, 2, 3]
    assert_flips(result, default_loop(predict, whole, [0, 2, 3], range(1, 11)))
    model = catboost(cat_features=["town"]).fit(x, y)
    assert_as_loop(
        model, x.assign(extra=x["age"])[["debt", "town", "age", "income", "extra"]], NUMERIC[::-1]
    )


def test_wrappers_that_give_their_members_some_of_the_columns():
    x, y = codes()
    bagging = ensemble.BaggingClassifier(histogram(categorical_features=[0]), 1, max_features=3)
    x["age"] = x["age"].round()
    for seed in range(20):
        subset = bagging.set_params(random_state=seed).fit(x.clip(0, 99), y).estimators_features_[0]
        if subset[0] == 1:
            break
    assert subset[0] == 1
    assert analyze(bagging, x).features == list(x.columns[np.sort(subset[1:])])
    x.insert(0, "noise", np.linspace(1, 2, len(x)))
    weakest_first = RFE(histogram(categorical_features=[1]), n_features_to_select=4)
    weakest_first.set_params(importance_getter=lambda model: np.arange(model.n_features_in_))
    x["income"] //= 100
    assert_as_loop(weakest_first.fit(x, y), x, NUMERIC)


def test_a_regressor_behind_a_transformed_target():
    x, y = codes()
    model = TransformedTargetRegressor(
        make_pipeline(encoding(), Ridge()), transformer=StandardScaler()
    )
    model.fit(x, y)
    assert_as_loop(model, x, NUMERIC, lambda rows: model.predict(rows) >= 0.5, cutoffs=[0.5])


def test_a_bound_method_and_validation_know_the_codes():
    x, y = codes()
    model = logistic().fit(x, y)
    assert_as_loop(model.predict, x, NUMERIC, model.predict)
    assert validate(GridSearchCV(logistic(), GRID, cv=2), x, y).features == NUMERIC


def test_a_column_that_no_member_reads_stays_still():
    x, y = codes()
    model = CalibratedClassifierCV(logistic(encoding(numbers=["income", "age"])), cv=2).fit(x, y)
    assert_as_loop(model, x, ["income", "age"])


@pytest.mark.filterwarnings("ignore:Bins whose width")
@pytest.mark.parametrize(
    "bins",
    [preprocessing.KBinsDiscretizer(4, encode="ordinal"), FunctionTransformer(lambda v: v // 10)],
)
def test_a_binned_number_is_still_a_number(bins):
    x, y = codes()
    binned = make_column_transformer((bins, ["age"]), ("passthrough", ["town"]))
    assert_as_loop(make_pipeline(binned, CategoricalNB(min_categories=9)).fit(x, y), x, ["age"])
    assert_as_loop(logistic(binned, OneHotEncoder(handle_unknown="ignore")).fit(x, y), x, ["age"])


def test_each_encoded_column_has_one_source():
    x, y = codes()
    x["job"] = np.arange(len(x)) % 4
    model = logistic(encoding(["town", "job"])).fit(x, y)
    lineage = analyze(model, x).models.first.lineage
    assert (lineage.reached("town"), lineage.reached("job")) == ([0, 1, 2], [3, 4, 5, 6])


def imputing(imputer):
    return logistic(imputer(missing_values=MARK), StandardScaler())


MARKING = {
    "XGBoost": (MARK, lambda: xgboost(missing=MARK)),
    "LightGBM": (0, lambda: lightgbm(zero_as_missing=True)),
    "simple": (MARK, lambda: imputing(SimpleImputer)),
    "k-NN": (MARK, lambda: imputing(KNNImputer)),
    "iterative": (MARK, lambda: imputing(IterativeImputer)),
    "indicator": (
        MARK,
        lambda: logistic(make_union(StandardScaler(), MissingIndicator(missing_values=MARK))),
    ),
    "wrapped": (MARK, lambda: CalibratedClassifierCV(imputing(SimpleImputer), cv=2)),
}


@pytest.mark.parametrize("name", MARKING)
def test_a_marked_value_neither_moves_nor_sets_a_spread(name):
    mark, make = MARKING[name]
    x, y = marked(mark)
    model = reloaded(make().fit(x, y))
    nudges = {"income": Nudge("spread")}
    spread = np.ptp(np.percentile(x["income"][x["income"] != mark], (1, 99)))
    expected = plain_loop(
        model.predict,
        x,
        ["income"],
        move=lambda _, v, k: np.where(v == mark, v, v + spread * k / 100),
    )
    for reference in (None, x):
        result = analyze(model, x, nudges, reference=reference)
        assert_flips(result, expected)
        np.testing.assert_array_equal(result.tested, x["income"] != mark)
    assert analyze(model, x).plan.nudges["income"].by == "value"


def test_a_mark_counts_only_in_the_users_own_units():
    x, y = marked(0)
    model = make_pipeline(StandardScaler(), xgboost(missing=0)).fit(x, y)
    assert analyze(model, x, {"income": Nudge("spread")}).tested.all()


def test_the_zeros_of_a_sparse_matrix_are_not_unknown_values():
    x, y = marked(0)
    matrix = sp.csr_matrix(x.to_numpy())
    model = xgboost().fit(matrix, y)
    result = analyze(model, matrix)
    assert not result.unknowns()
    np.testing.assert_array_equal(result.prediction, model.predict(matrix))


def test_a_step_onto_the_mark_is_no_flip():
    x = np.arange(1.0, 201)[:, None]
    model = logistic(SimpleImputer(missing_values=99, strategy="constant", fill_value=1))
    model.fit(x, x[:, 0] > 50)
    assert model.predict([[100.0], [99], [98]]).tolist() == [True, False, True]
    result = analyze(model, [[100.0]], [0])
    assert result.tested[0] and not result.doubt[0]


def towns(names=("north", "centre", "south")):
    x, y = codes()
    return x.assign(town=np.array(names, object)[x["town"] - 1]), y


def test_neighbours_are_not_called_any_other_value():
    x, y = towns()
    result = analyze(logistic().fit(x, y), x, {"town": Nudge("neighbor")})
    assert "changes to the next value." in result.coverage()


def shouted(frame):
    return frame.assign(town=frame["town"].str.upper())


def assert_swaps_as_loop(model, x, values):
    result = analyze(model, x, {"town": Nudge("category")})
    assert set(result.plan.categories["town"]) == set(values)
    answers = np.array([model.predict(x.assign(town=value)) for value in values])
    expected = (answers != model.predict(x)).any(axis=0) & x["town"].isin(values)
    assert expected.any()
    np.testing.assert_array_equal(result.doubt, expected)
    return result


def test_categories_are_the_users_and_not_those_after_their_own_step():
    x, y = towns()
    model = logistic(FunctionTransformer(shouted), encoding()).fit(x, y)
    assert_swaps_as_loop(model, x, ["north", "centre", "south"])


@pytest.mark.parametrize("strategy", ["most_frequent", "constant"])
@pytest.mark.parametrize("mark", ["?", np.nan])
def test_neither_a_mark_nor_a_placeholder_is_a_category(mark, strategy):
    x, y = towns()
    values = ["north", "centre", "south"]
    x.loc[::4, "town"] = mark
    imputer = SimpleImputer(missing_values=mark, strategy=strategy)
    model = logistic(town_through(imputer, OneHotEncoder())).fit(x, y)
    assert_swaps_as_loop(model, x, values)
    answers = np.array([model.predict(x.assign(town=value)) for value in values])
    expected = (answers != model.predict(x)).any(axis=0)[::4]
    for reference in (None, x):
        result = analyze(model, x, {"town": Nudge("category")}, missing=True, reference=reference)
        assert set(result.plan.fills["town"]["values"]) == set(values)
        np.testing.assert_array_equal(result.doubt[::4], expected)


def test_neighbours_follow_the_columns_own_order():
    order = ("north", "centre", "south")
    x, y = towns(order)
    x["town"] = pd.Categorical(x["town"], order, ordered=True)
    result = analyze(logistic().fit(x, y), x, {"town": Nudge("neighbor")})
    assert result.plan.categories["town"] == order


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_row_whose_category_is_unknown_is_judged_alone_as_in_company(library):
    known, y = towns()
    imputer = SimpleImputer(strategy="constant", fill_value="centre")
    model = DoubtClassifier(logistic(town_through(imputer, OneHotEncoder(handle_unknown="ignore"))))
    model.fit(known, y)
    x = known.assign(town=known["town"].where(known.index >= 30))
    if library == "polars":
        x = pytest.importorskip("polars").DataFrame(x.replace({np.nan: None}).to_dict("list"))
    expected = model.analyze(x).doubt[:30]
    assert expected.any() and not expected.all()
    for row, doubt in enumerate(expected):
        alone = x[row : row + 1] if library == "polars" else pd.DataFrame([x.iloc[row].to_dict()])
        assert model.analyze(alone).doubt[0] == doubt
        if row < 3:
            result = analyze(model.estimator_, alone, reference=known)
            assert result.doubt[0] == doubt and len(result.to_frame()) == 1


def test_a_flag_with_unknown_values_reaches_the_table():
    x, y = codes()
    model = logistic().fit(x, y)
    flags = pd.array([True, False, None, True] * 50, "boolean")
    table = analyze(model, x.assign(owner=flags)).to_table()
    np.testing.assert_array_equal(table.get_column("owner"), [1, 0, np.nan, 1] * 50)


def test_a_lone_polars_row_whose_number_is_unknown():
    polars = pytest.importorskip("polars")
    x, y = codes()
    model = DoubtClassifier(logistic()).fit(x, y)
    expected = model.analyze(x.assign(income=np.nan)).doubt[:10]
    assert expected.any()
    for row, doubt in zip(x.to_dict("records"), expected, strict=False):
        assert model.analyze(polars.DataFrame([row | {"income": None}])).doubt[0] == doubt
