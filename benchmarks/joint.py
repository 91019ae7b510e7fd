"""The joint search: how many rows it decides and, for trees, how it compares with Veritas."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from common import show
from Orange.data import Table
from Orange.preprocess import Continuize, Impute
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from orangecontrib.doubt import analyze

MOST_FEATURES, ROWS = 20, 500
#: Veritas gives a box up after this many seconds.
PATIENCE = 1.0
HEADER = [
    "Model",
    "Limit",
    "Doubtful",
    "Step proven",
    "Proven",
    "Undecided",
    "Decided (%)",
    "ms a row",
]
PEER_HEADER = ["Veritas: flips", "Of those, found", "As near", "Undecided", "ms a row", "Speed-up"]


class Entry(NamedTuple):
    model: Any
    limits: tuple[int, ...] = (10,)
    #: Whether Veritas can convert it.
    has_peer: bool = False


def entries() -> dict[str, Entry]:
    def scaled(model: Any, *limits: int) -> Entry:
        return Entry(make_pipeline(StandardScaler(), model), limits)

    # Veritas converts a lone tree only for two classes, so it is a forest of one.
    tree = ensemble.RandomForestClassifier(1, bootstrap=False, max_features=None, random_state=0)
    return {
        "tree": Entry(tree, has_peer=True),
        "forest": Entry(ensemble.RandomForestClassifier(random_state=0), has_peer=True),
        "gradient boosting": Entry(
            ensemble.GradientBoostingClassifier(random_state=0), has_peer=True
        ),
        "XGBoost": Entry(XGBClassifier(n_jobs=1), has_peer=True),
        "histogram boosting": Entry(ensemble.HistGradientBoostingClassifier(random_state=0)),
        "logistic regression": scaled(LogisticRegression(), 10),
        "naive Bayes": Entry(GaussianNB()),
        "net, one layer": scaled(MLPClassifier(random_state=0), 5, 10),
        "net, two layers": scaled(MLPClassifier((50, 50), random_state=0), 5, 10),
        "RBF SVM": scaled(SVC(), 5, 10),
        "polynomial SVM": scaled(SVC(kernel="poly", coef0=1), 5, 10),
        "k-NN": scaled(KNeighborsClassifier(), 10),
    }


class Peer:
    """Veritas on the same job: decide the limit's box, then bisect for the first step."""

    def __init__(self, model: Any, x: np.ndarray, result: Any) -> None:
        import veritas

        self._veritas, self._x, self._own = veritas, x, model.predict(x)
        self._likeliest_first = np.argsort(-model.predict_proba(x), axis=1)
        trees, classes = veritas.get_addtree(model, silent=True), range(len(model.classes_))
        #: For each class and rival, the sum that is positive where the rival beats it.
        self._leads = (
            {(0, 1): trees, (1, 0): trees.negate_leaf_values()}
            if len(classes) == 2
            else {(own, r): trees.contrast_classes(r, own) for own, r in permutations(classes, 2)}
        )
        #: (steps, 2, rows, columns) the ends of each box, rounded as the model rounds them
        self._ends = np.tile(x, (len(result.plan.steps), 2, 1, 1))
        for move in result.plan.moves:
            percents = np.multiply.outer(result.plan.steps, (-1, 1))[..., None]
            self._ends[..., move.feature] = move.by_percent(x[:, move.feature], percents)
        self._ends = np.sort(self._ends, axis=1).astype(np.float32).astype(float)
        self.undecided = np.zeros(len(x), bool)

    def _flip(self, row: int, step: int) -> np.ndarray | None:
        veritas, (low, high) = self._veritas, self._ends[step - 1, :, row]
        box = list(map(veritas.Interval, low, np.nextafter(high, np.inf)))
        own, classes = self._own[row], self._likeliest_first[row]
        for rival in classes[classes != own]:
            # The settings of its own robustness search.
            config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
            config.ignore_state_when_worse_than, config.focal_eps = 0.0, 0.2
            config.stop_when_num_solutions_exceeds = 1
            search = config.get_search(self._leads[own, rival], box)
            reason = search.step_for(PATIENCE, 100)
            if search.num_solutions():
                low, high = low.copy(), high.copy()
                for column, side in search.get_solution(0).box().items():
                    low[column], high[column] = (
                        max(low[column], side.lo),
                        min(high[column], side.hi),
                    )
                return (low + high) / 2
            if step == len(self._ends) and reason != veritas.StopReason.NO_MORE_OPEN:
                self.undecided[row] = True
        return None

    def search(self) -> list[tuple[int, int, np.ndarray]]:
        """The row, the step and the point of each flip that it claims."""
        flips = []
        for row in range(len(self._x)):
            free, step = 0, len(self._ends)
            flipping = step + 1
            while flipping - free > 1:
                if (point := self._flip(row, step)) is None:
                    free = step
                else:
                    flipping, self.undecided[row] = step, False
                    flips.append((row, step, point))
                step = (free + flipping) // 2
        return flips


def timed(work: Callable[[], Any], n_rows: int) -> tuple[Any, float]:
    """With the processor's milliseconds for each row."""
    began = time.process_time()
    return work(), 1000 * (time.process_time() - began) / n_rows


def counts(result: Any) -> list[Any]:
    """In steps of 1%, a step's number is its size."""
    doubtful, proven = result.doubt.sum(), (result.proven_to == result.limit).sum()
    smallest = (result.proven_to == result.distance - 1).sum()
    undecided = len(result) - doubtful - proven
    return [doubtful, smallest, proven, undecided, f"{100 - 100 * undecided / len(result):.1f}"]


def against_veritas(model: Any, x: np.ndarray, result: Any, own_time: float) -> list[Any]:
    peer = Peer(model, x, result)
    flips, peer_time = timed(peer.search, len(x))
    nearest = np.full(len(x), np.inf)
    if flips:
        rows, steps, points = map(np.array, zip(*flips, strict=True))
        confirmed = model.predict(points) != result.prediction[rows]
        np.minimum.at(nearest, rows[confirmed], steps[confirmed])
    assert (result.proven_to < nearest).all(), "Veritas found a flip in a proven box"
    flipped = np.isfinite(nearest)
    found, as_near = result.doubt[flipped].sum(), (result.distance <= nearest)[flipped].sum()
    return [flipped.sum(), found, as_near, peer.undecided.sum(), peer_time, peer_time / own_time]


def run(training: Table, judged: Table) -> None:
    training = Continuize()(Impute()(training))
    x, y = judged[:ROWS].transform(training.domain).X, training.Y.astype(int)
    lines = []
    with threadpool_limits(1):
        for name, (model, limits, has_peer) in entries().items():
            model.fit(training.X, y)
            nudges = analyze(model, x[:1], reference=training.X).plan.nudges
            if len(nudges) > MOST_FEATURES:
                print(f"No joint search: it is measured on at most {MOST_FEATURES} features.\n")
                return
            # Veritas knows no whole numbers, and a move of one unit is no part of a box.
            nudges = {c: replace(nudge, whole=False, unit=False) for c, nudge in nudges.items()}
            analyze(model, x[:2], nudges, 1, joint=True)  # loads the compiled loops
            for limit in limits:
                result, cost = timed(partial(analyze, model, x, nudges, limit, joint=True), len(x))
                line = [name, limit, *counts(result), cost]
                peer = (
                    against_veritas(model, x, result, cost) if has_peer else [""] * len(PEER_HEADER)
                )
                lines.append(line + peer)
    show(HEADER + PEER_HEADER, lines)
