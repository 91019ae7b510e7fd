"""Draws data and fitted models at random: preprocessing steps, then a learner, inside wrappers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import Orange.classification as classification
import Orange.modelling as modelling
import Orange.preprocess as preprocess
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from helpers import NUMERIC, people
from lightgbm import LGBMClassifier, LGBMRegressor
from Orange.classification.calibration import CalibratedLearner, ThresholdLearner
from Orange.data import DiscreteVariable, Domain, Table
from Orange.ensembles.stack import StackedLearner
from scipy import sparse
from sklearn import (
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline
from xgboost import XGBClassifier, XGBRegressor

TRAINING_ROWS = 120


@dataclass
class Composition:
    model: Any
    training: Any
    data: Any
    numbers: list
    #: The categorical feature and its values, if the data has one.
    category: tuple | None
    description: str
    cutoffs: list | None = None
    #: The same rows as the analysis gets them, if they are standardised or reordered.
    given: Any = None

    def predict(self, data):
        if isinstance(data, Table):
            # Orange's Stacking misreads a category whose values are in another order.
            return self.model(data.transform(self.training.domain))
        answers = np.ravel(self.model.predict(data))
        return answers if self.cutoffs is None else np.digitize(answers, self.cutoffs)


class Draw:
    """The seeded choices of one case."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def one(self, *options):
        return options[self.random.integers(len(options))]

    def chance(self, share=0.5):
        return bool(self.random.random() < share)


def imputer(draw, mark=np.nan):
    return SimpleImputer(
        missing_values=mark,
        strategy=draw.one("mean", "median", "most_frequent", "constant"),
        fill_value=draw.one(0, -1, 7),
        add_indicator=draw.chance(0.4),
    )


def encoder(draw):
    rare = draw.one({}, {}, {"max_categories": draw.one(2, 3, 4)}, {"min_frequency": 0.25})
    if draw.chance(0.25):
        unknown = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
        return preprocessing.OrdinalEncoder(**unknown, **rare)
    return preprocessing.OneHotEncoder(
        drop=draw.one(None, "first", "if_binary"),
        handle_unknown=draw.one("ignore", "infrequent_if_exist"),
        sparse_output=draw.chance(0.3),
        **rare,
    )


def bins(draw, encode):
    strategy = draw.one("uniform", "quantile", "kmeans")
    return preprocessing.KBinsDiscretizer(draw.one(2, 4, 6), encode=encode, strategy=strategy)


def scaler(draw):
    return draw.one(
        preprocessing.StandardScaler(with_mean=draw.chance(), with_std=draw.chance(0.8)),
        preprocessing.MinMaxScaler(draw.one((0, 1), (-2, 3)), clip=draw.chance()),
        preprocessing.MaxAbsScaler(clip=draw.chance()),
        preprocessing.RobustScaler(with_centering=draw.chance(), unit_variance=draw.chance()),
    )


def step(draw):
    if draw.chance(0.35):
        return scaler(draw)
    return draw.one(
        imputer(draw, draw.one(np.nan, 0, 1, 30)),
        bins(draw, draw.one("ordinal", "onehot", "onehot-dense")),
        make_pipeline(bins(draw, "ordinal"), encoder(draw)),
        feature_selection.SelectKBest(k=2),
        feature_selection.VarianceThreshold(draw.one(0, 0.03)),
        decomposition.PCA(2, whiten=draw.chance(), random_state=0),
        decomposition.TruncatedSVD(2, random_state=0),
        preprocessing.Binarizer(threshold=draw.one(0, 0.5, 40)),
        draw.one(
            preprocessing.PolynomialFeatures(2),
            preprocessing.Normalizer(),
            preprocessing.QuantileTransformer(n_quantiles=10),
            preprocessing.FunctionTransformer(draw.one(None, abs)),
        ),
        FeatureUnion(
            [("a", scaler(draw)), ("b", draw.one("passthrough", bins(draw, "onehot")))],
            transformer_weights=draw.one(None, {"a": -2.0}, {"b": 0.5}, {"a": 0}),
        ),
    )


def classifier(draw):
    seeded = {"random_state": 0}
    small = {"n_estimators": 4, "max_depth": 3, **seeded}
    weights = draw.one(None, "balanced")
    return draw.one(
        linear_model.LogisticRegression(class_weight=weights, fit_intercept=draw.chance(0.8)),
        linear_model.SGDClassifier(draw.one("hinge", "log_loss", "modified_huber"), **seeded),
        draw.one(linear_model.RidgeClassifier(), svm.LinearSVC(**seeded)),
        draw.one(
            discriminant_analysis.LinearDiscriminantAnalysis(),
            discriminant_analysis.QuadraticDiscriminantAnalysis(reg_param=0.1),
        ),
        tree.DecisionTreeClassifier(max_depth=4, class_weight=weights, **seeded),
        draw.one(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)(**small),
        draw.one(
            ensemble.GradientBoostingClassifier(learning_rate=0.5, **small),
            ensemble.HistGradientBoostingClassifier(max_iter=4, learning_rate=0.5),
            ensemble.AdaBoostClassifier(n_estimators=5, **seeded),
        ),
        XGBClassifier(n_jobs=1, missing=draw.one(np.nan, np.nan, 0), **small),
        LGBMClassifier(
            n_jobs=1, verbose=-1, learning_rate=0.5, zero_as_missing=draw.chance(0.3), **small
        ),
        CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False, **small),
        svm.SVC(
            kernel=draw.one("rbf", "linear", "poly", "sigmoid"),
            break_ties=draw.chance(),
            max_iter=2000,
        ),
        neighbors.KNeighborsClassifier(
            draw.one(1, 4, 5), weights=draw.one("uniform", "distance"), p=draw.one(1, 2)
        ),
        neural_network.MLPClassifier(
            (5,),
            draw.one("relu", "tanh", "logistic", "identity"),
            solver="lbfgs",
            max_iter=20,
            **seeded,
        ),
        draw.one(
            naive_bayes.GaussianNB(),
            naive_bayes.BernoulliNB(binarize=draw.one(0, 0.5)),
            naive_bayes.MultinomialNB(),
            naive_bayes.ComplementNB(),
        ),
    )


def wrapped(draw, depth):
    """Return a classifier inside `depth` wrappers."""
    if not depth:
        return classifier(draw)
    inner = wrapped(draw, depth - 1)
    if draw.chance(0.3):
        inner = make_pipeline(step(draw), inner)
    members = [("a", inner), ("b", classifier(draw))]
    method = draw.one("sigmoid", "isotonic", "temperature")
    return draw.one(
        CalibratedClassifierCV(inner, method=method, cv=2, ensemble=draw.chance()),
        ensemble.VotingClassifier(
            members, voting=draw.one("hard", "soft"), weights=draw.one(None, [1, 3], [0, 1])
        ),
        ensemble.StackingClassifier(members, classifier(draw), cv=2, passthrough=draw.chance()),
        ensemble.BaggingClassifier(
            inner, 3, max_features=0.8, bootstrap_features=draw.chance(), random_state=0
        ),
        draw.one(OneVsRestClassifier, OneVsRestClassifier, OneVsOneClassifier)(inner),
        FixedThresholdClassifier(inner, threshold=draw.one(0.3, 0.5, 0.7)),
        GridSearchCV(inner, {}, cv=2),
    )


def regressor(draw):
    small = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
    plain = [
        linear_model.Ridge(),
        linear_model.PoissonRegressor(),
        ensemble.RandomForestRegressor(**small),
        ensemble.GradientBoostingRegressor(**small),
        ensemble.HistGradientBoostingRegressor(loss=draw.one("poisson", "gamma"), max_iter=4),
        XGBRegressor(n_jobs=1, objective=draw.one("reg:squarederror", "reg:gamma"), **small),
        LGBMRegressor(n_jobs=1, verbose=-1, reg_sqrt=draw.chance(), **small),
        CatBoostRegressor(thread_count=1, verbose=0, allow_writing_files=False, **small),
        svm.SVR(kernel=draw.one("rbf", "poly"), max_iter=2000),
        neighbors.KNeighborsRegressor(3),
        neural_network.MLPRegressor(
            hidden_layer_sizes=(5,), solver="lbfgs", max_iter=20, random_state=0
        ),
    ]
    members = [("a", draw.one(*plain)), ("b", draw.one(*plain))]
    return draw.one(
        *plain,
        ensemble.VotingRegressor(members, weights=[1, 2]),
        ensemble.StackingRegressor(members, draw.one(*plain), cv=2, passthrough=draw.chance()),
        ensemble.BaggingRegressor(draw.one(*plain), 3, max_features=0.8, random_state=0),
        TransformedTargetRegressor(draw.one(*plain), func=np.log, inverse_func=np.exp),
    )


def scikit_composition(draw, table, count):
    form = draw.one("array", "array", "frame", "frame", "frame", "sparse")
    x = table.X.astype(draw.one(float, float, np.float32))
    numbers, category = [0, 1, 2], None
    steps = [step(draw) for _ in range(draw.one(0, 1, 1, 2, 3))]
    if np.isnan(x).any() and draw.chance(0.8):
        steps.insert(draw.one(0, 0, 1), imputer(draw))
    if form == "frame":
        x, numbers = pd.DataFrame(x[:, :3], columns=NUMERIC), NUMERIC
        category = "town", ["north", "east", "west"]
        towns = np.array(category[1])[np.nan_to_num(table.X[:, 3]).astype(int)]
        x["town"] = pd.Series(towns, dtype=draw.one(object, "category"))
        front = make_pipeline(*steps) if steps else "passthrough"
        parts = [("n", front, draw.one(NUMERIC, NUMERIC[::-1])), ("c", encoder(draw), ["town"])]
        columns = ColumnTransformer(
            parts[:: draw.one(1, -1)],
            sparse_threshold=draw.one(0, 0.3, 1),
            transformer_weights=draw.one(None, None, {"n": 0.5}, {"c": -3}),
        )
        steps = [columns, step(draw)] if draw.chance(0.3) else [columns]
    elif form == "sparse":
        x = draw.one(sparse.csr_matrix, sparse.csr_array)(x)
    is_regression, y = draw.chance(0.15), table.Y.astype(int)
    if is_regression:
        last, y = regressor(draw), 1 + y + draw.random.random(len(y))
    else:
        last = wrapped(draw, draw.one(0, 0, 1, 1, 1, 2))
        y = draw.one(y, y, np.array(["z", "a", "m"])[y], np.array([7, -1, 3])[y], y > 0)
    model = make_pipeline(*steps, last) if steps else last
    training = x[:TRAINING_ROWS]
    model.fit(training, y[:TRAINING_ROWS])
    cutoffs = None
    if is_regression:
        quantiles = np.quantile(model.predict(training), draw.one([0.5], [0.3, 0.7]))
        cutoffs = sorted({round(float(value), 3) + 0.00037 for value in quantiles})
    description = f"{form} {model!r}"
    return Composition(model, training, x[-count:], numbers, category, description, cutoffs)


def orange_preprocessors(draw):
    options = [
        preprocess.Normalize(norm_type=draw.one(*preprocess.Normalize.Type)),
        preprocess.Continuize(
            multinomial_treatment=draw.one(
                preprocess.Continuize.Indicators,
                preprocess.Continuize.FirstAsBase,
                preprocess.Continuize.AsNormalizedOrdinal,
            )
        ),
        preprocess.Impute(draw.one(preprocess.impute.Average(), preprocess.impute.AsValue())),
        preprocess.Discretize(preprocess.discretize.EqualFreq(draw.one(2, 5))),
        preprocess.Scale(center=preprocess.Scale.Median, scale=preprocess.Scale.Span),
        preprocess.SelectBestFeatures(preprocess.score.InfoGain(), k=3),
        preprocess.ProjectPCA(2),
    ]
    return [draw.one(*options) for _ in range(draw.one(0, 0, 1, 2))]


def orange_learner(draw, depth):
    if depth:
        inner = orange_learner(draw, depth - 1)
        members = [inner, orange_learner(draw, 0)]
        return draw.one(
            StackedLearner(members, orange_learner(draw, 0), k=2),
            CalibratedLearner(
                inner, draw.one(CalibratedLearner.Sigmoid, CalibratedLearner.Isotonic)
            ),
            ThresholdLearner(
                inner, draw.one(ThresholdLearner.OptimizeCA, ThresholdLearner.OptimizeF1)
            ),
        )
    small = {"n_estimators": 4, "random_state": 0}
    kind, options = draw.one(
        (classification.LogisticRegressionLearner, {}),
        (classification.NaiveBayesLearner, {}),
        (classification.TreeLearner, {"max_depth": 4, "binarize": draw.chance()}),
        (modelling.RandomForestLearner, small),
        (classification.GBClassifier, small),
        (classification.XGBClassifier, {"n_jobs": 1, **small}),
        (classification.SVMLearner, {"probability": draw.chance(), "max_iter": 2000}),
        (modelling.KNNLearner, {"weights": draw.one("uniform", "distance")}),
        (modelling.SGDLearner, {"random_state": 0}),
        (modelling.NNLearner, {"hidden_layer_sizes": (5,), "max_iter": 20, "random_state": 0}),
    )
    learner = kind(preprocessors=orange_preprocessors(draw) or None, **options)
    learner.use_default_preprocessors = True
    return learner


def orange_composition(draw, table, count):
    raw = table[-count:].copy()
    if is_standardised := draw.chance(0.2):
        table = preprocess.Normalize()(table)
    learner = orange_learner(draw, draw.one(0, 0, 1, 1, 2))
    training, data = table[:TRAINING_ROWS], table[-count:].copy()
    model = learner(training)
    if is_reordered := draw.chance(0.2) and not is_standardised:
        town = DiscreteVariable("town", ("c", "a", "b"))
        with data.unlocked():
            data.X[:, 3] = (data.X[:, 3] + 1) % 3
        domain = Domain([*data.domain.attributes[:3], town], data.domain.class_var)
        data = Table.from_numpy(domain, data.X, data.Y)
    description = f"{is_standardised=} {is_reordered=} {learner!r}"
    category = "town", [0, 1, 2]
    return Composition(model, training, raw, NUMERIC, category, description, given=data)


def composition(draw):
    """Return a fitted composition. One that its library refuses to fit or run is drawn again."""
    build = orange_composition if draw.chance(0.3) else scikit_composition
    for _ in range(100):
        count, seed = draw.one(1, 1, 20, 60, 300), draw.random.integers(10**6)
        table = people(TRAINING_ROWS + count, draw.one(2, 2, 3), draw.one(0, 0, 0.08), seed)
        np.random.seed(0)  # Orange's SVM calibrates with NumPy's global generator.
        try:
            drawn = build(draw, table, count)
            drawn.predict(drawn.data)
            if len(np.unique(drawn.predict(drawn.training))) > 1:
                return drawn
        except Exception:
            continue
    raise AssertionError("none of the compositions could be fitted")
