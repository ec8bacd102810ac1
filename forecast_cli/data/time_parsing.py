"""Parses the time of each row, reports invalid or ambiguous times, and applies `dataset.start` and `dataset.end`."""

import re

import numpy as np

from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.value_parsing import MAX_INVALID_SHARE
from forecast_cli.io import arrow
from forecast_cli.io.factorization import get_distinct_texts
from forecast_cli.io.formatting import format_count
from forecast_cli.io.raw_table import RawTable
from forecast_cli.io.timestamps import parse_timestamps
from forecast_cli.timeline.date_formats import DATE_PREFIX, INVALID_TIME
from forecast_cli.timeline.parsed_timestamps import STEPS_FORMAT, ParsedTimestamps
from forecast_cli.timeline.period_parsing import parse_period

_MAX_FOOTNOTE_ROWS = 10


def parse_row_times(
    table: RawTable, options: DatasetOptions, diagnostics: Diagnostics, has_schema: bool
) -> tuple[RawTable, ParsedTimestamps]:
    """Return the rows that have a valid time between `options.start` and `options.end`, and their times.

    `has_schema` means that `options` come from a trained run, so that an error cannot be fixed in the config.
    """
    names = options.time or []
    times = parse_timestamps(table, names, options.time_format)
    if has_schema and times.has_dates and len(times.invalid_rows):  # New data may have another format.
        inferred_times = parse_timestamps(table, names)
        if inferred_times.has_dates and len(inferred_times.invalid_rows) < len(times.invalid_rows):
            times = inferred_times
    _report_time_format(table, times, options, diagnostics, has_schema)
    invalid_rows = times.invalid_rows
    if len(invalid_rows):
        _report_invalid_times(table, times, options, diagnostics, has_schema)
        if len(invalid_rows) == len(table):
            diagnostics.raise_if_errors()
        valid_rows = np.delete(np.arange(len(table)), invalid_rows)
        table, times = table.take_rows(valid_rows), times.take_rows(valid_rows)
    if times.offsets is not None and (is_naive := times.offsets == INVALID_TIME).any():
        examples = table.format_cells(names, np.flatnonzero(is_naive[times.codes]))
        diagnostics.add_error(
            f"some times in {_format_names(names)} have a UTC offset, but not {examples}. Give one to all or to none."
        )
    table, times, _ = filter_time_range(table, times, options, diagnostics)
    return table, times


def filter_time_range(
    table: RawTable, times: ParsedTimestamps, options: DatasetOptions, diagnostics: Diagnostics
) -> tuple[RawTable, ParsedTimestamps, np.ndarray | slice]:
    """Return the rows between `options.start` and `options.end`, their times, and their indices in `table`."""
    is_in_range = np.ones(len(times.wall_times), dtype=bool)
    for key, text in (("dataset.start", options.start), ("dataset.end", options.end)):
        if text is None:
            continue
        try:
            period = parse_period(text, times.has_dates)
        except ValueError as error:
            raise diagnostics.make_error(f"{key}: {error}.", key) from None
        wall_times = times.wall_times
        if period.offset is not None and times.offsets is not None:
            wall_times = times.utc_times + period.offset
        is_in_range &= wall_times >= period.first if key == "dataset.start" else wall_times <= period.last
        if not is_in_range.any():
            raise diagnostics.make_error(f"{key} is {text}, which leaves no rows.", key)
    if is_in_range.all():
        return table, times, slice(None)
    rows = np.flatnonzero(is_in_range[times.codes])
    return table.take_rows(rows), times.take_rows(rows), rows


def _report_time_format(
    table: RawTable, times: ParsedTimestamps, options: DatasetOptions, diagnostics: Diagnostics, has_schema: bool
) -> None:
    names = options.time or []
    if times.has_swapped_day_month:
        diagnostics.add_error(
            f"in {_format_names(names)}, days 1 to 12 are real dates and later days are text. A spreadsheet does that "
            "when it swaps day and month. Import the original file again with the right date order."
        )
    elif times.alternative_format:
        other_times = parse_timestamps(table, names, times.alternative_format)
        differing_rows = np.flatnonzero(other_times.wall_times[other_times.codes] != times.wall_times[times.codes])
        message = (
            f"the dates in {_format_names(names)}, such as {table.format_cells(names, differing_rows[:1])}, "
            "could have the day or the month first."
        )
        if has_schema:
            diagnostics.add_error(f"{message} Write them as 2024-03-05.")
        else:
            diagnostics.add_error(
                f'{message} Set dataset.time_format to "{times.time_format}" or "{times.alternative_format}".',
                "dataset.time_format",
            )
    elif times.time_format in ("excel", "unix") and not options.time_format:
        description = "spreadsheet dates" if times.time_format == "excel" else "Unix time"
        diagnostics.add_warning(
            f"Read the numbers in {_format_names(names)} as {description}; "
            "`time_format: steps` would count them as steps."
        )


def _report_invalid_times(
    table: RawTable, times: ParsedTimestamps, options: DatasetOptions, diagnostics: Diagnostics, has_schema: bool
) -> None:
    names, rows = options.time or [], times.invalid_rows
    examples = table.format_cells(names, rows)
    if _are_annotation_rows(table, names[0], rows):
        diagnostics.add_warning(f"Skipped {format_count(len(rows), 'row')} without a time: {examples}.")
        return
    expected = {None: "a time", STEPS_FORMAT: "integer steps"}.get(times.time_format, f'"{times.time_format}"')
    diagnostics.add_error(
        f"cannot read {format_count(len(rows), 'cell')} of {_format_names(names)} as {expected}: {examples}. "
        "Correct them, or set dataset.time or dataset.time_format.",
        "dataset.time_format" if options.time_format and not has_schema else None,
    )


def _are_annotation_rows(table: RawTable, time_name: str, rows: np.ndarray) -> bool:
    """Subtotals, repeated headers and footnotes can be skipped. A row with a mistyped date holds real values."""
    footnote_count = int((rows == np.arange(len(table) - len(rows), len(table))).sum())
    if len(rows) - min(footnote_count, _MAX_FOOTNOTE_ROWS) > MAX_INVALID_SHARE * len(table) or len(rows) == len(table):
        return False
    texts = get_distinct_texts(table[time_name].take(arrow.from_numpy(rows))).to_pylist()
    return not any(re.match(r"\W?\d", text) or DATE_PREFIX.match(text) for text in texts)


def _format_names(names: list[str]) -> str:
    return " + ".join(f'"{name}"' for name in names)
