"""Builds Arrow tables and writes them as CSV, Parquet or JSON. pyarrow is imported only when it is needed.

A `tables` parameter holds consecutive pieces of one table, so that the whole never has to be in memory.
"""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from forecast_cli.atomic import open_atomic
from forecast_cli.errors import InputError
from forecast_cli.io.output_guard import read_head

if TYPE_CHECKING:
    import pyarrow as pa

_EXTENSIONS = (".csv", ".parquet", ".json")
_FORMULA_PREFIX = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+")
_JSON_BATCH_ROWS = 10_000


def validate_table_format(path: Path) -> None:
    """Raise `InputError` unless `write_table` supports the extension of `path`."""
    if path.suffix.lower() not in _EXTENSIONS:
        raise InputError(f"{path}: the extension selects the format. Use {', '.join(_EXTENSIONS)}.")


def read_column_names(path: Path) -> list[str]:
    """Return the column names of a file that `write_table` wrote. For other files the result is empty or arbitrary."""
    try:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet

            return pyarrow.parquet.read_schema(path).names
        head_text = read_head(path).decode("utf-8-sig", errors="replace")
        if path.suffix.lower() == ".csv":
            return head_text.partition("\n")[0].strip().split(",")
        first_row = json.JSONDecoder().raw_decode(head_text.removeprefix("[").lstrip())[0]
        return list(first_row) if isinstance(first_row, dict) else []
    except (OSError, ValueError, RecursionError):
        return []


def make_dictionary_array(labels: Iterable[str], codes: np.ndarray) -> pa.DictionaryArray:
    """Return the text column `labels[codes.ravel()]`, with each label stored once."""
    import pyarrow as pa

    from forecast_cli.io import arrow

    dictionary = arrow.from_strings(labels, empty_is_null=False)
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(codes.astype(np.int32).ravel()), dictionary)


def build_table(columns: Mapping[str, Any]) -> pa.Table:
    """Build a table from NumPy or Arrow arrays. NaN becomes null, and floats lose the rounding noise of scaling."""
    import pyarrow as pa

    from forecast_cli.io import arrow

    def convert_column(values: Any) -> pa.Array:
        if isinstance(values, pa.Array):
            return values
        if values.dtype.kind == "f":
            return arrow.from_numpy(_round_last_digits(values), is_null=np.isnan(values))
        if values.dtype.kind in "iu":
            return arrow.from_numpy(values)
        return arrow.from_strings(values, empty_is_null=False)

    return pa.table({name: convert_column(values) for name, values in columns.items()})


def decode_dictionary_columns(table: pa.Table) -> pa.Table:
    """Cast the dictionary columns of `table` to plain text."""
    import pyarrow as pa

    fields = [field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field for field in table.schema]
    return table.cast(pa.schema(fields))


def write_table(tables: Iterable[pa.Table], path: Path) -> None:
    """Write `tables` atomically, in the format of the extension of `path`."""
    write_format = {".csv": write_csv, ".parquet": _write_parquet, ".json": write_json}[path.suffix.lower()]
    with open_atomic(path) as file:
        write_format(tables, file)


def write_rows(rows: list[dict[str, Any]], path: Path, header: Iterable[str] = ()) -> None:
    """Write a small CSV file atomically. Its columns are `header`, then every other key of any row."""
    names = list(dict.fromkeys([*header, *(name for row in rows for name in row)]))
    with open_atomic(path) as file:
        file.write(_format_csv_rows([names, *([row.get(name) for name in names] for row in rows)]))


def write_csv(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write `tables` as CSV, with formulas escaped. Text is quoted only in a table where some cell needs it."""
    import pyarrow as pa
    import pyarrow.csv

    from forecast_cli.io import arrow

    for index, table in enumerate(tables):
        if index == 0:
            file.write(_format_csv_rows([table.column_names]))
        columns = []
        needs_quotes = False
        for column in (chunks.combine_chunks() for chunks in table.columns):
            if pa.types.is_string(column.type):
                column = column.dictionary_encode()
            if pa.types.is_dictionary(column.type):
                labels = [escape_csv_formula(label) for label in column.dictionary.to_pylist()]
                needs_quotes |= bool(re.search(r'[,"\r\n]', "".join(labels)))
                column = arrow.from_strings(labels, empty_is_null=False).take(column.indices)
            columns.append(column)
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
        pyarrow.csv.write_csv(pa.table(columns, table.column_names), file, options)


def write_json(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write `tables` as a JSON array with one object on each line."""
    has_rows = False
    for table in tables:
        for batch in table.to_batches(_JSON_BATCH_ROWS):
            file.write(b",\n" if has_rows else b"[\n")
            file.write(",\n".join(json.dumps(row, ensure_ascii=False) for row in batch.to_pylist()).encode())
            has_rows = True
    file.write(b"\n]\n" if has_rows else b"[]\n")


def escape_csv_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) and not _NUMBER.fullmatch(text) else text


def _write_parquet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet

    decoded_tables = map(decode_dictionary_columns, tables)
    first_table = next(decoded_tables)
    with pyarrow.parquet.ParquetWriter(file, first_table.schema) as writer:
        writer.write_table(first_table)
        for table in decoded_tables:
            writer.write_table(table)


def _format_csv_rows(rows: list[list[Any]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [escape_csv_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode()


def _round_last_digits(values: np.ndarray) -> np.ndarray:
    """Keep 12 significant digits. A large value keeps 6 decimals within 15 digits, and from 1e12 every digit."""
    exponent = np.floor(np.log10(np.abs(values), where=np.abs(values) > 0, out=np.zeros(values.shape)))
    factor = 10 ** np.clip(np.maximum(11 - exponent, np.minimum(6, 14 - exponent)), 0, 22)
    return np.where(exponent < 12, np.rint(values * factor) / factor, values)
