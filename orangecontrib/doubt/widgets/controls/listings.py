"""Fills Sensitivity Doubt's tables of models and of doubtful rows, and What If's list of cases.

A position is an index among a run's judged rows. `Cell(text, 0)` is aligned right, as a number.
A flip is a change of the predicted class.
"""

import numpy as np

from ...core.explain.chance import chance_words
from ...core.explain.coverage import size_of_flip, unflipped_words
from ...core.model.cutoffs import number_in_band
from ...core.util.arrays import Array
from ...presenters.analysis.analysis import ModelRun
from ...presenters.analysis.builder import AnalysisBuilder
from ...presenters.analysis.review import MOST_CHANCES
from .table import Cell, CellTable

MODEL_HEADER = ("Model", "Rows", "Doubtful", "Share", "Untested", "Other rows")
_TIPS = {
    "Change": "The smallest change that gives another class.",
    "Chance": "How likely another class is if all numbers were measured again, each off by up to "
    f"the limit. Given for the first {MOST_CHANCES} rows.",
}


def list_models(table: CellTable, builder: AnalysisBuilder) -> None:
    """Fill the table with a row for each learner or model: its counts, or why it failed."""

    def cells(index: int) -> list[Cell]:
        """Return the line of the model at this index: its counts, or why it failed."""
        name = Cell(builder.names[index])
        if (run := builder.runs.get(index)) is None:
            why = builder.failures.get(index, "")
            return [name, *[Cell("")] * 4, Cell(why and f"failed: {why.splitlines()[0]}", tip=why)]
        result = run.result
        rows, doubtful, untested = len(result), result.doubt.sum(), (~result.tested).sum()
        counts = (rows, doubtful, f"{doubtful / rows:.1%}", untested)
        others = Cell(unflipped_words(result), tip=result.coverage())
        return [name, *(Cell(str(count), 0) for count in counts), others]

    rows = [cells(index) for index in range(len(builder.names))]
    table.fill(MODEL_HEADER, len(rows), lambda row, column: rows[row][column], builder.selected)
    table.fit_rows()


def _row_cells(run: ModelRun, position: int) -> list[Cell]:
    """Return the cells for a judged row's number, the size of its nearest flip, and its class."""
    result = run.result
    change = size_of_flip(result, position) if result.doubt[position] else ""
    return [
        Cell(str(result.rows[position] + 1), 0),
        Cell(change or ("" if result.tested[position] else "untested"), 0),
        Cell(result.models.first.class_name(result.prediction[position])),
    ]


def list_cases(table: CellTable, run: ModelRun, order: Array, current: int) -> None:
    """Fill the table with the rows at the positions in `order`, and select the `current` line."""
    header = ("Row", "Change", "Class")
    table.fill(header, len(order), lambda row, column: _row_cells(run, order[row])[column], current)


def list_doubtful(table: CellTable, run: ModelRun | None, chances: Array | None = None) -> None:
    """Fill the table with the run's doubtful rows, nearest flip first; with none if it is None.

    `chances` has a value for each judged row, or is None while they are being computed. A chance or
    a sentence that is not yet known shows as "…".
    """
    order: Array = run.result.most_fragile() if run else np.empty(0, int)
    numbers = run.result.models.numbers() if run and run.result.plan.cutoffs else None
    header = ["Row", "Change", "Chance", "Predicted", "Explanation"]
    if numbers is None:
        header.remove("Predicted")
    if not (run and run.result.plan.sized):
        header.remove("Chance")

    def cell(row: int, column: int) -> Cell:
        """Return one cell of a doubtful row, with "…" for what is still being worked out."""
        assert run is not None
        position, title = order[row], header[column]
        if title == "Explanation":
            return Cell(run.result.explainer.known_sentence(position) or "…")
        if title == "Chance":
            if chances is None or np.isnan(chances[position]):
                return Cell("…" if chances is None else "", 0)
            return Cell(chance_words(chances[position]), 0)
        if title == "Predicted" and numbers is not None:
            return Cell(number_in_band(numbers[position], run.result.plan.cutoffs), 0)
        return _row_cells(run, position)[column]

    # The chances arrive last, for rows that are already listed, so the selection stays.
    current = table.current() if chances is not None else None
    table.fill(header, len(order), cell, current, [_TIPS.get(title, "") for title in header])
