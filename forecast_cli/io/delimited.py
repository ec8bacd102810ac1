"""Reads CSV, TSV and other delimited text into a `RawTable`."""

import csv
import io
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from forecast_cli.errors import InputError, format_list
from forecast_cli.io import arrow
from forecast_cli.io.footer_detection import drop_non_data_rows
from forecast_cli.io.formatting import format_count, quote_text
from forecast_cli.io.header_detection import HEAD_ROW_COUNT, classify_cell, detect_header, validate_header_row
from forecast_cli.io.raw_table import RawTable, deduplicate_column_names
from forecast_cli.io.read_options import ReadOptions
from forecast_cli.io.text_detection import detect_delimiter, transcode_to_utf8

_MAX_HEAD_CHARACTERS = 1 << 18
_MIN_HEAD_LINES = 6
_OTHER_FORMAT_PREFIXES = ("<", '{"', "[{", "{\n", "[\n", "%PDF")


def read_delimited(file_name: str, data: bytes, options: ReadOptions) -> RawTable:
    """Read every cell as text. The encoding, delimiter and header are detected unless `options` sets them."""
    data, encoding = transcode_to_utf8(file_name, data, options.encoding)
    skipped_lines, head_lines = _read_head_lines(file_name, data, options.header_row)
    delimiter = options.delimiter or detect_delimiter("".join(head_lines))
    try:
        reader = _make_csv_reader(head_lines, delimiter)
        head_rows, end_line_numbers = zip(*[(row, reader.line_num) for row in reader], strict=True)
        header = detect_header(head_rows, starts_at_header=options.header_row is not None)
        if header.body_start:
            skipped_lines += head_lines[: end_line_numbers[header.body_start - 1]]
        body = pa.py_buffer(data).slice(len("".join(skipped_lines).encode()))
        columns, overlong_rows = _parse_body(body, delimiter, len(header.names))
    except csv.Error as error:
        raise InputError(f"{file_name} is not a readable table: {error}. Look for an unclosed quote.") from None

    line_numbers = np.arange(len(columns[0]), dtype=np.int32) + len(skipped_lines) + 1
    if b'"' in data and _count_lines(data) > len(skipped_lines) + len(line_numbers):
        line_numbers = _adjust_for_multiline_cells(file_name, columns, line_numbers, delimiter)
    table = RawTable(
        file_name,
        deduplicate_column_names(zip(header.names, columns, strict=True)),
        locate_row=lambda row: f"line {line_numbers[row]}",
        delimiter=delimiter,
        detection_hint=(
            f"The file was read with delimiter {delimiter!r} and encoding {encoding}, and its data from line "
            f"{len(skipped_lines) + 1}. If that is wrong, set dataset.delimiter, dataset.encoding or "
            "dataset.header_row."
        ),
    )
    if not options.encoding and not encoding.lower().startswith("utf"):
        table = table.with_warnings(f"Read {file_name} as {encoding}. If its text looks wrong, set dataset.encoding.")
    table, body_stop = drop_non_data_rows(table.with_warnings(*header.warnings))

    overlong_texts = [
        f"{quote_text(text)} (line {line_numbers[row]})" for row, text in overlong_rows.items() if row < body_stop
    ]
    if overlong_texts:
        raise InputError(
            table.append_detection_hint(
                f"{file_name} has {format_count(len(header.names), 'column')}, but there are more cells in "
                f"{format_list(overlong_texts)}. Quote any cell that contains {delimiter!r}, or name the extra columns."
            )
        )
    return table


def _read_head_lines(file_name: str, data: bytes, header_row: int | None) -> tuple[list[str], list[str]]:
    """Return the lines above `header_row`, and the first lines from there on. All keep their line endings."""
    stream = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    skipped_lines = list(islice(stream, min(header_row - 1, len(data)))) if header_row else []
    head_lines: list[str] = []
    character_count = 0
    for line in islice(stream, HEAD_ROW_COUNT):
        head_lines.append(line)
        character_count += len(line)
        if character_count > _MAX_HEAD_CHARACTERS and len(head_lines) >= _MIN_HEAD_LINES:
            break
    if header_row:
        validate_header_row(file_name, header_row, len(skipped_lines), head_lines[:1], "line")
    if not any(map(str.strip, head_lines)):
        raise InputError(f"{file_name} is empty.")
    first_line = head_lines[0]
    has_null_bytes = first_line.count("\0") > 1
    if has_null_bytes or (not header_row and first_line.lstrip().startswith(_OTHER_FORMAT_PREFIXES)):
        hint = "UTF-16 text, set dataset.encoding: utf-16-le" if has_null_bytes else "CSV, set dataset.header_row"
        raise InputError(
            f"{file_name} starts with {quote_text(first_line)}. Expected CSV, TSV, Excel or Parquet. If it is {hint}."
        )
    return skipped_lines, head_lines


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") + (0 if data.endswith(b"\n") else 1)


def _make_csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _parse_body(body: pa.Buffer, delimiter: str, column_count: int) -> tuple[list[arrow.Cells], dict[int, str]]:
    """Return text columns with short rows padded, and by row index the text of each row that has too many values."""
    if not body.size:
        return [arrow.from_strings([])] * column_count, {}
    ragged_texts: dict[int, str] = {}

    def collect_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged_texts[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(column_count)]
    block_size = min(max(1 << 23, column_count << 13), 1 << 30)
    columns = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        # Arrow reports the number of an invalid row only when it uses one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=collect_ragged_row,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    ).columns
    if not ragged_texts:
        return columns, {}
    ragged_rows: dict[int, list[str]] = {
        row: next(_make_csv_reader([text], delimiter), []) for row, text in ragged_texts.items()
    }
    overlong_rows = {
        row: ragged_texts[row] for row, cells in ragged_rows.items() if "".join(cells[column_count:]).strip()
    }
    for row, text in overlong_rows.items():
        cell_kinds = [classify_cell(cell) for cell in ragged_rows[row]]
        if cell_kinds[0] == "word" and "date" not in cell_kinds:  # Possibly a footer sentence that contains commas.
            ragged_rows[row] = [text]
    return _insert_ragged_rows(columns, ragged_rows), overlong_rows


def _insert_ragged_rows(columns: list[arrow.Cells], ragged_rows: dict[int, list[str]]) -> list[arrow.Cells]:
    """Insert rows at their indices, padded or truncated to the number of `columns`."""
    regular_count, column_count = len(columns[0]), len(columns)
    is_ragged = np.zeros(regular_count + len(ragged_rows), dtype=bool)
    is_ragged[list(ragged_rows)] = True
    order = arrow.from_numpy(np.where(is_ragged, regular_count + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1)
    padded_rows = [(cells + [""] * column_count)[:column_count] for cells in ragged_rows.values()]
    return [
        arrow.concatenate_cells([regular_cells, arrow.from_strings(ragged_cells)]).take(order)
        for regular_cells, ragged_cells in zip(columns, zip(*padded_rows, strict=True), strict=True)
    ]


def _adjust_for_multiline_cells(
    file_name: str, columns: list[arrow.Cells], line_numbers: np.ndarray, delimiter: str
) -> np.ndarray:
    """Add the line breaks inside quoted cells to `line_numbers`. Raise if such a cell contains whole rows."""
    newline_counts, delimiter_counts = (
        np.sum([arrow.to_numpy(pc.count_substring(cells, character)) for cells in columns], axis=0)
        for character in ("\n", delimiter)
    )
    line_numbers = line_numbers + newline_counts.cumsum() - newline_counts
    contains_rows = (newline_counts > 1) & (delimiter_counts >= (newline_counts - 1) * max(len(columns) - 1, 1))
    if contains_rows.any():
        raise InputError(
            f"{file_name}: the quote opened on line {line_numbers[contains_rows.argmax()]} encloses the rows below "
            "it. Close or remove it."
        )
    return line_numbers
