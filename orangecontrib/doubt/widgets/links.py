"""A widget's links on the canvas, as the canvas announces them."""

from AnyQt.QtCore import QEvent, QObject
from AnyQt.QtCore import pyqtSignal as Signal
from orangecanvas.scheme import LinkEvent, SchemeLink, SchemeNode


class Links(QObject):
    #: A link came or went, or something happened to this widget or to one that feeds it.
    changed = Signal()
    output_linked = Signal(str)

    def __init__(self, widget: QObject) -> None:
        super().__init__(widget)
        #: The widget's own node, which is known once a link has led to it.
        self.node: SchemeNode | None = None
        self._inputs: list[SchemeLink] = []
        self._outputs: list[SchemeLink] = []
        widget.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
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
        """Whether something was sent to the widget that the canvas has not yet delivered."""
        return self.node is not None and self.node.test_state_flags(SchemeNode.Pending)

    def linked_outputs(self) -> set[str]:
        return {link.source_channel.name for link in self._outputs}

    def is_wanted(self, output_name: str) -> bool:
        """Outside a workflow, there is no telling what is used."""
        return not self._inputs or output_name in self.linked_outputs()

    def source_of(self, input_name: str) -> SchemeNode | None:
        links = (link for link in self._inputs if link.sink_channel.name == input_name)
        return next((link.source_node for link in links), None)


def is_busy(node: SchemeNode) -> bool:
    return bool(node.state() & (SchemeNode.Running | SchemeNode.Pending | SchemeNode.Invalidated))


def message_of(node: SchemeNode, severity: int) -> str:
    """The first line of what it shows."""
    shown = (m.contents for m in node.state_messages() if m.severity == severity and m.contents)
    return next(shown, "").partition("\n")[0]
