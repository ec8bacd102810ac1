"""Removes blank rows from a table, and totals and notes from its end."""

import re

import numpy as np

from forecast_cli.io import arrow
from forecast_cli.io.formatting import format_count
from forecast_cli.io.header_detection import classify_cell
from forecast_cli.io.raw_table import RawTable

_MAX_FOOTER_ROWS = 50
_MAX_EXAMINED_COLUMNS = 20
_TOTAL_LABEL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean)\W*", re.IGNORECASE)


def drop_non_data_rows(table: RawTable) -> tuple[RawTable, int]:
    """Return the table without blank and footer rows, and the index in `table` after its last data row."""
    blank_rows = _find_blank_rows(table)
    blank_row_set = set(blank_rows.tolist())
    footer_rows: list[int] = []
    body_stop = 0
    for row in reversed(range(len(table))):
        if row in blank_row_set:
            continue
        if len(footer_rows) == _MAX_FOOTER_ROWS or not _is_footer_row(table, row):
            body_stop = row + 1
            break
        footer_rows.insert(0, row)
    if footer_rows:
        examples = table.format_cells(list(table.columns)[:3], np.array(footer_rows))
        table = table.with_warnings(f"Skipped {format_count(len(footer_rows), 'row')} below the data: {examples}.")
    dropped_rows = np.arange(body_stop, len(table))
    if len(table.columns) > 1:  # In a single column, a blank row is a missing value.
        dropped_rows = np.concatenate([blank_rows[blank_rows < body_stop], dropped_rows])
    return table.drop_rows(dropped_rows), body_stop


def _find_blank_rows(table: RawTable) -> np.ndarray:
    first_column = next(iter(table.columns.values()), arrow.make_blank_cells(0))
    rows = np.flatnonzero(arrow.is_blank(first_column))
    for cells in table.columns.values():
        if not len(rows):
            break
        rows = rows[arrow.is_blank(cells.take(arrow.from_numpy(rows)))]
    return rows


def _is_footer_row(table: RawTable, row: int) -> bool:
    names = list(table.columns)[:_MAX_EXAMINED_COLUMNS]
    filled_cells = {name: text for name in names if (text := table.get_text(name, row))}
    if not filled_cells or row == 0:
        return False
    name, text = next(iter(filled_cells.items()))
    if _TOTAL_LABEL.fullmatch(text):
        is_series_id = table.get_text(name, row - 1) == text or "date" in map(classify_cell, filled_cells.values())
        return not is_series_id
    if len(filled_cells) > 1 or len(names) == 1 or name != names[0]:
        return False
    if classify_cell(table.get_text(name, 0)) == "word":  # In a column of labels, a note must look like a sentence.
        return re.search(r":|\s\S+\s|^\W+$", text) is not None
    return classify_cell(text) == "word" or re.match(r"\(?\d+ (rows?|records?)\b", text) is not None
