"""The same model and row get the same verdict, however either is wrapped or stored."""

from decimal import Decimal
from importlib.util import find_spec

import numpy as np
import pytest
from credit import catboost, codes, encoding, lightgbm, optional, reloaded, xgboost
from helpers import NUMERIC, default_loop
from joblib import parallel_backend
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from orangecontrib.doubt import DoubtClassifier, analyze
from orangecontrib.doubt.core.search import blocks

MODELS = {
    "logistic": LogisticRegression,
    "SVM": SVC,
    "Bayes": GaussianNB,
    "k-NN": KNeighborsClassifier,
    "net": lambda: MLPClassifier((5,), solver="lbfgs", max_iter=20, random_state=0),
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(5, random_state=0),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=10),
    "XGBoost": xgboost,
    "LightGBM": lightgbm,
    "CatBoost": catboost,
}
#: None of them changes a prediction. Each comes with the module that it needs.
WRAPPERS = [
    ("sklearn", lambda model: make_pipeline("passthrough", model)),
    ("sklearn", lambda model: GridSearchCV(model, {}, cv=[(np.arange(150), np.arange(150, 200))])),
    ("sklearn", lambda model: ensemble.VotingClassifier([("only", model)])),
    ("sklearn", DoubtClassifier),
    ("imblearn", lambda model: optional("imblearn.pipeline.Pipeline")(model.steps)),
]
#: None of them changes a value.
FORMS = [
    ("pandas", lambda x: x),
    ("pandas", lambda x: x.iloc[:, ::-1].assign(extra=1.5).set_axis([0] * len(x))),
    ("pandas", lambda x: x.astype(object)),
    ("pandas", lambda x: x.convert_dtypes()),
    ("pandas", lambda x: x.astype({"town": "category", "age": "i1"})),
    ("pandas", lambda x: x.assign(income=[Decimal(str(v)) for v in x["income"]])),
    ("pyarrow", lambda x: x.astype({"income": "double[pyarrow]", "age": "int64[pyarrow]"})),
    ("polars", lambda x: optional("polars.DataFrame")(x.to_dict("list"))),
]


def available(table):
    return [make for module, make in table if find_spec(module)]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(("seed", "name"), list(enumerate(MODELS)))
def test_the_verdicts_are_always_those_of_the_plain_loop(seed, name, monkeypatch, compiled):
    random = np.random.default_rng(seed)
    x, y = codes()
    x = x.astype({"age": int})
    plain = make_pipeline(encoding(), MODELS[name]()).fit(x, y)
    expected, labels = default_loop(plain.predict, x, NUMERIC), plain.predict(x)
    models = [plain] + [
        wrap(make_pipeline(encoding(), MODELS[name]())).fit(x, y) for wrap in available(WRAPPERS)
    ]
    if find_spec("sklearn.frozen"):
        models.append(optional("sklearn.frozen.FrozenEstimator")(plain))
    forms = available(FORMS)
    # As there are at least as many rounds as wrappers or forms, each gets its turn.
    for turn in random.permutation(max(len(models), len(forms))):
        model, form = models[turn % len(models)], forms[(turn + seed) % len(forms)]
        rows = random.permutation(len(x))[: random.choice([1, 30, len(x)])]
        threads = int(random.integers(1, 3))
        monkeypatch.setattr(blocks, "BLOCK_CELLS", random.choice([5000, 2_000_000]))
        with threadpool_limits(threads), parallel_backend("threading", n_jobs=threads):
            model = reloaded(model) if random.random() < 0.5 else model
            result = analyze(model, form(x.iloc[rows]), reference=form(x))
        assert sorted(result.features) == sorted(NUMERIC)
        order = [result.features.index(feature) for feature in NUMERIC]
        np.testing.assert_array_equal(result.prediction, labels[rows])
        np.testing.assert_array_equal(result.first_flip[:, order], expected[rows])
        assert result.tested.all()
    assert np.isfinite(expected).any()
