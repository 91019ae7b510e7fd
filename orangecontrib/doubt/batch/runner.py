"""`orange-doubt run`: saves what the Doubt widgets of a workflow make."""

import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from AnyQt.QtCore import qInstallMessageHandler
from Orange.data import Table
from Orange.data.util import get_unique_names_duplicates
from orangewidget.utils.signals import LazyValue

from ..widgets.base import DoubtWidget
from .images import images
from .tables import write_table
from .workflow import Workflow


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:80] or "widget"


def _save(widget: DoubtWidget, stem: Path) -> Iterator[Path]:
    for output in widget.get_signals("outputs"):
        if output.type is Table:
            path = stem.with_name(f"{stem.name}.{_slug(output.name)}.csv")
            value = widget.sent.get(output.name)
            if value is None:
                path.unlink(missing_ok=True)  # an earlier run's table would pass for this one's
            else:
                write_table(value.get_value() if LazyValue.is_lazy(value) else value, path)
                yield path
    if widget.graph_name:
        for suffix, image in images(getattr(widget, widget.graph_name)).items():
            path = stem.with_name(stem.name + suffix)
            path.write_bytes(image)
            yield path


def run_and_save(path: Path, folder: Path) -> int:
    """Returns the exit status."""
    qInstallMessageHandler(lambda *_: None)  # Qt's remarks on having no screen
    warnings.showwarning = lambda *_, **__: None  # as on the canvas, only widgets speak
    with Workflow(path) as workflow:
        folder.mkdir(parents=True, exist_ok=True)
        ours = [(title, w) for title, w in workflow.widgets if isinstance(w, DoubtWidget)]
        for _, widget in ours:
            widget.resize(widget.sizeHint())
            widget.show()
        workflow.wait()
        stems = get_unique_names_duplicates([_slug(title) for title, _ in ours])
        for (title, widget), stem in zip(ours, stems, strict=True):
            print(title)
            for line in (*widget.summary(), *map(str, widget.Information.active)):
                print(f"  {line}".replace("\n", " "))
            for saved in _save(widget, folder / stem):
                print(f"  wrote {saved}")
        if not ours:
            print("The workflow has no Doubt widgets, so there is nothing to write.")
        errors = workflow.errors() or [
            f"{title}: an input is missing, so it has no results."
            for title, widget in ours
            if all(value is None for value in widget.sent.values())
        ]
        for kind, messages in (("warning", workflow.messages("Warning")), ("error", errors)):
            for message in messages:
                print(f"{kind}: {message}", file=sys.stderr)
    return 1 if errors else 0
