"""`orange-doubt run`: saves what the Doubt widgets of a workflow make."""

import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from AnyQt.QtCore import qInstallMessageHandler
from Orange.data import Table, table_to_frame
from Orange.data.util import get_unique_names_duplicates
from orangewidget.io import PdfFormat, PngFormat, SvgFormat
from orangewidget.utils.signals import LazyValue

from ..core.words import FORMULA_STARTS
from ..widgets.base import DoubtWidget
from .workflow import Workflow

CELLS_AT_ONCE = 2_000_000


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_table(table: Table, path: Path) -> None:
    """CSV for spreadsheets: UTF-8 with a mark, and no text that one would run as a formula."""
    size = CELLS_AT_ONCE // (len(table.domain.variables) + len(table.domain.metas)) + 1
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for start in range(0, max(len(table), 1), size):
            frame = table_to_frame(table[start : start + size].to_dense(), include_metas=True)
            for name in frame.select_dtypes(exclude=["number", "datetime"]):
                frame[name] = frame[name].astype(object).map(_as_text)
            frame.rename(columns=_as_text).to_csv(file, header=not start, index=False)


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
        for writer in (PngFormat, SvgFormat, PdfFormat):
            path = stem.with_name(stem.name + writer.EXTENSIONS[0])
            writer.write_image(str(path), getattr(widget, widget.graph_name))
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
