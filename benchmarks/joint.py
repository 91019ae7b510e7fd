"""The joint search: how many rows it decides and, for trees, how it compares with Veritas."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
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
from xgboost import Booster, XGBClassifier

from orangecontrib.doubt import analyze

MOST_FEATURES, ROWS = 20, 500
#: Veritas gives a box up after this many seconds.
PATIENCE = 1.0
#: Scores that differ by less than this are tied.
TIE = 1e-9
#: One of Veritas's solutions: an interval for each column that it restricts.
Region = dict[int, Any]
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


def _readable(model: Any) -> Any:
    """Return the model in a form that Veritas converts truly.

    Veritas takes XGBoost's leaves from `base_weights`, which XGBoost 3.5 stores without the
    learning rate. The leaves' true values are in `split_conditions`.
    """
    if not isinstance(model, XGBClassifier):
        return model
    saved = json.loads(model.get_booster().save_raw("json"))
    for tree in saved["learner"]["gradient_booster"]["model"]["trees"]:
        tree["base_weights"] = tree["split_conditions"]
    return Booster(model_file=bytearray(json.dumps(saved), "utf-8"))


class Peer:
    """Veritas on the same job: decide the limit's box, then bisect for the first step.

    This follows Veritas's own `VeritasRobustnessSearch`, which cannot be used itself because its
    boxes are equally wide in all columns. Like that search, it prunes the trees to the widest box
    once, has the same settings, and lowers the bisection's upper end to each flip that it finds.
    """

    def __init__(self, model: Any, x: np.ndarray, result: Any) -> None:
        import veritas

        self._veritas, self._predicted = veritas, model.predict(x)
        self._likeliest_first = np.argsort(-model.predict_proba(x), axis=1)
        trees, classes = (
            veritas.get_addtree(_readable(model), silent=True),
            range(len(model.classes_)),
        )
        last = trees.predict(x.astype(np.float32).astype(float)).reshape(len(x), -1)[:, -1]
        if np.abs(last - model.predict_proba(x)[:, -1]).max() > 1e-3:
            raise RuntimeError("Veritas's copy of the model gives other probabilities.")
        #: For each class and rival, the sum that is positive where the rival beats it.
        self._leads = (
            {(0, 1): trees, (1, 0): trees.negate_leaf_values()}
            if len(classes) == 2
            else {(own, r): trees.contrast_classes(r, own) for own, r in permutations(classes, 2)}
        )
        # A tie goes to the earlier class, so it is a flip only if that class is the rival.
        self._configs = {
            (own, rival): self._config(least_lead=-TIE if rival < own else TIE)
            for own, rival in self._leads
        }
        self._moving = sorted(move.feature for move in result.plan.sized)
        self._n_steps = len(result.plan.steps)
        ends = np.tile(x, (self._n_steps, 2, 1, 1))
        for move in result.plan.sized:
            percents = np.multiply.outer(result.plan.steps, (-1, 1))[..., None]
            ends[..., move.feature] = move.by_percent(x[:, move.feature], percents)
        ends = np.sort(ends, axis=1).astype(np.float32).astype(float)
        #: (steps, rows, columns) the ends of each box, rounded as the model rounds them.
        #: Veritas's intervals leave out their upper end.
        self._low, self._high = ends[:, 0], np.nextafter(ends[:, 1], np.inf)
        self.undecided = np.zeros(len(x), bool)

    def _config(self, least_lead: float) -> Any:
        config = self._veritas.Config(self._veritas.HeuristicType.MAX_OUTPUT)
        config.ignore_state_when_worse_than, config.focal_eps = least_lead, 0.2
        config.stop_when_num_solutions_exceeds = 1
        return config

    def _box(self, row: int, step: int, columns: Iterable[int]) -> list[tuple[int, Any]]:
        low, high = self._low[step - 1, row].tolist(), self._high[step - 1, row].tolist()
        return [(column, self._veritas.Interval(low[column], high[column])) for column in columns]

    def _reaches(self, row: int, step: int, region: Region) -> bool:
        low, high = self._low[step - 1, row], self._high[step - 1, row]
        return all(low[c] < side.hi and side.lo < high[c] for c, side in region.items())

    def _flips_of(self, row: int) -> Iterator[tuple[int, Region]]:
        """Yield ever smaller steps, each with a region of its box in which the class changes."""
        own, last = self._predicted[row], self._n_steps
        pairs = [(own, rival) for rival in self._likeliest_first[row] if rival != own]
        widest, pruned = self._box(row, last, range(self._low.shape[2])), {}
        free, step, flipping = 0, last, last + 1
        while flipping - free > 1:
            # The pruned trees no longer read the columns that stay still.
            box = self._box(row, step, self._moving) if step < last else []
            for pair in list(pairs):
                if pair not in pruned:
                    pruned[pair] = self._leads[pair].prune(widest)
                search = self._configs[pair].get_search(pruned[pair], box)
                reason = search.step_for(PATIENCE, 100)
                if search.num_solutions():
                    region = search.get_solution(0).box()
                    while step - 1 > free and self._reaches(row, step - 1, region):
                        step -= 1
                    flipping, self.undecided[row] = step, False
                    yield step, region
                    break
                if step == last and reason == self._veritas.StopReason.NO_MORE_OPEN:
                    pairs.remove(pair)  # This rival cannot win in a smaller box either.
                elif step == last:
                    self.undecided[row] = True
            else:
                free = step
            step = (free + flipping) // 2

    def search(self) -> list[tuple[int, int, Region]]:
        """Return the row, the step and the region of each flip that Veritas claims."""
        return [(row, *flip) for row in range(len(self._predicted)) for flip in self._flips_of(row)]

    def point_in(self, row: int, step: int, region: Region) -> np.ndarray:
        """Return the middle of the part of this step's box that lies in the region."""
        low, high = self._low[step - 1, row].copy(), self._high[step - 1, row].copy()
        for column, side in region.items():
            low[column], high[column] = max(low[column], side.lo), min(high[column], side.hi)
        return (low + high) / 2


def timed(work: Callable[[], Any], n_rows: int) -> tuple[Any, float]:
    """Return the answer, and the processor's milliseconds for each row.

    The time is the least of up to five runs, as many as begin within a second.
    """
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1:
        began = time.process_time()
        answer = work()
        times.append(time.process_time() - began)
    return answer, 1000 * min(times) / n_rows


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
        rows, steps = np.transpose([(row, step) for row, step, _ in flips])
        points = np.array([peer.point_in(*flip) for flip in flips])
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
