"""Parses the rows of a long table into series ids, times and values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from forecast_cli.data.dataset import Column
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.id_variants import merge_id_variants
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.time_parsing import filter_time_range, parse_row_times
from forecast_cli.data.value_parsing import parse_values
from forecast_cli.errors import InputError, format_list
from forecast_cli.io.factorization import compact_labels, factorize_rows
from forecast_cli.io.raw_table import RawTable
from forecast_cli.timeline.parsed_timestamps import STEPS_FORMAT, ParsedTimestamps


@dataclass(frozen=True)
class Records:
    """Parsed rows, in the order of the file."""

    ids: list[str]
    """The sorted series ids. Data without ids has the one id ""."""
    series: np.ndarray
    """(row_count,): each row's index into `ids`."""
    times: ParsedTimestamps
    columns: tuple[Column, ...]
    values: np.ndarray
    """(row_count, column_count) float64."""
    locate_row: Callable[[int], str]
    """See `RawTable.locate_row`."""

    def format_location(self, row: int) -> str:
        """Format a row's time and its location in the file: `2024-03-05 (line 7)`."""
        wall_time = self.times.wall_times[self.times.codes[row]]
        if self.times.has_dates:
            time_text = str(np.datetime64(int(wall_time), "s")).removesuffix("T00:00:00")
        else:
            time_text = f"step {wall_time}"
        return f"{time_text} ({self.locate_row(int(row))})"


def parse_records(
    table: RawTable,
    options: DatasetOptions,
    columns: Sequence[Column],
    diagnostics: Diagnostics,
    has_schema: bool = False,
    known_ids: Sequence[str] = (),
) -> Records:
    """Parse the rows between `options.start` and `options.end`, and raise all errors in `diagnostics` together.

    `has_schema` means that `columns` and `options` come from a trained run, so that no column type is inferred.
    `known_ids` are that run's series ids, which replace their variants in the file.
    """
    times = None
    if options.time:
        table, times = parse_row_times(table, options, diagnostics, has_schema)
    series, ids = np.zeros(len(table), dtype=np.int32), [""]
    if options.series:
        try:
            series, ids = parse_series_ids(table, options.series, normalize=times is None)
            if times is not None:
                series, ids = merge_id_variants(series, ids, times, known_ids, diagnostics)
        except InputError as error:
            diagnostics.errors.append(error)
    if times is None:
        table, times, rows = filter_time_range(table, _number_rows_by_series(series), options, diagnostics)
        series, ids = compact_labels(series[rows], ids)
    parsed_columns, values = parse_values(table, options, columns, diagnostics, has_schema)
    diagnostics.raise_if_errors()
    return Records(ids, series, times, parsed_columns, values, table.locate_row)


def parse_series_ids(table: RawTable, names: Sequence[str], normalize: bool = True) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into the sorted ids, and those ids, which join the columns `names` with `/`.

    Ids are text: 007 is not 7, and NA is not missing. `normalize` converts them to Unicode form NFC.
    """
    codes, combinations = factorize_rows([table[name] for name in names], normalize)
    series, ids = compact_labels(codes, ["/".join(labels) for labels in combinations])
    if len(ids) < len(combinations):
        raise InputError(
            f'joined with "/", the columns {format_list(names)} give two series the same id. Remove "/" from them.',
            "dataset.series",
        )
    if blank_codes := [code for code, labels in enumerate(combinations) if not any(labels)]:
        cells = table.format_cells(names, np.flatnonzero(codes == blank_codes[0]))
        raise InputError(f'the series id in "{names[0]}" is blank: {cells}. Fill it in.', "dataset.series")
    return series, ids


def _number_rows_by_series(series: np.ndarray) -> ParsedTimestamps:
    order = np.argsort(series, kind="stable")
    lengths = np.bincount(series)
    steps = np.empty(len(series), dtype=np.int32)
    steps[order] = np.arange(len(series)) - np.repeat(lengths.cumsum() - lengths, lengths)
    return ParsedTimestamps(steps, np.arange(lengths.max()), time_format=STEPS_FORMAT)
