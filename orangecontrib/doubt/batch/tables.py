"""Writes an Orange Table as a CSV file that is safe to open in a spreadsheet, for a batch run."""

from pathlib import Path
from typing import Any

from Orange.data import Table, table_to_frame

from ..core.util.words import FORMULA_STARTS

#: A table is converted in pieces of about this many cells, as a sparse one must be made dense.
CELLS_AT_ONCE = 2_000_000


def _as_text(cell: Any) -> Any:
    """Return the cell, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_table(table: Table, path: Path) -> None:
    """Write the table and its metas as CSV, in UTF-8 with the byte order mark that Excel needs."""
    size = CELLS_AT_ONCE // (len(table.domain.variables) + len(table.domain.metas)) + 1
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for start in range(0, max(len(table), 1), size):
            frame = table_to_frame(table[start : start + size].to_dense(), include_metas=True)
            for name in frame.select_dtypes(exclude=["number", "datetime"]):
                frame[name] = frame[name].astype(object).map(_as_text)
            frame.rename(columns=_as_text).to_csv(file, header=not start, index=False)
