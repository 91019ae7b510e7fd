"""The base class of all the add-on's widgets.

It runs their work in the background so that a cancel never waits, sends only outputs that have
changed, and keeps users' names and values from being read as HTML in reports.
"""

import queue
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from html import escape
from typing import Any

from AnyQt.QtCore import QSize
from AnyQt.QtWidgets import QApplication
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState
from Orange.widgets.widget import Msg, OWWidget
from orangewidget.utils.signals import PartialSummary, summarize

from ..core.explain.coverage import tally_words
from ..core.util.errors import DoubtError
from ..core.util.progress import Cancelled, Progress
from ..presenters.analysis.analysis import Analysis
from .controls.visibility import outline_boxes
from .links import Links
from .plots.paper import on_white

#: Background work. It is called with a progress callback and a function that shows early results.
Job = Callable[[Progress, Callable[[Any], None]], Any]


@summarize.register
def summarize_analysis(analysis: Analysis) -> PartialSummary:
    """Return what Orange's status bar shows for an Analysis: models × rows, and the counts."""
    lines = (f"{escape(run.name)}: {tally_words(run.result)}" for run in analysis.runs)
    return PartialSummary(f"{len(analysis.runs)}×{len(analysis.data)}", "<br/>".join(lines))


def for_canvas(message: str) -> str:
    """Return an error message without its lines for programmers, which start with "In Python"."""
    return "\n".join(line for line in message.splitlines() if not line.startswith("In Python"))


def _supervise(job: Job, state: TaskState) -> Any:
    """Run the job in a thread of its own, and return its result; None if it is cancelled.

    This runs as Orange's task, and passes the job's progress, early results and errors on to
    `state`. Nothing can interrupt a fit, and Orange waits for a cancelled task. With a further
    thread, this task can end at once and leave the job to stop at its next progress report.
    """
    events: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def progress(done: float) -> None:
        if state.is_interruption_requested():
            raise Cancelled
        events.put(("progress", done))

    def work() -> None:
        try:
            events.put(("done", job(progress, lambda early: events.put(("early", early)))))
        except BaseException as error:
            events.put(("error", error))

    threading.Thread(target=work, daemon=True).start()
    while not state.is_interruption_requested():
        try:
            kind, value = events.get(timeout=0.02)
        except queue.Empty:
            continue
        if kind == "done":
            return value
        if kind == "error":
            raise value
        if kind == "early":
            state.set_partial_result(value)
        else:
            state.set_progress_value(100 * value)
    return None


def _free_result(future: Future) -> None:
    """Let a finished future, and so its result, be freed as soon as nothing uses it.

    Orange's callback on the future refers back to it. That cycle would hold a whole analysis until
    Python's next full garbage collection, which is rare in a program as large as Orange.
    """
    getattr(future, "_done_callbacks", []).clear()


class DoubtWidget(OWWidget, ConcurrentWidgetMixin, openclass=True):  # type: ignore[call-arg]
    """A widget that computes with `compute`, and sends its outputs with `publish`."""

    class Error(OWWidget.Error):
        failed = Msg("{}")

    def __init__(self) -> None:
        OWWidget.__init__(self)
        ConcurrentWidgetMixin.__init__(self)
        #: The last value of each output, by its name. The workflow runner saves them.
        self.sent: dict[str, Any] = {}
        #: It tracks which widgets on the canvas are connected to this one's inputs and outputs.
        self.links = Links(self)
        # Left alone, Qt would cut the window to two thirds of a small screen.
        available = QApplication.primaryScreen().availableSize() - QSize(40, 60)
        self.resize(self.sizeHint().boundedTo(available))

    def showEvent(self, event: Any) -> None:
        """Make the check boxes visible in the present theme when the window opens."""
        outline_boxes(self, QApplication.palette())
        super().showEvent(event)

    def compute(self, job: Job) -> None:
        """Start the job in place of any running one.

        Its early results go to `on_partial_result`, and its final one to `on_done`.
        """
        self.Error.failed.clear()
        self.start(_supervise, job)
        self.task.watcher.done.connect(_free_result)
        # Orange makes each task a child of the widget, and never deletes it.
        self.task.watcher.done.connect(self.task.deleteLater)

    def publish(self, **values: Any) -> None:
        """Send outputs, named as in `Outputs`, unless the very same object was sent last."""
        for attribute, value in values.items():
            output = getattr(self.Outputs, attribute)
            if output.name not in self.sent or self.sent[output.name] is not value:
                self.sent[output.name] = value
                output.send(value)

    def publish_early(self, values: dict[str, Any]) -> None:
        """Send the outputs that are ready and None for the rest, so that widgets downstream start.

        Nothing is sent if no output is linked, or if a linked one is still to come.
        """
        pending = {o.id: o.name for o in self.get_signals("outputs") if o.id not in values}
        if (linked := self.links.linked_outputs()) and linked.isdisjoint(pending.values()):
            self.publish(**values, **dict.fromkeys(pending))
            self.release_canvas()

    def release_canvas(self) -> None:
        """Tell the canvas that this widget is done, although its job goes on.

        The canvas lets only one widget be busy, so the others would have to wait.
        """
        self.setInvalidated(False)
        self.progressBarFinished()

    def progressBarSet(self, value: float) -> None:
        """Show progress only while the bar is on, which it is not after `release_canvas`."""
        if self.processingState:
            super().progressBarSet(value)

    def clear_outputs(self) -> None:
        """Send None on every output."""
        self.publish(**{output.id: None for output in self.get_signals("outputs")})

    def summary(self) -> list[str]:
        """Return the lines that the workflow runner prints for this widget."""
        return []

    def on_exception(self, error: Exception) -> None:
        """Show the job's error and clear the outputs. An unexpected error keeps its traceback."""
        unexpected = None if isinstance(error, DoubtError) else error
        self.Error.failed(for_canvas(str(error)) or type(error).__name__, exc_info=unexpected)
        self.clear_outputs()

    def onDeleteWidget(self) -> None:
        """Stop the background work when the widget is removed from the canvas."""
        self.shutdown()
        super().onDeleteWidget()

    def report_plot(self, name: Any = None, plot: Any = None) -> None:
        """Add the plot to the report on a white background, whatever the theme."""
        with on_white(getattr(self, self.graph_name)):
            super().report_plot(name, plot)

    def report_facts(self, title: str, facts: Iterable[tuple[str, Any]]) -> None:
        """Add pairs of a name and a value to the report as plain text, skipping any None."""
        self.report_items(title, [(name, escape(str(v))) for name, v in facts if v is not None])

    def report_rows(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Add a table to the report, with its cells as plain text."""
        cells = [[escape(str(cell)) for cell in row] for row in (header, *rows)]
        self.report_table(title, cells, header_rows=1)

    def report_text(self, text: str) -> None:
        """Add a caption to the report, as plain text."""
        self.report_caption(escape(text))
