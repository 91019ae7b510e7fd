"""Keeps track of a widget's links on the canvas, which Orange does not tell a widget directly.

Widgets use it to skip outputs that nothing is linked to, and to say why an input is still empty.
"""

from AnyQt.QtCore import QEvent, QObject
from AnyQt.QtCore import pyqtSignal as Signal
from orangecanvas.scheme import LinkEvent, SchemeLink, SchemeNode


class Links(QObject):
    """The links into and out of one widget."""

    #: Emitted when an input link comes or goes, or this widget or one upstream changes its state.
    changed = Signal()
    #: Emitted with an output's name when a link from it is added.
    output_linked = Signal(str)

    def __init__(self, widget: QObject) -> None:
        super().__init__(widget)
        #: The widget's own node on the canvas. It is None until an input has been linked.
        self.node: SchemeNode | None = None
        self._inputs: list[SchemeLink] = []
        self._outputs: list[SchemeLink] = []
        widget.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Record the links that the canvas announces to the widget, and let each event pass."""
        kind = event.type()
        if kind == LinkEvent.OutputLinkAdded:
            self._outputs.append(event.link())
            self.output_linked.emit(event.link().source_channel.name)
        elif kind == LinkEvent.OutputLinkRemoved:
            self._outputs = [link for link in self._outputs if link is not event.link()]
        elif kind == LinkEvent.InputLinkAdded:
            self._inputs.append(event.link())
            if self.node is None:
                self.node = event.link().sink_node
                self.node.state_changed.connect(self.changed)
            event.link().source_node.state_changed.connect(self.changed)
            event.link().source_node.state_message_changed.connect(self.changed)
            self.changed.emit()
        elif kind == LinkEvent.InputLinkRemoved:
            self._inputs = [link for link in self._inputs if link is not event.link()]
            self.changed.emit()
        return False

    def has_pending_inputs(self) -> bool:
        """Tell whether something was sent to the widget that the canvas has not yet delivered."""
        return self.node is not None and self.node.test_state_flags(SchemeNode.Pending)

    def linked_outputs(self) -> set[str]:
        """Return the names of the outputs that are linked to another widget."""
        return {link.source_channel.name for link in self._outputs}

    def is_wanted(self, output_name: str) -> bool:
        """Tell whether an output is linked. Without input links, as in a script, assume so."""
        return not self._inputs or output_name in self.linked_outputs()

    def source_of(self, input_name: str) -> SchemeNode | None:
        """Return the node of the widget that is linked to this input, or None if there is none."""
        links = (link for link in self._inputs if link.sink_channel.name == input_name)
        return next((link.source_node for link in links), None)


def is_busy(node: SchemeNode) -> bool:
    """Tell whether a node's widget is working, or waits for inputs or for its turn."""
    return bool(node.state() & (SchemeNode.Running | SchemeNode.Pending | SchemeNode.Invalidated))


def message_of(node: SchemeNode, severity: int) -> str:
    """Return the first line of the node's message of this severity, or "" if it shows none."""
    shown = (m.contents for m in node.state_messages() if m.severity == severity and m.contents)
    return next(shown, "").partition("\n")[0]
