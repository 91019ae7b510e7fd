"""What the widgets share: background work, outputs, and reports of users' text."""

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

#: Given a progress callback and a way to show early results.
Job = Callable[[Progress, Callable[[Any], None]], Any]


@summarize.register
def summarize_analysis(analysis: Analysis) -> PartialSummary:
    lines = (f"{escape(run.name)}: {tally_words(run.result)}" for run in analysis.runs)
    return PartialSummary(f"{len(analysis.runs)}×{len(analysis.data)}", "<br/>".join(lines))


def for_canvas(message: str) -> str:
    """Without the lines that are meant for programmers."""
    return "\n".join(line for line in message.splitlines() if not line.startswith("In Python"))


def _supervise(job: Job, state: TaskState) -> Any:
    """Run the job in a thread of its own, which a cancel can walk away from.

    Nothing can interrupt a fit, and the widget would otherwise wait for its end.
    """
    news: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def progress(done: float) -> None:
        if state.is_interruption_requested():
            raise Cancelled
        news.put(("progress", done))

    def work() -> None:
        try:
            news.put(("done", job(progress, lambda early: news.put(("early", early)))))
        except BaseException as error:
            news.put(("error", error))

    threading.Thread(target=work, daemon=True).start()
    while not state.is_interruption_requested():
        try:
            kind, value = news.get(timeout=0.02)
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
    class Error(OWWidget.Error):
        failed = Msg("{}")

    def __init__(self) -> None:
        OWWidget.__init__(self)
        ConcurrentWidgetMixin.__init__(self)
        #: The last value of each output, by its name; the workflow runner saves them.
        self.sent: dict[str, Any] = {}
        self.links = Links(self)
        # Left alone, Qt would cut the window to two thirds of a small screen.
        room = QApplication.primaryScreen().availableSize() - QSize(40, 60)
        self.resize(self.sizeHint().boundedTo(room))

    def showEvent(self, event: Any) -> None:
        outline_boxes(self, QApplication.palette())
        super().showEvent(event)

    def compute(self, job: Job) -> None:
        """Replace any running job. Its result goes to `on_done`."""
        self.Error.failed.clear()
        self.start(_supervise, job)
        self.task.watcher.done.connect(_free_result)
        # Orange makes each task a child of the widget, and never deletes it.
        self.task.watcher.done.connect(self.task.deleteLater)

    def publish(self, **values: Any) -> None:
        for attribute, value in values.items():
            output = getattr(self.Outputs, attribute)
            if output.name not in self.sent or self.sent[output.name] is not value:
                self.sent[output.name] = value
                output.send(value)

    def publish_early(self, values: dict[str, Any]) -> None:
        """Let the widgets downstream start, if they need none of the outputs that are to come."""
        coming = {o.id: o.name for o in self.get_signals("outputs") if o.id not in values}
        if (linked := self.links.linked_outputs()) and linked.isdisjoint(coming.values()):
            self.publish(**values, **dict.fromkeys(coming))
            self.release_canvas()

    def release_canvas(self) -> None:
        """The job goes on, but the canvas, which lets only one widget be busy, need not wait."""
        self.setInvalidated(False)
        self.progressBarFinished()

    def progressBarSet(self, value: float) -> None:
        if self.processingState:
            super().progressBarSet(value)

    def clear_outputs(self) -> None:
        self.publish(**{output.id: None for output in self.get_signals("outputs")})

    def summary(self) -> list[str]:
        """Lines for the workflow runner to print."""
        return []

    def on_exception(self, error: Exception) -> None:
        unexpected = None if isinstance(error, DoubtError) else error
        self.Error.failed(for_canvas(str(error)) or type(error).__name__, exc_info=unexpected)
        self.clear_outputs()

    def onDeleteWidget(self) -> None:
        self.shutdown()
        super().onDeleteWidget()

    def report_plot(self, name: Any = None, plot: Any = None) -> None:
        with on_white(getattr(self, self.graph_name)):
            super().report_plot(name, plot)

    # Orange's reports take HTML, and users' names and values must stay text.
    def report_facts(self, title: str, facts: Iterable[tuple[str, Any]]) -> None:
        self.report_items(title, [(name, escape(str(v))) for name, v in facts if v is not None])

    def report_rows(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        cells = [[escape(str(cell)) for cell in row] for row in (header, *rows)]
        self.report_table(title, cells, header_rows=1)

    def report_text(self, text: str) -> None:
        self.report_caption(escape(text))
