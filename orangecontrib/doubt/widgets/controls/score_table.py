"""The columns of Doubt Score's table."""

import math
from collections.abc import Mapping, Sequence

from ...core.evaluate.measures import MEASURES
from .table import Cell, CellTable

#: By score: its heading, and what it means.
COLUMNS = {
    "Doubt rate": ("Doubt\nrate", "Share of the rows that are doubtful."),
    "Untested": ("Untested", "Rows in which no value could move."),
    "Accuracy, all": ("Accuracy:\nall rows", "On all labelled rows."),
    "Accuracy, stable": ("Accuracy:\nstable", "On the stable rows."),
    "Accuracy, doubtful": ("Accuracy:\ndoubtful", "On the doubtful rows."),
    "Errors caught": ("Errors\ncaught", "Share of the model's errors that are doubtful."),
    "Caught by margin": ("Caught\nby margin", "The same, rejecting as many rows by lowest margin."),
    "Cost": ("Cost\nper row", "With the doubtful rows sent to review."),
    "Gain": ("Total\ngain", "The cost saved against the best constant answer."),
    **{name: (name.replace(" ", "\n"), "On the rows that are not doubtful.") for name in MEASURES},
    "Time (s)": ("Time\n(s)", "Fitting and nudging."),
}


def _cell(scores: Mapping[str, float], name: str) -> Cell:
    value = scores[name]
    if math.isnan(value):
        return Cell("–", value, "There are no such rows.")
    if f"± {name}" not in scores:
        formats = {"Untested": ".0f", "Gain": ".1f", "Time (s)": ".2f", "Caught by margin": ".1%"}
        return Cell(format(value, formats.get(name, ".3f")), value)
    spread = scores[f"± {name}"]
    count = f"{scores[f'{name}: count']:.0f}/{scores[f'{name}: of']:.0f}"
    if math.isnan(spread):
        return Cell(f"{value:.1%}\n{count}", value)
    tip = f"{count} rows; standard deviation over the folds {spread:.1%}"
    return Cell(f"{value:.1%} ±{100 * spread:.1f}\n{count}", value, tip)


def show_scores(
    table: CellTable, names: Sequence[str], rows: Sequence[Mapping[str, float]], current: int
) -> None:
    shown = [name for name in COLUMNS if all(name in row for row in rows)]
    if not any(row["Untested"] for row in rows):
        shown.remove("Untested")
    cells = [
        [Cell(model), *(_cell(row, n) for n in shown)]
        for model, row in zip(names, rows, strict=True)
    ]
    header, tips = zip(("Model", ""), *(COLUMNS[name] for name in shown), strict=True)
    table.fill(header, len(cells), lambda row, column: cells[row][column], current, tips)
    table.fit_rows(5)
