"""Carries out `orange-doubt run`: runs a workflow, and saves what its Doubt widgets make.

Each widget's tables become CSV files, its plot becomes images, and an audit's note becomes HTML.
The files are named after the widget's title. A `Writer` is a function that writes one to a path.
"""

import os
import re
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from AnyQt.QtCore import Qt, qInstallMessageHandler
from Orange.data import Table
from Orange.data.util import get_unique_names_duplicates
from orangewidget.utils.signals import LazyValue

from ..widgets.base import DoubtWidget
from ..widgets.owdoubtaudit import OWDoubtAudit
from . import interrupts
from .folder import Writer, replace_files
from .images import images
from .tables import write_table
from .workflow import Workflow

#: A file's whole name can have 255 bytes, and a letter can take four.
SLUG_BYTES = 200


def _say(line: str) -> None:
    """Print a line, and carry on silently if nobody reads the output any more."""
    try:
        print(line, flush=True)
    except BrokenPipeError:  # the reader has left, as `head` does; the files are still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _slug(text: str) -> str:
    """Return the text as part of a file's name: short, in lower case and with hyphens."""
    slug = re.sub(r"\W+", "-", text.lower()).strip("-")[:80]
    return slug.encode()[:SLUG_BYTES].decode(errors="ignore") or "widget"


def _files(widget: DoubtWidget, stem: str) -> dict[str, Writer | None]:
    """Return a writer for each of a widget's files, by a name that starts with `stem`.

    None in place of a writer means that the widget has no such result, so the file must be removed.
    """
    files: dict[str, Writer | None] = {}
    for output in widget.get_signals("outputs"):
        if output.type is Table:
            value: Any = widget.sent.get(output.name)
            table = value.get_value() if LazyValue.is_lazy(value) else value
            # With no table the file must go: an earlier run's would pass for this one's.
            writer = None if table is None else partial(write_table, table)
            files[f"{stem}.{_slug(output.name)}.csv"] = writer
    if widget.graph_name:
        for suffix, image in images(getattr(widget, widget.graph_name)).items():
            files[stem + suffix] = partial(Path.write_bytes, data=image)
    if isinstance(widget, OWDoubtAudit):
        note = widget.note()
        files[f"{stem}.html"] = partial(Path.write_bytes, data=note.encode()) if note else None
    return files


def _run(path: Path) -> dict[str, Writer | None] | None:
    """Run the workflow, and print its widgets' summaries, warnings and errors.

    Return the writers of the Doubt widgets' files by name, or None if the workflow has errors.
    """
    files: dict[str, Writer | None] = {}
    workflow = Workflow(path)
    interrupts.end_at_once()  # only now that every widget's libraries are imported
    with workflow:
        ours = [(title, w) for title, w in workflow.widgets if isinstance(w, DoubtWidget)]
        for _, widget in ours:
            widget.resize(widget.sizeHint())
            widget.setAttribute(Qt.WA_DontShowOnScreen)
            widget.show()
        workflow.wait()
        stems = get_unique_names_duplicates([_slug(title) for title, _ in ours])
        for (title, widget), stem in zip(ours, stems, strict=True):
            _say(title)
            for line in (*widget.summary(), *map(str, widget.Information.active)):
                _say(f"  {line}".replace("\n", " "))
            files |= _files(widget, stem)
        if not ours:
            _say("The workflow has no Doubt widgets, so there is nothing to write.")
        errors = workflow.errors() or [
            f"{title}: an input is missing, so it has no results."
            for title, widget in ours
            if all(value is None for value in widget.sent.values())
        ]
        for kind, messages in (("warning", workflow.messages("Warning")), ("error", errors)):
            for message in messages:
                print(f"{kind}: {message}", file=sys.stderr)
    return None if errors else files


def run_and_save(path: Path, folder: Path) -> int:
    """Run the workflow at `path`, save its results in `folder`, and return the exit status."""
    qInstallMessageHandler(lambda *_: None)  # Qt's remarks on having no screen
    warnings.showwarning = lambda *_, **__: None  # as on the canvas, only widgets speak
    files = _run(path)
    if files is None:
        return 1
    replace_files(folder, files)
    for name, writer in files.items():
        if writer:
            _say(f"wrote {folder / name}")
    return 0
