"""Finds the header of a table among titles, export metadata and unit rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile, zip_longest
from typing import Literal, NamedTuple

from forecast_cli.errors import InputError
from forecast_cli.io.formatting import format_count, quote_text
from forecast_cli.io.number_formats import MISSING_WORDS
from forecast_cli.timeline.date_formats import DATE_PREFIX

HEAD_ROW_COUNT = 200
"""The number of rows that header detection examines."""
_NUMBER_PREFIX = re.compile(r"[-+−(]?[$€£¥]?\s?[.,]?\d")
_TIME_NAME = re.compile(r"date|time|datum", re.IGNORECASE)

CellKind = Literal["blank", "number", "date", "word"]


class Header(NamedTuple):
    """The column names of a table, and where its data starts."""

    names: list[str]
    """One for each column. All are empty if the file has no header."""
    body_start: int
    """The index of the first data row."""
    warnings: tuple[str, ...]


def classify_cell(cell: str) -> CellKind:
    """Classify a cell by its first characters, without parsing it."""
    cell = cell.strip()
    if cell.lower() in MISSING_WORDS:
        return "blank"
    if DATE_PREFIX.match(cell):
        return "date"
    return "number" if _NUMBER_PREFIX.match(cell) else "word"


def validate_header_row(
    source_name: str, header_row: int, skipped_count: int, header_cells: Sequence[str], unit: str
) -> None:
    """Raise `InputError` unless `dataset.header_row` names a line or row (`unit`) that exists and is not blank.

    `skipped_count` rows were found above it, and `header_cells` is empty if the source ends there.
    """
    if not header_cells:
        cause = f"{source_name} has only {format_count(skipped_count, unit)}"
    elif not "".join(header_cells).strip():
        cause = f"that {unit} of {source_name} is blank"
    else:
        return
    raise InputError(
        f"dataset.header_row is {header_row}, but {cause}. Set it to the {unit} with the column names, counted from 1.",
        "dataset.header_row",
    )


def detect_header(rows: Sequence[Sequence[str]], starts_at_header: bool = False) -> Header:
    """Find the header in `rows`, the first rows of a table, by how it differs from the last of them.

    With `starts_at_header`, the first row is the header, and only unit rows below it are detected.
    """
    head = _TableHead(rows)
    if not head.nonblank_indices:
        return Header([""] * max(1, *map(len, rows)), 0, ())
    header_index = 0 if starts_at_header else head.find_header_index()
    if not starts_at_header and head.is_data_row(header_index):
        warning = (
            "Found no header, so the columns are named column_1, column_2 and so on. "
            "If there is one, set dataset.header_row."
        )
        return Header([""] * max(map(len, rows[header_index:])), header_index, (warning,))

    text_indices = takewhile(head.is_text_row, (index for index in head.nonblank_indices if index >= header_index))
    body_start = max(text_indices, default=header_index) + 1
    warnings = []
    if skipped_indices := [index for index in head.nonblank_indices if index < body_start and index != header_index]:
        example = quote_text(" ".join(cell.strip() for cell in rows[skipped_indices[0]] if cell.strip()))
        hint = "" if starts_at_header else " dataset.header_row selects another header."
        warnings.append(f"Skipped {format_count(len(skipped_indices), 'row')} around the header: {example}.{hint}")
    names = list(rows[header_index])
    if _has_unnamed_index_column([rows[index] for index in head.nonblank_indices if index >= body_start], len(names)):
        names.insert(0, "")
    return Header(names, body_start, tuple(warnings))


class _TableHead:
    """The first rows of a table. The second half of them is assumed to be data."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = rows
        self.cell_kinds = [[classify_cell(cell) for cell in row] for row in rows]
        self.nonblank_indices = [index for index, row in enumerate(rows) if "".join(row).strip()]
        self.body_indices = self.nonblank_indices[len(self.nonblank_indices) // 2 :]
        body_columns = zip_longest(*(self.cell_kinds[index] for index in self.body_indices), fillvalue="blank")
        self.column_kinds = [_get_dominant_kind(column) for column in body_columns]
        self.column_count = sum(kind != "blank" for kind in self.column_kinds)

    def find_header_index(self) -> int:
        """Return the index of the header, or of the first data row if there is no header."""
        wide_indices = [index for index in self.nonblank_indices if self._is_wide_row(index)] or self.nonblank_indices
        # Export metadata may be a small table itself, separated from the data by a blank row.
        table_starts = [
            index
            for previous_index, index in pairwise(wide_indices)
            if index <= self.body_indices[0]
            and not set(range(previous_index, index)).issubset(self.nonblank_indices)
            and self.is_text_row(index)
            and self.rows[index] != self.rows[wide_indices[0]]
        ]
        start_index = max(table_starts, default=wide_indices[0])
        indices_above_data = takewhile(
            lambda index: self.is_text_row(index) or self._is_key_value_row(index),
            (index for index in self.nonblank_indices if index >= start_index),
        )
        candidates = filter(self.is_text_row, indices_above_data)
        return max(candidates, key=lambda index: _score_header_row(self.rows[index]), default=start_index)

    def is_text_row(self, index: int) -> bool:
        """Return whether the row has words, and nothing else, in the columns of numbers and dates."""
        kinds = {
            kind
            for kind, column_kind in zip(self.cell_kinds[index], self.column_kinds, strict=False)
            if column_kind in ("number", "date")
        }
        return kinds - {"blank"} == {"word"}

    def is_data_row(self, index: int) -> bool:
        """Return whether the row matches the kinds of the columns, and its numbers do not look like names."""
        row, kinds = self.rows[index], self.cell_kinds[index]
        for kind, column_kind in zip(kinds, self.column_kinds, strict=False):
            if kind != column_kind and "blank" not in (kind, column_kind):
                return False
        numbers = [cell.strip() for cell, kind in zip(row, kinds, strict=True) if kind == "number"]
        if "date" in kinds or not numbers:
            return "date" in kinds
        if not all(cell.isdecimal() for cell in numbers):  # Names such as 10Y contain letters.
            return not any(re.search(r"\d\s?[^\W\deE]", cell) for cell in numbers)
        if len(numbers) == 1:
            return len(row) == 1
        # Names that are years, or pandas' default 0, 1, 2, increase by a constant.
        increments = {int(right) - int(left) for left, right in pairwise(numbers)}
        return len(increments) > 1 or min(increments) <= 0

    def _is_wide_row(self, index: int) -> bool:
        cells = [cell.strip() for cell in self.rows[index]]
        filled_count = sum(map(bool, cells))
        if len(cells) > 1 and not cells[0] and cells[1]:  # An index column often has no name.
            filled_count += 1
        return filled_count >= max(min(self.column_count, 2), 0.6 * self.column_count)

    def _is_key_value_row(self, index: int) -> bool:
        """Return whether the row is like `Exported,2024-03-05`."""
        filled_count = sum(bool(cell.strip()) for cell in self.rows[index])
        return self.cell_kinds[index][0] == "word" and filled_count == 2 and not self.is_data_row(index)


def _has_unnamed_index_column(body_rows: Sequence[Sequence[str]], name_count: int) -> bool:
    """R starts each row with its number, and writes no header cell for that column."""
    if len(body_rows) < 3 or not all(len(row) == name_count + 1 and row[0].isdecimal() for row in body_rows):
        return False
    is_consecutive = all(int(next_row[0]) - int(row[0]) == 1 for row, next_row in pairwise(body_rows))
    return is_consecutive and any(classify_cell(cell) == "date" for cell in body_rows[0])


def _get_dominant_kind(column: Sequence[CellKind]) -> CellKind:
    counts = Counter(kind for kind in column if kind != "blank")
    return max(counts, key=lambda kind: counts[kind] * (1 if kind == "word" else 3), default="blank")


def _score_header_row(row: Sequence[str]) -> tuple[int, bool]:
    """Rows of units or group names have repeated and blank cells; a row of column names has neither."""
    return len({cell.strip() for cell in row} - {""}), any(_TIME_NAME.search(cell) for cell in row)
