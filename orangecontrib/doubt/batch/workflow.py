"""Loads a saved Orange workflow and runs it without the canvas.

`orange-doubt run` uses this, and so do the tests and the script that draws the screenshots.
"""

import inspect
import sys
import time
import traceback
from functools import cache
from pathlib import Path
from typing import Any

from AnyQt.QtCore import QEvent, Qt
from AnyQt.QtWidgets import QApplication
from Orange.canvas.config import Config
from orangecanvas import config
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme import readwrite
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from ..core.util.errors import DoubtError

#: Widgets start some work from timers, so the workflow must stay idle this long.
QUIET_POLLS, POLL_SECONDS = 40, 0.005


@cache
def application() -> QApplication:
    """Return the Qt application, creating it if there is none yet."""
    QApplication.setAttribute(Qt.AA_ShareOpenGLContexts)  # for widgets that show web pages
    # Qt WebEngine aborts if the program has no name.
    return QApplication.instance() or QApplication(["orange-doubt"])


@cache
def registry() -> WidgetRegistry:
    """Return the registry of all installed widgets, discovered as the canvas does it."""
    application()
    settings = Config()
    config.set_default(settings)
    widgets = WidgetRegistry()
    settings.widget_discovery(widgets).run(settings.widgets_entry_points())
    return widgets


class Workflow:
    """A saved workflow. Entering it as a context creates the widgets, and runs them until idle.

    Inside the context, `workflow[title]` is the widget with that title.
    """

    def __init__(self, path: Path) -> None:
        """Load the .ows file, or raise a DoubtError if any part of it cannot be loaded."""
        #: The tracebacks of exceptions that escaped from widgets.
        self.crashes: list[str] = []
        widgets = registry()  # also starts the application, which the scheme needs
        self.scheme = WidgetsScheme(env={"basedir": str(path.resolve().parent)})
        self.scheme.signal_manager.pause()
        # Newer releases of the canvas load pickled settings only if they are told to.
        options = {}
        if "pickle_fallback" in inspect.signature(readwrite.scheme_load).parameters:
            options["pickle_fallback"] = readwrite.PickleFallback.UNRESTRICTED
        problems: list[Exception] = []
        with path.open("rb") as file:
            try:
                self.scheme.load_from(file, widgets, error_handler=problems.append, **options)
            except Exception as error:
                raise DoubtError(f"{path} is not an Orange workflow: {error}") from error
        if problems:
            causes = "; ".join(f"{type(error).__name__} {error.args[0]}" for error in problems)
            raise DoubtError(f"{path} cannot be loaded whole; is an add-on missing? {causes}")

    def __enter__(self) -> "Workflow":
        """Create the widgets, let signals flow between them, and wait until all have finished."""
        self._hook, sys.excepthook = sys.excepthook, self._crashed
        #: Each widget with its title, in the workflow's order.
        self.widgets: list[tuple[str, Any]] = []
        for node in self.scheme.nodes:
            try:
                self.widgets.append((node.title, self.scheme.widget_for_node(node)))
            except Exception as error:
                self.__exit__()
                raise DoubtError(f"{node.title} cannot be opened: {error!r}") from error
        self.scheme.signal_manager.resume()
        self.wait()
        return self

    def __exit__(self, *_: object) -> None:
        """Close and delete the widgets, without saving their settings."""
        self.scheme.signal_manager.stop()
        for _title, widget in self.widgets:
            widget.saveSettings = lambda: None  # a batch run must not change the user's defaults
        self.scheme.clear()
        QApplication.sendEvent(self.scheme, QEvent(QEvent.Close))
        application().processEvents()
        # Only an event loop deletes the widgets, and a web view left until exit crashes there.
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)
        sys.excepthook = self._hook

    def __getitem__(self, title: str) -> Any:
        return dict(self.widgets)[title]

    def _crashed(self, kind: type[BaseException], error: BaseException, trace: Any) -> None:
        """Record an exception that escaped from a widget. This stands in for `sys.excepthook`."""
        self.crashes.append("".join(traceback.format_exception(kind, error, trace)))

    def wait(self) -> None:
        """Process Qt's events until no widget has been busy for `QUIET_POLLS` polls in a row."""
        manager, quiet_polls = self.scheme.signal_manager, 0
        doubt_widgets = [widget for _, widget in self.widgets if hasattr(widget, "sent")]
        while quiet_polls < QUIET_POLLS:
            application().processEvents()
            busy = manager.active_nodes() or manager.invalidated_nodes() or manager.has_pending()
            # A widget may finish its unlinked outputs after it has let the others go on.
            busy = busy or any(getattr(widget, "task", None) for widget in doubt_widgets)
            quiet_polls = 0 if busy else quiet_polls + 1
            time.sleep(POLL_SECONDS)

    def messages(self, group: str) -> list[str]:
        """Return what the widgets show in their "Error", "Warning" or "Information" group."""
        return [
            f"{title}: {message}"
            for title, widget in self.widgets
            for message in getattr(widget, group).active
        ]

    def errors(self) -> list[str]:
        """Return the widgets' error messages, and the tracebacks of any that crashed."""
        return self.messages("Error") + self.crashes
