"""Estimators and learners of every family, each with the name of the engine that must serve it."""

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from Orange import classification as orange
from Orange.ensembles.stack import StackedClassificationLearner
from Orange.preprocess import Continuize, Discretize, Impute, Normalize, Preprocess
from Orange.projection import PCA as OrangePCA
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm, tree
from sklearn import preprocessing as scalers
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier as Neighbors
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from xgboost import XGBClassifier, XGBRFClassifier


def net(layers, activation="relu"):
    return MLPClassifier(layers, activation, solver="lbfgs", max_iter=40)


QUIET = {"verbose": -1, "n_jobs": 1}
UNSAVED = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
ESTIMATORS = [
    ("linear", linear_model.LogisticRegression()),
    ("linear", linear_model.LogisticRegression(fit_intercept=False, C=1e-3)),
    ("linear", linear_model.SGDClassifier()),
    ("linear", linear_model.RidgeClassifier()),
    ("linear", discriminant_analysis.LinearDiscriminantAnalysis()),
    ("linear", svm.LinearSVC()),
    ("linear", svm.SVC(kernel="linear", max_iter=20000)),
    ("polynomial SVM", svm.SVC(kernel="poly", max_iter=20000)),
    ("polynomial SVM", svm.SVC(kernel="poly", degree=5, coef0=-1, max_iter=20000)),
    ("polynomial SVM", svm.NuSVC(kernel="poly", degree=1, coef0=2, max_iter=20000)),
    ("RBF SVM", svm.SVC()),
    ("RBF SVM", svm.SVC(gamma=8, C=100, class_weight="balanced")),
    ("naive Bayes", naive_bayes.GaussianNB()),
    ("trees", tree.DecisionTreeClassifier()),
    ("trees", tree.DecisionTreeClassifier(min_samples_leaf=4, class_weight="balanced")),
    ("trees", ensemble.RandomForestClassifier(6)),
    ("trees", ensemble.ExtraTreesClassifier(5, max_leaf_nodes=20)),
    ("trees", ensemble.GradientBoostingClassifier(n_estimators=15)),
    ("trees", ensemble.GradientBoostingClassifier(n_estimators=5, init="zero", subsample=0.5)),
    ("trees", ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=3)),
    (
        "trees",
        ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=3), n_estimators=8),
    ),
    ("trees", XGBClassifier(n_estimators=12, n_jobs=1)),
    ("trees", XGBClassifier(n_estimators=6, tree_method="exact", gamma=1, n_jobs=1)),
    ("trees", XGBRFClassifier(n_estimators=5, n_jobs=1)),
    ("k-NN", Neighbors(algorithm="kd_tree")),
    ("k-NN", Neighbors(4, algorithm="ball_tree")),
    ("k-NN", Neighbors(1, algorithm="kd_tree")),
    ("k-NN", Neighbors(7, weights="distance", algorithm="kd_tree")),
    ("neural net", net((20,))),
    ("neural net", net((8, 6, 7))),
    ("neural net", net((6, 6), "tanh")),
    ("neural net", net((7,), "logistic")),
    ("neural net", net((4,), "identity")),
    ("neural net", net(())),
    ("trees", LGBMClassifier(n_estimators=10, min_child_samples=4, **QUIET)),
    (
        "trees",
        LGBMClassifier(
            boosting_type="rf", n_estimators=4, subsample=0.7, subsample_freq=1, **QUIET
        ),
    ),
    ("trees", CatBoostClassifier(12, depth=4, learning_rate=0.4, **UNSAVED)),
    (
        "trees",
        CatBoostClassifier(6, depth=4, learning_rate=0.4, grow_policy="Lossguide", **UNSAVED),
    ),
    ("trees", ensemble.BaggingClassifier(n_estimators=5, max_features=3, bootstrap_features=True)),
    ("k-NN", Neighbors(metric="manhattan", algorithm="kd_tree")),
    ("k-NN", Neighbors(4, p=1, weights="distance", algorithm="kd_tree")),
    ("k-NN", Neighbors(metric="chebyshev", algorithm="kd_tree")),
    (
        "k-NN",
        Neighbors(
            metric="mahalanobis", metric_params={"V": np.eye(4) + 0.4}, algorithm="ball_tree"
        ),
    ),
]
LOGISTIC, FOREST_OF_4 = linear_model.LogisticRegression(), ensemble.RandomForestClassifier(4)
MEMBERS = [
    ("a", make_pipeline(scalers.MinMaxScaler(), SelectKBest(k=3), LOGISTIC)),
    ("b", make_pipeline(scalers.RobustScaler(), FOREST_OF_4)),
    ("c", naive_bayes.GaussianNB()),
]
BINS = scalers.KBinsDiscretizer(6, strategy="uniform")
ORDINAL_BINS = scalers.KBinsDiscretizer(6, encode="ordinal", strategy="uniform")
TWICE = make_union(scalers.StandardScaler(), scalers.Binarizer(threshold=1), "passthrough")
MIXTURE = "linear + trees + naive Bayes"
#: Engines that are made of others.
COMPOSED = [
    ("trees", CalibratedClassifierCV(FOREST_OF_4, cv=2)),
    ("linear", CalibratedClassifierCV(MEMBERS[0][1], method="isotonic", cv=2)),
    ("RBF SVM", CalibratedClassifierCV(svm.SVC(), cv=2, ensemble=False)),
    (MIXTURE, ensemble.VotingClassifier(MEMBERS, voting="soft", weights=[2, 1, 0.5])),
    (
        MIXTURE,
        make_pipeline(
            scalers.StandardScaler(), ensemble.VotingClassifier(MEMBERS, weights=[2, 1, 1])
        ),
    ),
    (MIXTURE, ensemble.StackingClassifier(MEMBERS, cv=2, passthrough=True)),
    ("linear", ensemble.StackingClassifier([("a", svm.LinearSVC())], FOREST_OF_4, cv=2)),
    (
        "linear + k-NN",
        ensemble.StackingClassifier([MEMBERS[0], ("b", Neighbors(algorithm="kd_tree"))], cv=2),
    ),
    ("linear", ensemble.BaggingClassifier(LOGISTIC, 3, max_features=3, bootstrap_features=True)),
    ("linear", ensemble.BaggingClassifier(linear_model.RidgeClassifier(), 4)),
    ("trees", OneVsRestClassifier(FOREST_OF_4)),
    ("RBF SVM", OneVsRestClassifier(svm.SVC())),
    (
        "linear",
        make_pipeline(
            scalers.StandardScaler(), PCA(3, whiten=True), scalers.MaxAbsScaler(), LOGISTIC
        ),
    ),
    ("neural net", make_pipeline(TruncatedSVD(3), net((8,)))),
    ("trees", make_pipeline(make_union(PCA(2), "passthrough"), FOREST_OF_4)),
    ("RBF SVM", make_pipeline(PCA(3), svm.SVC())),
    ("k-NN", make_pipeline(PCA(3), Neighbors(algorithm="kd_tree"))),
    ("linear", make_pipeline(BINS, LOGISTIC)),
    (
        "trees",
        make_pipeline(ORDINAL_BINS, scalers.OneHotEncoder(handle_unknown="ignore"), FOREST_OF_4),
    ),
    ("RBF SVM", make_pipeline(ORDINAL_BINS, svm.SVC())),
    ("linear", make_pipeline(TWICE, LOGISTIC)),
    ("trees", make_pipeline(TWICE, FOREST_OF_4)),
]
LINKED = [
    linear_model.SGDClassifier("log_loss"),
    naive_bayes.MultinomialNB(),
    svm.SVC(probability=True, C=10),
]


def sample(kind, classes, count=260):
    random = np.random.default_rng(classes)
    x = random.normal(1, 1, (count, 4))
    score = x[:, 0] - x[:, 1] + x[:, 2] * x[:, 3] / 2 + random.normal(0, 0.5, count)
    y = np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))
    if kind == "ties":  # few distinct values, whose nudges land on thresholds and midpoints
        x = np.clip(np.round(x), 0, 4)
    elif kind == "float32":  # the steps are about the size of float32's spacing
        x = 1 + x * 1e-6
    return x, y


def fitted(estimator, x, y):
    estimator = clone(estimator)
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    if getattr(estimator, "algorithm", "") == "SAMME.R":  # the default before scikit-learn 1.6
        estimator.set_params(algorithm="SAMME")
    return estimator.set_params(**seeds).fit(x[:160], y[:160])


TREES = [estimator for engine, estimator in ESTIMATORS if engine == "trees"]


class Projecting(Preprocess):
    def __call__(self, data):
        return OrangePCA(n_components=4)(data)(data)


ORANGE = [
    ("linear", orange.LogisticRegressionLearner()),
    ("linear", orange.SGDClassificationLearner(loss="log_loss")),
    ("linear", orange.SVMLearner(kernel="linear", probability=True)),
    ("polynomial SVM", orange.SVMLearner(kernel="poly", probability=True)),
    ("RBF SVM", orange.SVMLearner(probability=True)),
    ("naive Bayes", orange.NaiveBayesLearner()),
    ("trees", orange.TreeLearner()),
    ("trees", orange.TreeLearner(binarize=True)),
    ("trees", orange.RandomForestLearner()),
    ("trees", orange.GBClassifier(n_estimators=15)),
    ("trees", orange.XGBClassifier(n_estimators=10, n_jobs=1)),
    ("k-NN", orange.KNNLearner(n_neighbors=10)),
    ("k-NN", orange.KNNLearner(weights="distance")),
    ("neural net", orange.NNClassificationLearner((12,), solver="lbfgs", max_iter=30)),
    ("trees", orange.CatGBClassifier(n_estimators=25, depth=4, learning_rate=0.3, thread_count=1)),
    ("k-NN", orange.KNNLearner(metric="manhattan")),
    ("trees", orange.CalibratedLearner(orange.RandomForestLearner())),
    (
        "naive Bayes",
        orange.CalibratedLearner(orange.NaiveBayesLearner(), orange.CalibratedLearner.Isotonic),
    ),
    (
        MIXTURE,
        StackedClassificationLearner(
            [orange.LogisticRegressionLearner(), orange.TreeLearner(), orange.NaiveBayesLearner()],
            k=2,
        ),
    ),
    (
        "linear",
        orange.LogisticRegressionLearner(
            preprocessors=[Impute(), Continuize(), Normalize(), Projecting(), Normalize()]
        ),
    ),
    (
        "linear",
        orange.LogisticRegressionLearner(preprocessors=[Discretize(), Continuize(), Impute()]),
    ),
]
