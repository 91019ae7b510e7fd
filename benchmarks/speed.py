"""A whole analysis, with its explanations, against brute force."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import (
    LIMIT,
    STEPS,
    brute_force,
    deployed_learners,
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
from orangecontrib.doubt.warming import warm_up

HEADER = [
    "Model", "Doubtful, %", "ms", "× brute force", "The search alone", "With no engine",
    "scikit-learn",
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
    result.to_table()
    ours = seconds(lambda: run().to_table())
    brute, answers = per_feature(partial(brute_force, model, judged), features)
    check(result, answers)
    timed = features[: len(answers)]
    general = seconds(
        lambda: analyze(model, judged, timed, LIMIT, method="general").to_table(), 0.2
    )
    general *= len(features) / len(timed)
    return [
        100 * result.doubt.mean(),
        ours * 1000,
        brute / ours,
        brute / seconds(run),
        brute / general,
    ]


def frame_of(data: Table) -> pd.DataFrame:
    return pd.DataFrame(data.X, columns=[variable.name for variable in data.domain.attributes])


def scikit_ratio(estimator: Any, training: Table, judged: Table, features: list[str]) -> float:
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
    ours = seconds(lambda: run().to_frame())
    brute, answers = per_feature(batched, features)
    check(result, answers)
    return brute / ours


def _with_summary(rows: list[list[Any]]) -> list[list[Any]]:
    ratios = list(zip(*rows, strict=True))[3:]
    return rows + [
        [name, "", "", *(summary(column) if all(column) else "" for column in ratios)]
        for name, summary in (("geometric mean", geometric_mean), ("slowest", min))
    ]


def run(training: Table, judged: Table) -> None:
    warm_up().join()
    features = numeric_features(judged)
    for chosen, has_twins in ((learners(), True), (deployed_learners(), False)):
        rows = []
        for name, learner in chosen.items():
            model = learner(training)
            estimator = getattr(model, "skl_model", STAND_INS.get(name))
            scikit = scikit_ratio(estimator, training, judged, features) if has_twins else ""
            rows.append([name, *orange_ratios(model, judged, features), scikit])
        show(HEADER, _with_summary(rows))
