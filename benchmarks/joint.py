"""The joint search against trying every corner, per model family."""

import itertools
from functools import partial
from typing import Any

import numpy as np
from common import LIMIT, brute_force, learners, numeric_features, per_feature, seconds, show
from Orange.data import Table

from orangecontrib.doubt import analyze

MOST_FEATURES, ROWS, CORNERS_AT_ONCE = 12, 400, 64
HEADER = [
    "Model", "Rows: one at a time", "Joint search", "Every corner", "Of those, found (%)",
    "Cost, × brute force",
]  # fmt: skip


def any_corner_flips(model: Any, data: Table, features: list[str]) -> np.ndarray:
    columns = [data.domain.index(name) for name in features]
    corners = np.array(list(itertools.product((-LIMIT, LIMIT), repeat=len(features))))
    base, flipped = model(data), np.zeros(len(data), bool)
    for start in range(0, len(corners), CORNERS_AT_ONCE):
        if len(rows := np.flatnonzero(~flipped)):
            part = corners[start : start + CORNERS_AT_ONCE]
            table = data[np.repeat(rows, len(part))].copy()
            with table.unlocked():
                table.X[:, columns] = (
                    table.X[:, columns] * (100 + np.tile(part, (len(rows), 1))) / 100
                )
            flipped[rows] = (model(table).reshape(len(rows), -1) != base[rows, None]).any(axis=1)
    return flipped


def run(training: Table, judged: Table) -> None:
    if len(numeric_features(judged)) > 2 * MOST_FEATURES:
        return  # a dozen features would say little about such data
    data, features, rows = judged[:ROWS], numeric_features(judged)[:MOST_FEATURES], []
    for name, learner in learners().items():
        model = learner(training)
        result = analyze(model, data, features, LIMIT, joint=True)
        corners = any_corner_flips(model, data, features)
        cost = seconds(partial(analyze, model, judged, features, LIMIT, joint=True))
        cost /= per_feature(partial(brute_force, model, judged), features)[0]
        alone = np.isfinite(result.first_flip).any(axis=(1, 2)).sum()
        found = f"{100 * result.doubt[corners].mean():.1f}"
        rows.append([name, alone, result.doubt.sum(), corners.sum(), found, cost])
    show(HEADER, rows)
