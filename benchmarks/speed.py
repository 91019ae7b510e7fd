"""One-at-a-time analysis against brute force and dalex, per model family."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import (
    JUDGED,
    LIMIT,
    STEPS,
    brute_force,
    figure,
    geometric_mean,
    learners,
    numeric_features,
    per_feature,
    seconds,
    show,
)
from Orange.data import Table
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.doubt import analyze

HEADER = [
    "Model", "ms", "× brute force", "Plain predictions", "General path, × brute force",
    "scikit-learn, × batched `predict`", "× dalex",
]  # fmt: skip
STAND_INS = {"naive Bayes": GaussianNB(), "tree": DecisionTreeClassifier(random_state=0)}


def check(result: Any, answers: list[np.ndarray]) -> None:
    """A benchmark of wrong answers is worthless."""
    for index, classes in enumerate(answers):
        flips = np.where(classes != result.prediction, np.abs(STEPS)[:, None], np.inf)
        expected = np.column_stack((flips[:LIMIT].min(axis=0), flips[LIMIT:].min(axis=0)))
        if differing := np.count_nonzero(expected != result.first_flip[:, index]):
            print(f"DIFFERS from brute force: {result.method}, {differing} runs")


def orange_ratios(model: Any, judged: Table, features: list[str]) -> list[float]:
    run = partial(analyze, model, judged, features, LIMIT)
    result = run()
    ours = seconds(run)
    brute, answers = per_feature(partial(brute_force, model, judged), features)
    check(result, answers)
    timed = features[: len(answers)]
    general = seconds(partial(analyze, model, judged, timed, LIMIT, method="general"))
    general *= len(features) / len(timed)
    return [ours * 1000, brute / ours, ours / seconds(partial(model, judged)), brute / general]


def frame_of(data: Table) -> pd.DataFrame:
    return pd.DataFrame(data.X, columns=[variable.name for variable in data.domain.attributes])


def scikit_ratios(estimator: Any, training: Table, judged: Table, features: list[str]) -> list[Any]:
    frame = frame_of(judged)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), features),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    model = make_pipeline(columns, clone(estimator)).fit(frame_of(training), training.Y)

    def batched(name: str) -> np.ndarray:
        x = np.tile(frame.to_numpy(), (len(STEPS), 1))
        column = frame.columns.get_loc(name)
        x[:, column] = x[:, column] * (100 + np.repeat(STEPS, len(frame))) / 100
        return model.predict(pd.DataFrame(x, columns=frame.columns)).reshape(len(STEPS), -1)

    run = partial(analyze, model, frame, features, LIMIT)
    result = run()
    ours = seconds(run)
    brute, answers = per_feature(batched, features)
    check(result, answers)
    profiles = dalex_seconds(model, frame, features)
    return [brute / ours, profiles / ours if profiles else "not installed"]


def dalex_seconds(model: Any, frame: pd.DataFrame, features: list[str]) -> float | None:
    try:
        import dalex
    except ImportError:
        return None
    explainer = dalex.Explainer(
        model, frame, predict_function=lambda m, x: m.predict(x), precalculate=False, verbose=False
    )

    def profile(name: str) -> None:
        points = {name: np.linspace(frame[name].min(), frame[name].max(), len(STEPS))}
        explainer.predict_profile(frame, variables=[name], variable_splits=points, verbose=False)

    return per_feature(profile, features)[0]


def run(training: Table, judged: Table) -> None:
    features, rows = numeric_features(judged), []
    for name, learner in learners().items():
        model = learner(training)
        estimator = getattr(model, "skl_model", STAND_INS.get(name))
        scikit = scikit_ratios(estimator, training, judged, features)
        rows.append([name, *orange_ratios(model, judged, features), *scikit])
    show(HEADER, rows)
    if len(judged) < JUDGED:
        return  # the targets are for larger jobs
    _, _, speedup, cost, general, scikit, _ = zip(*rows, strict=True)
    targets = [
        ("Geometric mean, × brute force", 50, geometric_mean(speedup), True),
        ("The slowest model, × brute force", 5, min(speedup), True),
        ("Median cost in plain predictions", 2, float(np.median(cost)), False),
        ("scikit-learn, geometric mean", 20, geometric_mean(scikit), True),
        ("General path, geometric mean", 2, geometric_mean(general), True),
    ]
    show(
        ["", "Target", "Measured", ""],
        [
            [
                what,
                f"{'≥' if least else '≤'} {goal}",
                figure(got),
                "met" if (got >= goal) == least else "MISSED",
            ]
            for what, goal, got, least in targets
        ],
    )
