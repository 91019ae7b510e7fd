"""The base of Doubt Plot, Doubt Score, What If and Doubt Audit.

They all read the Analysis that Sensitivity Doubt sends, and show one of its models at a time.

`self.links` comes from `DoubtWidget`. It is a `Links` (links.py), which watches the widget's
connections on Orange's canvas. Its `node` is this widget's icon there, and it emits `changed` when
an input link comes or goes, or when this widget or one that feeds it changes its state. An input is
*pending* if it was sent, but the canvas has not yet delivered it.
"""

import zlib

import numpy as np
from AnyQt.QtCore import QTimer
from AnyQt.QtGui import QColor
from Orange.data import DiscreteVariable
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input
from orangecanvas.scheme.node import UserMessage

from ..adapters.orange.targets import classes_of
from ..presenters.analysis.analysis import Analysis, ModelRun
from .base import DoubtWidget
from .controls.fields import NameBox
from .links import is_busy, message_of

#: How often a viewer looks whether it can take the inputs that are pending for it.
POLL_MILLISECONDS = 100


class AnalysisViewer(DoubtWidget, openclass=True):  # type: ignore[call-arg]
    """A widget with an Analysis input, which explains itself while that input is empty."""

    class Inputs:
        analysis = Input("Analysis", Analysis, default=True)

    #: The name of the chosen model. Until there is one, Sensitivity Doubt's choice holds.
    model_name = Setting("", schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.analysis: Analysis | None = None
        self._poll = QTimer(self, interval=POLL_MILLISECONDS, timeout=self._take_pending_inputs)
        self.links.changed.connect(self._explain_absence)
        self.links.changed.connect(self._poll_while_inputs_are_pending)

    def _poll_while_inputs_are_pending(self) -> None:
        """Run the timer only while the canvas holds back an input that was sent to this widget."""
        if not self.links.has_pending_inputs():
            self._poll.stop()
        elif not self._poll.isActive():
            self._poll.start()

    def _take_pending_inputs(self) -> None:
        """Have the canvas deliver this widget's inputs although an unrelated widget is busy.

        By default, the canvas delivers nothing while any widget shows progress. A finished
        Analysis could then not be viewed until another Sensitivity Doubt had finished too.
        The canvas's other rules hold: it must not be frozen, and all that feeds us must be done.
        """
        manager, node = self.signalManager, self.links.node
        if (
            manager.active_nodes()
            and manager.state() == manager.Running
            and manager.runtime_state() == manager.Waiting
            and node in manager.node_update_front()
        ):
            manager.process_node(node)

    def onDeleteWidget(self) -> None:
        """Stop polling for good when the widget is removed from the canvas."""
        self.links.changed.disconnect(self._poll_while_inputs_are_pending)
        self._poll.stop()
        super().onDeleteWidget()

    def say(self, text: str) -> None:
        """Show a message in place of the widget's usual content."""
        raise NotImplementedError

    def why_empty(self) -> str:
        """Return a sentence that says why there is no Analysis, from the state of its sender."""
        if (source := self.links.source_of(self.Inputs.analysis.name)) is None:
            return "Connect the Analysis output of Sensitivity Doubt."
        if is_busy(source):
            return f"{source.title} is still working…"
        if error := message_of(source, UserMessage.Error):
            return f"{source.title} failed: {error}"
        if self.links.has_pending_inputs():
            return f"Waiting for {source.title}…"
        hint = message_of(source, UserMessage.Info) or "Open it to see why."
        return f"{source.title} has no Analysis to send. {hint}"

    def _explain_absence(self) -> None:
        """Show why there is no Analysis, if there is none."""
        if self.analysis is None:
            self.say(self.why_empty())

    @Inputs.analysis
    def set_analysis(self, analysis: Analysis | None) -> None:
        """Take a new Analysis, and cancel any work on the old one."""
        self.cancel()
        self.analysis = analysis

    @property
    def run(self) -> ModelRun | None:
        """Return the chosen model's part of the Analysis, or None if there is no Analysis."""
        if self.analysis is None:
            return None
        runs = self.analysis.runs
        return next((r for r in runs if r.name == self.model_name), runs[self.analysis.selected])

    def offer_models(self, box: NameBox) -> None:
        """List the models of the Analysis in `box`, with Sensitivity Doubt's choice as default."""
        analysis = self.analysis
        box.offer(analysis.names if analysis else (), analysis.selected if analysis else 0)

    def fingerprint(self) -> list[int]:
        """Return the data's length and checksum, which tell whether saved row numbers are for it.

        Orange's row ids cannot tell that, as they are new each time a file is read.
        """
        assert self.analysis is not None
        data = self.analysis.data
        numbers = data.X.data if data.is_sparse() else np.nan_to_num(data.X)
        return [len(data), zlib.crc32(numbers.tobytes())]

    def class_colors(self) -> list[QColor]:
        """Return each class's colour: the one set in the Color widget, or else Orange's default."""
        assert self.analysis is not None
        variable, names = self.analysis.data.domain.class_var, self.analysis.class_names
        if classes_of(self.analysis.data.domain, ()) != names:
            variable = DiscreteVariable("class", names)
        return [QColor(*map(int, color)) for color in variable.colors]
