"""The ways to another class, beside treecf, the closed form and DiCE."""

import contextlib
import io
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import learners, show
from Orange.data import Table, table_to_frame
from Orange.preprocess import Impute
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from orangecontrib.doubt import recourse
from orangecontrib.doubt.core.recourse.actions import cost_scale

ROWS, DICE_ROWS, WIDGET_CASES = 50, 20, 20
#: treecf gives a row up after this many seconds, and is given no more rows after so many in all.
PATIENCE, TOTAL_PATIENCE = 5.0, 20.0
HEADER = ["Model", "Peer", "Rows", "Valid", "Proven", "Cost ÷ peer's", "Dearest row", "ms a row"]
HEADER += ["Peer's ms", "Speed-up"]


class Problem(NamedTuple):
    """The commonest class is wanted, against all others."""

    training: pd.DataFrame
    target: np.ndarray
    judged: pd.DataFrame
    numbers: list[str]

    @classmethod
    def of(cls, training: Table, judged: Table) -> "Problem":
        filled = Impute()(training)
        frames = [table_to_frame(part) for part in (filled, judged.transform(filled.domain))]
        frames = [frame.iloc[:, :-1].reset_index(drop=True) for frame in frames]
        numbers = [v.name for v in training.domain.attributes if v.is_continuous]
        texts = {name: object for name in frames[0] if name not in numbers}
        first, second = (frame.astype(texts) for frame in frames)
        wanted = np.bincount(training.Y.astype(int)).argmax()
        return cls(first, (wanted == training.Y).astype(int), second, numbers)

    def only_numbers(self) -> "Problem":
        return self._replace(training=self.training[self.numbers], judged=self.judged[self.numbers])

    def pipeline(self, estimator: Any) -> Any:
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer((StandardScaler(), self.numbers), remainder=encoder)
        return make_pipeline(columns, estimator).fit(self.training, self.target)

    def refused(self, model: Any, count: int) -> pd.DataFrame:
        """Rows within the training data's range, which is what the peers are limited to."""
        own, known = self.judged[self.numbers], self.training[self.numbers]
        inside = ((own >= known.min()) & (own <= known.max())).all(axis=1)
        return self.judged[inside & (model.predict(self.judged) == 0)][:count]

    def is_whole(self, name: str) -> bool:
        return not (self.training[name] % 1).any()

    def deviations(self) -> pd.Series:
        """For each number, the change that costs 1."""
        return self.training[self.numbers].apply(lambda column: cost_scale(column.to_numpy()))

    def costs(self, row: pd.Series, points: pd.DataFrame) -> pd.Series:
        numbers, deviations = self.numbers, self.deviations()
        moves = (points[numbers].astype(float) - row[numbers].astype(float)).abs() / deviations
        return moves.sum(axis=1) + (points.drop(columns=numbers) != row.drop(numbers)).sum(axis=1)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def compared(
    problem: Problem, model: Any, rows: pd.DataFrame, count: int, peer: Any, peer_seconds: float
) -> list[Any]:
    """A line of the table. `peer` has a cost for each row, which is infinite if it has no way."""
    recourse(model, rows[:1], 1, reference=problem.training)  # so that nothing is left to load
    ways, seconds = timed(lambda: recourse(model, rows, 1, reference=problem.training, count=count))
    frame = ways.to_frame().query("Way > 0")
    points = [rows.iloc[n - 1].to_dict() | c for n, c in frame[["Row number", "Changes"]].values]
    valid = model.predict(pd.DataFrame(points)) == 1
    peer = np.array(peer)
    both = np.isfinite(peer)
    return [
        len(rows),
        f"{valid.sum()} of {len(valid)}",
        int(ways.optimal.sum()),
        f"{ways.cost[both].sum() / peer[both].sum():.4f}" if both.any() else "",
        f"{(ways.cost - peer)[both].max():+.4f}" if both.any() else "",
        1000 * seconds / len(rows),
        *([1000 * peer_seconds / len(rows), peer_seconds / seconds] if peer_seconds else ["", ""]),
    ]


def against_treecf(problem: Problem) -> list[list[Any]]:
    """On the numbers alone, as treecf would charge a category for each of its dummies."""
    import treecf

    problem = problem.only_numbers()
    data = problem.training
    model = XGBClassifier(max_depth=4, n_jobs=1).fit(data, problem.target)
    peer = treecf.Explainer(
        model,
        normalizers=problem.deviations().to_dict(),
        constraints=[treecf.Range(name, data[name].min(), data[name].max()) for name in data],
        value_policy={name: "integer" for name in data if problem.is_whole(name)},
    )
    rows, target = problem.refused(model, ROWS), treecf.Target.raw(op=">=", value=0)
    costs, seconds = [], np.zeros(2)
    options = {"backend": "exact", "time_budget_s": PATIENCE, "seed": 0}
    for row in rows.to_numpy():
        # Its warm start is on by default, but slows it down on easy rows.
        tries = [
            timed(lambda: peer.explain(row, target, warm_start=warm, **options))  # noqa: B023
            for warm in (True, False)
        ]
        proven = (found.distance for found, _ in tries if found.proof == "optimal")
        costs.append(min(proven, default=np.inf))
        seconds += [spent for _, spent in tries]
        if seconds.sum() > TOTAL_PATIENCE:
            break
    rows = rows[: len(costs)]
    return [
        [f"XGBoost, {words}", name, *compared(problem, model, rows, count, costs, spent)]
        for name, spent in zip(("treecf", "treecf, no warm start"), seconds, strict=True)
        for count, words in ((1, "one way"), (3, "three ways"))
    ]


def against_closed_form(problem: Problem) -> list[Any]:
    """The steepest feature goes first, to the end of its range. No number need be whole."""
    problem = problem.only_numbers()
    model = problem.pipeline(LogisticRegression())
    rows, weights, costs = problem.refused(model, ROWS), model[-1].coef_[0], []
    scaled = model[0].transform(problem.training)
    ends = np.where(weights > 0, scaled.max(axis=0), scaled.min(axis=0))
    # The model reads plain standard deviations, and costs are counted in clipped ones.
    prices = (problem.training.std(ddof=0) / problem.deviations()).to_numpy()
    order = np.argsort(-abs(weights) / prices)
    for row, score in zip(model[0].transform(rows), model.decision_function(rows), strict=True):
        allowed = abs(ends - row)[order]
        gains = np.cumsum([0, *allowed * abs(weights[order])])
        spent = np.cumsum([0, *allowed * prices[order]])
        costs.append(np.interp(-score, gains, spent, right=np.inf))
    return ["logistic regression", "closed form", *compared(problem, model, rows, 3, costs, 0)]


def against_dice(problem: Problem, name: str, estimator: Any) -> list[Any]:
    """DiCE's default method, asked for three ways, of which the cheapest valid one counts."""
    import dice_ml

    model = problem.pipeline(estimator)
    whole = {number: int for number in problem.numbers if problem.is_whole(number)}
    labelled = problem.training.astype(whole).assign(outcome=problem.target)
    data = dice_ml.Data(
        dataframe=labelled, continuous_features=problem.numbers, outcome_name="outcome"
    )
    peer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"))
    rows, costs = problem.refused(model, DICE_ROWS), []
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        found, seconds = timed(
            lambda: peer.generate_counterfactuals(rows.astype(whole), 3, 1, random_seed=0)
        )
    for (_, row), own in zip(rows.iterrows(), found.cf_examples_list, strict=True):
        frames = [f for f in (own.final_cfs_df, own.final_cfs_df_sparse) if f is not None]
        points = pd.concat([rows[:0], *frames])[rows.columns]
        valid = points[model.predict(points) == 1] if len(points) else points
        costs.append(problem.costs(row, valid).to_numpy(float).min(initial=np.inf))
    return [name, "DiCE", *compared(problem, model, rows, 3, costs, seconds)]


def alone(problem: Problem, name: str, estimator: Any) -> list[Any]:
    model = problem.pipeline(estimator)
    rows = problem.refused(model, ROWS)
    return [name, "", *compared(problem, model, rows, 3, np.full(len(rows), np.inf), 0)]


def in_the_widget(training: Table, judged: Table) -> None:
    """From a click on a case until its ways show, while the list is still being worked on."""
    from interface import feed, opened
    from interface import timed as until_done

    from orangecontrib.doubt.batch.workflow import application
    from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt
    from orangecontrib.doubt.widgets.owwhatif import OWWhatIf

    def until_shown(action: Callable[[], Any]) -> float:
        began = time.perf_counter()
        action()
        while what_if.advice is None and what_if.task is not None:
            application().processEvents()
            time.sleep(0.001)
        return 1000 * (time.perf_counter() - began)

    application()
    lines = []
    for name in ("logistic regression", "XGBoost", "forest", "RBF SVM", "neural net"):
        doubt, what_if = opened(OWSensitivityDoubt), opened(OWWhatIf)
        model = learners()[name](training)
        until_done(doubt, feed(doubt, set_data=judged, insert_model=(0, model)))
        first = until_shown(feed(what_if, set_analysis=doubt.sent["Analysis"]))
        cases = np.linspace(len(judged) - 1, 1, WIDGET_CASES).astype(int).tolist()
        times = [until_shown(lambda: what_if.case_table.selectRow(k)) for k in cases]  # noqa: B023
        lines.append([name, first, float(np.median(times)), max(times)])
        for widget in (doubt, what_if):
            widget.onDeleteWidget()
    show(["What If", "First case, ms", "Another: median (target 500)", "Slowest"], lines)


def beside_peers(training: Table, judged: Table) -> None:
    problem = Problem.of(training, judged)
    with threadpool_limits(1):
        lines = [
            *against_treecf(problem),
            against_closed_form(problem),
            against_dice(problem, "network", MLPClassifier(random_state=0)),
            against_dice(problem, "SVM", SVC(probability=True, random_state=0)),
            alone(problem, "XGBoost, default", XGBClassifier(n_jobs=1)),
            alone(problem, "forest", RandomForestClassifier(random_state=0)),
        ]
    show(HEADER, lines)


def run(training: Table, judged: Table) -> None:
    beside_peers(training, judged)
    in_the_widget(training, judged)
