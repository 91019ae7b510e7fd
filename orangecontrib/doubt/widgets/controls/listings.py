"""Fills the tables that list models and rows."""

import numpy as np

from ...core.aliases import Array
from ...core.cutoffs import number_in_band
from ...core.explain.explainer import Flips
from ...core.words import exact
from ...orange.analysis import ModelRun
from ...orange.builder import AnalysisBuilder
from .table import Cell, CellTable

MODEL_HEADER = ("Model", "Rows", "Doubtful", "Share", "Untested", "The others")


def list_models(table: CellTable, builder: AnalysisBuilder) -> None:
    def cells(index: int) -> list[Cell]:
        name = Cell(builder.names[index])
        if (run := builder.runs.get(index)) is None:
            why = builder.failures.get(index, "")
            return [name, *[Cell("")] * 4, Cell(why and f"failed: {why.splitlines()[0]}", tip=why)]
        result = run.result
        rows, doubtful, untested = len(result), result.doubt.sum(), (~result.tested).sum()
        counts = (rows, doubtful, f"{doubtful / rows:.1%}", untested)
        others = "stable" if result.exhaustive else "no flip found; the search is not exhaustive"
        return [name, *(Cell(str(count), 0) for count in counts), Cell(others)]

    rows = [cells(index) for index in range(len(builder.names))]
    table.fill(MODEL_HEADER, len(rows), lambda row, column: rows[row][column], builder.selected)
    table.fit_rows()


def _row_cells(run: ModelRun, position: int) -> list[Cell]:
    """A row's number, its class and its nearest flip."""
    result = run.result
    flip = f"{result.distance[position]:g}%" if result.doubt[position] else ""
    return [
        Cell(str(result.rows[position] + 1), 0),
        Cell(flip or ("" if result.tested[position] else "untested"), 0),
        Cell(result.jury.first.class_name(result.prediction[position])),
    ]


def list_cases(table: CellTable, run: ModelRun, order: Array, current: int) -> None:
    def cell(row: int, column: int) -> Cell:
        return _row_cells(run, order[row])[column]

    table.fill(("Row", "Flip at", "Class"), len(order), cell, current)


def list_doubtful(table: CellTable, run: ModelRun | None) -> None:
    """The run's flips must have been explained already."""
    order: Array = run.result.most_fragile() if run else np.empty(0, int)
    flips = run.result.explainer.flips(order) if run else Flips.blank(0)

    numbers = run.result.explainer.numbers() if run and run.result.plan.cutoffs else None
    header = ["Row", "Flip at", "Predicted", "Tipping point", "Explanation"]
    if numbers is None:
        header.remove("Predicted")

    def cell(row: int, column: int) -> Cell:
        assert run is not None
        if header[column] == "Explanation":
            return Cell(flips.sentence[row])
        if header[column] == "Tipping point":
            return Cell(exact(flips.tipping_point[row]), 0)
        if header[column] == "Predicted" and numbers is not None:
            return Cell(number_in_band(numbers[order[row]], run.result.plan.cutoffs), 0)
        return _row_cells(run, order[row])[column]

    table.fill(header, len(order), cell)
