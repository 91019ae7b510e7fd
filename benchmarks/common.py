"""The inputs, models and clock that the benchmarks share."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from Orange import classification as orange
from Orange.base import Learner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.ensembles.stack import StackedClassificationLearner
from Orange.preprocess import Continuize, Impute, Normalize, Preprocess
from Orange.projection import PCA
from sklearn.datasets import make_classification

from orangecontrib.doubt.adapters.orange.learners import seeded

LIMIT = 10
STEPS = np.array([k for k in range(-LIMIT, LIMIT + 1) if k])
TRAINING, JUDGED = 4000, 3000
#: name: (rows to train, rows to judge, numeric features, categorical features)
SIZES = {
    "small": (500, 200, 6, 4),
    "large": (TRAINING, 10_000, 10, 6),
    "wide": (1000, JUDGED, 200, 0),
}


def learners() -> dict[str, Learner]:
    """Orange's defaults, but 100 trees, and SVMs with probabilities as in the widget."""
    chosen = {
        "logistic regression": orange.LogisticRegressionLearner(),
        "naive Bayes": orange.NaiveBayesLearner(),
        "tree": orange.TreeLearner(min_samples_leaf=2, min_samples_split=5),
        "forest": orange.RandomForestLearner(n_estimators=100),
        "gradient boosting": orange.GBClassifier(),
        "XGBoost": orange.XGBClassifier(),
        "polynomial SVM": orange.SVMLearner(kernel="poly", coef0=1, probability=True),
        "RBF SVM": orange.SVMLearner(probability=True),
        "k-NN": orange.KNNLearner(),
        "neural net": orange.NNClassificationLearner(),
    }
    return {name: seeded(learner) for name, learner in chosen.items()}


def deployed_learners() -> dict[str, Learner]:
    """Models of models, and the other boosting libraries."""
    from lightgbm import LGBMClassifier

    class LightGBM(orange.SklLearner):
        __wraps__ = LGBMClassifier

        def _initialize_wrapped(self) -> Any:
            return LGBMClassifier(verbose=-1)

    plain = learners()
    members = [plain[name] for name in ("logistic regression", "forest", "k-NN")]
    steps = [Impute(), Continuize(), Normalize(), Projecting()]
    chosen = {
        "calibrated forest": orange.CalibratedLearner(plain["forest"]),
        "Stacking": StackedClassificationLearner(members),
        "CatBoost": orange.CatGBClassifier(n_estimators=100),
        "LightGBM": LightGBM(),
        "PCA + logistic": orange.LogisticRegressionLearner(preprocessors=steps),
        "two-layer net": orange.NNClassificationLearner((100, 50)),
        "Manhattan k-NN": orange.KNNLearner(metric="manhattan"),
    }
    return {name: seeded(learner) for name, learner in chosen.items()}


class Projecting(Preprocess):
    def __call__(self, data: Table) -> Table:
        return PCA(n_components=min(10, len(data.domain.attributes)))(data)(data)


def synthetic(rows: int, numeric: int, categorical: int) -> Table:
    """Skewed positive features, and categories of five values."""
    width = numeric + categorical
    x, y = make_classification(rows, width, n_informative=min(width - 2, 12), random_state=1)
    x /= x.std(axis=0)
    x[:, :numeric] = np.round(100 * np.exp(x[:, :numeric] / 2), 2)
    x[:, numeric:] = np.digitize(x[:, numeric:], (-0.8, -0.25, 0.25, 0.8))
    features = [ContinuousVariable(f"x{i}") for i in range(numeric)]
    features += [DiscreteVariable(f"c{i}", tuple("abcde")) for i in range(categorical)]
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("no", "yes"))), x, y)


def inputs(names: list[str], most: int | None = None) -> Iterator[tuple[str, Table, Table]]:
    """(name, training, judged) for each built-in size or data file."""
    for name in names:
        if name in SIZES:
            training, judged, *columns = SIZES[name]
            data = synthetic(training + judged, *columns)
        else:
            data = Table(name)
            data = data[np.random.default_rng(0).permutation(len(data))]
            judged = JUDGED if len(data) >= 1.5 * JUDGED else len(data) // 2
            training = min(TRAINING, len(data) - judged)
        judged = min(judged, most or judged)
        yield Path(name).stem, data[:training].copy(), data[training : training + judged].copy()


def numeric_features(data: Table) -> list[str]:
    return [variable.name for variable in data.domain.attributes if variable.is_continuous]


def seconds(work: Callable[[], Any], patience: float = 0.5) -> float:
    """The median of up to nine runs, as many as fit in `patience` seconds."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < patience:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def brute_force(model: Any, data: Table, name: str) -> np.ndarray:
    """(steps, rows) classes, from one batched call."""
    x, column = np.tile(data.X, (len(STEPS), 1)), data.domain.index(name)
    x[:, column] = x[:, column] * (100 + np.repeat(STEPS, len(data))) / 100
    table = Table.from_numpy(
        data.domain, x, np.tile(data.Y, len(STEPS)), np.tile(data.metas, (len(STEPS), 1))
    )
    return model(table).reshape(len(STEPS), -1)


def per_feature(work: Callable[[str], Any], features: list[str]) -> tuple[float, list[Any]]:
    """The time for all features, scaled up from those that fit in a second."""
    answers, began = [], time.perf_counter()
    while len(answers) < len(features) and time.perf_counter() - began < 1:
        answers.append(work(features[len(answers)]))
    return (time.perf_counter() - began) * len(features) / len(answers), answers


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def figure(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 9.95 else f"{value:.2g}"
    return str(value)


def show(header: list[str], rows: list[list[Any]]) -> None:
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(figure, row)) + " |")
    print(flush=True)
