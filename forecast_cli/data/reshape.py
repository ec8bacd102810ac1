"""Converts the wide layouts `columns` and `rows` to the long layout, the only one that later stages handle."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.records import parse_series_ids
from forecast_cli.errors import InputError, format_list
from forecast_cli.io import arrow
from forecast_cli.io.factorization import factorize_rows
from forecast_cli.io.formatting import format_count
from forecast_cli.io.number_formats import MISSING_WORDS
from forecast_cli.io.numbers import parse_numbers
from forecast_cli.io.raw_table import RawTable, concatenate_tables
from forecast_cli.io.timestamps import parse_timestamps
from forecast_cli.timeline.parsed_timestamps import STEPS_FORMAT

VALUE_COLUMN = "value"
SERIES_COLUMN = "series"
TIME_COLUMN = "time"
_PADDING_WORDS = sorted({*MISSING_WORDS, *map(str.upper, MISSING_WORDS), "NaN"} - {""})
"""With `layout: rows`, the cells that pad a short series to the width of the file."""
_MAX_ID_COLUMNS = 3


def melt_to_long(options: DatasetOptions, tables: list[RawTable]) -> tuple[DatasetOptions, RawTable]:
    """Return `options` adapted to the long layout, and `tables` as one long table."""
    if options.layout == "columns":
        long_table = concatenate_tables([_melt_columns(options, table) for table in tables])
        return options.replace(series=[SERIES_COLUMN], target=[VALUE_COLUMN]), long_table
    if options.layout == "rows":
        lengths_by_id: dict[str, int] = {}
        long_table = concatenate_tables([_melt_rows(options, table, lengths_by_id) for table in tables])
        time_format = STEPS_FORMAT if lengths_by_id else options.time_format
        return options.replace(series=[SERIES_COLUMN], time=[TIME_COLUMN], time_format=time_format), long_table
    return options, concatenate_tables(tables)


def find_metadata_columns(table: RawTable) -> list[str]:
    """Return the columns of a `rows` layout that are not time steps, such as an id or a total."""
    names = list(table.columns)
    numbered_names = {name for name in names if re.search(r"\d", name)} or set(names)
    sample = table.select_columns(names[:20]).sample_rows(200)
    return [
        name
        for name in names
        if name not in numbered_names or (name in sample.columns and not parse_numbers(sample[name]).is_numeric)
    ]


def select_id_columns(table: RawTable, names: list[str]) -> list[str]:
    """Return the shortest prefix of `names` that identifies every row, or the first name if none does."""
    for count in range(1, min(len(names), _MAX_ID_COLUMNS) + 1):
        if len(factorize_rows([table[name] for name in names[:count]])[1]) == len(table):
            return names[:count]
    return names[:1]


def are_names_dates(names: list[str], time_format: str | None = None) -> bool:
    """Return whether most of the column names are dates."""
    times = parse_timestamps(RawTable("header", {TIME_COLUMN: arrow.from_strings(names)}), [TIME_COLUMN], time_format)
    return times.has_dates and 2 * len(times.invalid_rows) < len(names)


def _melt_columns(options: DatasetOptions, table: RawTable) -> RawTable:
    shared_names = [*(options.time or []), *options.past, *options.future]
    value_names = options.target or table.get_remaining_columns(shared_names)
    long_table = _stack_columns(table, value_names, VALUE_COLUMN, shared_names)
    series = np.repeat(np.arange(len(value_names), dtype=np.int32), len(table))
    ids = arrow.take_encoded(arrow.from_strings(value_names), series)
    return replace(long_table, columns=long_table.columns | {SERIES_COLUMN: ids})


def _melt_rows(options: DatasetOptions, table: RawTable, lengths_by_id: dict[str, int]) -> RawTable:
    """`lengths_by_id` holds the steps so far of each series without dates. It is updated for the next file."""
    assigned_names = [*(options.series or []), *options.static]
    unassigned_names = set(table.get_remaining_columns(assigned_names))
    ignored_names = [name for name in find_metadata_columns(table) if name in unassigned_names]
    if ignored_names:
        count = format_count(len(ignored_names), "column")
        table = table.with_warnings(f"Ignored {count} besides the time steps: {format_list(ignored_names)}.")
    value_names = table.get_remaining_columns(assigned_names + ignored_names)
    target_name = options.target[0] if options.target else VALUE_COLUMN
    long_table = _stack_columns(table, value_names, target_name, options.static)
    if options.series:
        try:
            series, ids = parse_series_ids(table, options.series)
        except InputError as error:
            raise InputError(f"{table.name}: {error}", error.key) from None
    else:
        series, ids = np.arange(len(table)), [str(row + 1) for row in range(len(table))]

    cells = long_table[target_name]
    has_value = ~arrow.is_blank(cells)
    if arrow.is_text(cells):
        has_value &= ~arrow.to_numpy(pc.is_in(cells, options=pc.SetLookupOptions(arrow.from_strings(_PADDING_WORDS))))
    column_indices, rows = np.divmod(np.flatnonzero(has_value).astype(np.int32), len(table))
    if are_names_dates(value_names, options.time_format):
        time_cells = arrow.take_encoded(arrow.from_strings(value_names), column_indices)
    else:
        steps = column_indices + np.array([lengths_by_id.get(series_id, 0) for series_id in ids])[series[rows]]
        lengths = np.zeros(len(ids), dtype=np.int64)
        np.maximum.at(lengths, series[rows], steps + 1)
        lengths_by_id |= {series_id: length for series_id, length in zip(ids, lengths.tolist(), strict=True) if length}
        time_cells = arrow.from_numpy(steps)
    if not has_value.all():
        long_table = long_table.take_rows(np.flatnonzero(has_value))
    id_cells = arrow.take_encoded(arrow.from_strings(ids), series[rows])
    return replace(long_table, columns=long_table.columns | {SERIES_COLUMN: id_cells, TIME_COLUMN: time_cells})


def _stack_columns(table: RawTable, value_names: list[str], target_name: str, shared_names: list[str]) -> RawTable:
    """Concatenate the columns `value_names` into `target_name`, and repeat the columns `shared_names` for each."""
    if not value_names:
        message = f"{table.name} has no columns of values. Check dataset.layout."
        raise InputError(table.append_detection_hint(message), "dataset.layout")
    row_count, locate_row = len(table), table.locate_row
    rows = np.tile(np.arange(row_count, dtype=np.int32), len(value_names))
    columns = {name: arrow.take_encoded(table[name], rows) for name in shared_names}
    columns[target_name] = arrow.concatenate_cells([table[name] for name in value_names])
    return replace(
        table,
        columns=columns,
        locate_row=lambda row: f'{locate_row(row % row_count)}, column "{value_names[row // row_count]}"',
    )
