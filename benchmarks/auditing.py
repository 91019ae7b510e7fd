"""The audit's time and false findings, and the chance's error: python benchmarks/auditing.py"""

import os
import time
import warnings
from typing import Any

import numpy as np
from common import LIMIT, TRAINING, learners, seconds, show, synthetic
from interface import feed, opened, timed
from scipy import stats

from orangecontrib.doubt import Nudge, analyze, audit
from orangecontrib.doubt.adapters.orange.facts import attributes_of
from orangecontrib.doubt.batch.workflow import application
from orangecontrib.doubt.core.audit.bins import bins_of
from orangecontrib.doubt.core.audit.report import N_BANDS
from orangecontrib.doubt.core.audit.segments import find_segments
from orangecontrib.doubt.widgets.owdoubtaudit import OWDoubtAudit
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore
from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt

PROTECTED, TRIALS = ["c0", "x0"], 200


def _at_scale(name: str) -> list[Any]:
    data = synthetic(100_000 + TRAINING, 30, 20)
    model, data = learners()[name](data[:TRAINING]), data[TRAINING:].copy()
    doubt = opened(OWSensitivityDoubt, limit=float(LIMIT))
    timed(doubt, feed(doubt, set_data=data, insert_model=(0, model)))
    analysis = doubt.sent["Analysis"]
    result = analysis.runs[0].result
    row = [name, seconds(lambda: audit(result).to_html())]
    row.append(seconds(lambda: audit(result, PROTECTED).to_html()))
    for widget in (opened(OWDoubtAudit, protected=PROTECTED), opened(OWDoubtScore)):
        pause, _, total = timed(widget, feed(widget, set_analysis=analysis))
        row += [total / 1000, pause]
    began = time.perf_counter()
    result.chances(np.arange(1000))
    return [*row, time.perf_counter() - began]


def _false_findings(rows: int, rate: float) -> list[Any]:
    """Doubt is drawn at random, so whatever is listed is false."""
    data, random = synthetic(rows, 10, 6), np.random.default_rng(0)
    attributes = attributes_of(analyze(learners()["naive Bayes"](data), data)).values()
    columns = [bins_of(attribute, np.arange(rows), N_BANDS) for attribute in attributes]
    found = [find_segments(columns, random.random(rows) < rate, float) for _ in range(TRIALS)]
    listed = sum(bool(each.listed) for each in found)
    return [rows, f"{rate:.0%}", found[0].tried, f"{listed} of {TRIALS}"]


def _chance_error(count: int) -> list[Any]:
    """The class hangs on a sum of `count` errors of ±1, which has a closed form."""
    x = np.random.default_rng(0).normal(0, 0.5, (1000, count))
    nudges = dict.fromkeys(range(count), Nudge(tolerance=1))
    chance = analyze(lambda rows: rows.sum(axis=1) > 0, x, nudges).chance
    truth = stats.irwinhall(count).sf((np.abs(x.sum(axis=1)) + count) / 2)
    return [count, f"{np.abs(chance - truth).max():.3f}"]


def run() -> None:
    application()
    header = ["100,000 × 50", "audit, s", "With two protected, s", "Doubt Audit, s", "Pause, ms"]
    header += ["Doubt Score, s", "Pause, ms", "chance of 1,000 rows, s"]
    show(header, [_at_scale(name) for name in ("logistic regression", "XGBoost")])
    trials = [_false_findings(rows, rate) for rows in (300, 10_000) for rate in (0.05, 0.3)]
    show(["Rows", "Doubt rate", "Segments tried", "Audits that listed any"], trials)
    show(["Features", "Worst error of 1,000 chances"], [_chance_error(n) for n in (1, 2, 10, 50)])


if __name__ == "__main__":
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "QT_LOGGING_RULES": "*.warning=false"}
    warnings.showwarning = lambda *_, **__: None
    run()
