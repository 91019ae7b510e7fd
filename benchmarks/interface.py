"""Widgets with 100,000 rows"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from AnyQt.QtCore import QEventLoop, QTimer
from common import LIMIT, TRAINING, learners, seconds, show, synthetic

from orangecontrib.doubt import analyze
from orangecontrib.doubt.batch.command import example
from orangecontrib.doubt.batch.workflow import application
from orangecontrib.doubt.widgets.owdoubtplot import OWDoubtPlot
from orangecontrib.doubt.widgets.owdoubtscore import OWDoubtScore
from orangecontrib.doubt.widgets.owsensitivitydoubt import OWSensitivityDoubt
from orangecontrib.doubt.widgets.owwhatif import OWWhatIf


def opened(kind: type, **settings: Any) -> Any:
    widget = kind.__new__(kind, None, stored_settings=settings)
    widget.__init__()
    widget.resize(widget.sizeHint())
    widget.show()
    application().processEvents()
    return widget


def timed(
    widget: Any, action: Callable[[], Any], shown: Callable[[], bool] | None = None
) -> list[float]:
    """Milliseconds: the longest gap in the event loop, until it shows, until outputs are sent."""
    loop, timer = QEventLoop(), QTimer(interval=2)
    beats, seen = [time.perf_counter()], []

    def beat() -> None:
        beats.append(time.perf_counter())
        if not seen and (shown() if shown else widget.task is None):
            seen.append(beats[-1])
        if widget.task is None and seen:
            loop.quit()

    action()
    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    timer.stop()
    widget.repaint()
    beats.append(time.perf_counter())
    pause = max(later - earlier for earlier, later in zip(beats, beats[1:], strict=False))
    return [1000 * span for span in (pause, seen[0] - beats[0], beats[-1] - beats[0])]


def feed(widget: Any, **inputs: Any) -> Callable[[], None]:
    def action() -> None:
        for handler, value in inputs.items():
            getattr(widget, handler)(*value if isinstance(value, tuple) else (value,))
        widget.handleNewSignals()

    return action


def run() -> None:
    application()
    data = synthetic(100_000 + TRAINING, 10, 6)
    model, data = learners()["XGBoost"](data[:TRAINING]), data[TRAINING:].copy()
    analyze(model, data[:3000])  # the cold start has its own table
    api = seconds(lambda: analyze(model, data, limit=LIMIT).to_table(), 3)
    doubt = opened(OWSensitivityDoubt, limit=float(LIMIT))
    plot, overview = opened(OWDoubtPlot), opened(OWDoubtPlot, view=1)
    score, what_if = opened(OWDoubtScore), opened(OWWhatIf)

    def listed(limit: float) -> Callable[[], bool]:
        return lambda: any(run.result.limit == limit for run in doubt.builder.runs.values())

    rows = [
        [
            "Sensitivity Doubt: new data",
            *timed(doubt, feed(doubt, set_data=data, insert_model=(0, model)), listed(LIMIT)),
        ]
    ]
    analysis = doubt.sent["Analysis"]
    rows.append(
        [
            "Sensitivity Doubt: a lower limit",
            *timed(doubt, lambda: doubt.controls.limit.setValue(5), listed(5)),
        ]
    )
    for name, widget in (
        ("Doubt Plot, cases", plot),
        ("Doubt Plot, overview", overview),
        ("Doubt Score", score),
        ("What If", what_if),
    ):
        rows.append([f"{name}: new analysis", *timed(widget, feed(widget, set_analysis=analysis))])
    rows.append(["Doubt Plot: next page", *timed(plot, plot.next.click)])
    rows.append(["Doubt Score: a lower limit", *timed(score, lambda: score.slider.setValue(5))])

    wide = synthetic(2000, 60, 0)
    timed(
        doubt, feed(doubt, set_data=wide[1000:], set_model=(0, learners()["RBF SVM"](wide[:1000])))
    )
    timed(what_if, feed(what_if, set_analysis=doubt.sent["Analysis"]))
    before, slider = what_if.answer, what_if.panel.rows["x0"].slider
    edit = timed(what_if, lambda: slider.setValue(500), lambda: what_if.answer is not before)
    rows.append(["What If: a slider, SVM on 60 features", *edit])
    show(["Action", "Longest pause, ms", "Shown after, ms", "Done after, ms"], rows)

    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "orangecontrib.doubt.batch.command",
            "run",
            example(),
            "--out",
            Path(folder),
        ]
        runner = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"The same analysis and table from Python: {api * 1000:.0f} ms.")
    print(f"`orange-doubt run` on the German credit workflow: {runner:.1f} s.\n")
    for widget in (doubt, plot, overview, score, what_if):
        widget.onDeleteWidget()
