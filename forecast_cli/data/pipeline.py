"""Builds a `Dataset` from `RawTable`s: resolve roles, reshape to long, parse, sort, resample and reindex."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from forecast_cli.data.dataset import Column, Dataset, FutureCovariates, Role
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.leakage import detect_target_leakage
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.records import parse_records
from forecast_cli.data.reindex import reindex_to_grid
from forecast_cli.data.resampling import assign_steps
from forecast_cli.data.reshape import SERIES_COLUMN, TIME_COLUMN, melt_to_long
from forecast_cli.data.roles import resolve_roles, validate_columns_exist
from forecast_cli.data.sorting import sort_records
from forecast_cli.data.timeline_selection import align_to_timeline, select_timeline
from forecast_cli.data.value_parsing import parse_values
from forecast_cli.errors import InputError, format_list
from forecast_cli.io import arrow
from forecast_cli.io.factorization import factorize_pairs, factorize_rows
from forecast_cli.io.formatting import format_count
from forecast_cli.io.numbers import infer_decimal_separator
from forecast_cli.io.raw_table import RawTable
from forecast_cli.timeline.calendars import validate_calendar_options
from forecast_cli.timeline.parsed_timestamps import STEPS_FORMAT
from forecast_cli.timeline.timeline import Timeline

_Options = TypeVar("_Options", bound=DatasetOptions)


def build_dataset(
    options: _Options, tables: list[RawTable], group_columns: Sequence[str] = (), known_ids: Sequence[str] = ()
) -> tuple[Dataset, _Options]:
    """Return the dataset, and `options` with every inferred setting made explicit.

    `group_columns` is `split.group`, and `known_ids` are the series ids of a trained run. `tables` is emptied, so that
    the text of a large file is freed as soon as it has been parsed.
    """
    diagnostics = Diagnostics(" + ".join(table.name for table in tables))
    options = resolve_roles(options, tables, group_columns, diagnostics)
    long_options, table = melt_to_long(options, tables)
    tables.clear()
    diagnostics.warnings[:0] = table.warnings
    long_options = long_options.replace(decimal=infer_decimal_separator(table, options.decimal))
    if long_options.decimal == "," or table.delimiter == ";":
        options = options.replace(decimal=long_options.decimal)
    columns = _list_columns(long_options)
    if options.layout == "table":
        dataset = _build_tabular_dataset(table, long_options, columns, diagnostics, has_schema=False)
        return _assign_row_groups(dataset, table, group_columns), options

    records = parse_records(table, long_options, columns, diagnostics, known_ids=known_ids)
    del table
    pa.default_memory_pool().release_unused()  # Otherwise Arrow holds the memory of the text throughout training.
    sorted_records = sort_records(records, long_options, diagnostics)
    timeline = select_timeline(sorted_records, long_options, diagnostics)
    validate_calendar_options(timeline, options.calendar, options.holidays)
    dataset = reindex_to_grid(sorted_records, timeline, long_options, diagnostics)
    dataset = replace(dataset, repairs=(*diagnostics.warnings, *detect_target_leakage(dataset)))
    time_format = options.time_format or (records.times.time_format if timeline.has_dates else None)
    return dataset, options.replace(time_format=time_format, season=dataset.season)


def build_dataset_with_schema(
    options: DatasetOptions,
    table: RawTable,
    columns: tuple[Column, ...],
    timeline: Timeline | None,
    known_ids: Sequence[str],
) -> Dataset:
    """Build a dataset from new data, with the resolved options, columns, timeline and series ids of a trained run."""
    options = _adapt_options_to_new_data(options, table, timeline)
    diagnostics = Diagnostics(table.name)
    if timeline is None:  # Rows to predict need no target column.
        absent_targets = [name for name in options.target or [] if not table.find_column(name)]
        blank_columns = {name: arrow.make_blank_cells(len(table)) for name in absent_targets}
        table = replace(table, columns=table.columns | blank_columns)
    validate_columns_exist([table], options.get_columns_by_key(), diagnostics, is_config_error=False)
    options, table = melt_to_long(options, [table])
    diagnostics.warnings += table.warnings
    if timeline is None:
        dataset = _build_tabular_dataset(table, options, columns, diagnostics, has_schema=True)
        return replace(dataset, groups=_group_identical_rows(dataset.values))
    records = parse_records(table, options, columns, diagnostics, has_schema=True, known_ids=known_ids)
    sorted_records = sort_records(records, options, diagnostics)
    timeline = align_to_timeline(sorted_records, timeline, options, diagnostics)
    dataset = reindex_to_grid(sorted_records, timeline, options, diagnostics)
    return replace(dataset, repairs=tuple(diagnostics.warnings))


def attach_future_covariates(options: DatasetOptions, table: RawTable, dataset: Dataset) -> Dataset:
    """Return `dataset` with the rows of `table` after the end of each series as its `future_covariates`."""
    future_columns = [column for column in dataset.columns if column.role == "future"]
    if not future_columns or dataset.timeline is None:
        raise InputError(f"The model has no future inputs (dataset.future), so it cannot use {table.name}.")
    if options.layout == "columns":  # All series share the covariates, unless the file has a series column.
        options = options.replace(series=[SERIES_COLUMN] if table.find_column(SERIES_COLUMN) else None)
    options = _adapt_options_to_new_data(options, table, dataset.timeline)
    options = options.replace(layout="long", target=None, past=[], static=[])
    diagnostics = Diagnostics(table.name, list(table.warnings))
    validate_columns_exist([table], options.get_columns_by_key(), diagnostics, is_config_error=False)
    records = parse_records(table, options, future_columns, diagnostics, has_schema=True, known_ids=dataset.series)
    sorted_records = sort_records(records, options, diagnostics)
    timeline = align_to_timeline(sorted_records, dataset.timeline, options, diagnostics)
    series, steps, values, _ = assign_steps(sorted_records, timeline, options, diagnostics)

    if options.series:
        series = _find_series_indices(records.ids, dataset, diagnostics)[series]
    else:
        series_count = len(dataset.series)
        series = np.repeat(np.arange(series_count), len(steps))
        steps, values = np.tile(steps, series_count), np.tile(values, (series_count, 1))
    stop_steps = dataset.end_steps[series]
    if not options.time:  # The rows are consecutive steps after the end of their series.
        steps = steps + stop_steps
    is_future = (series >= 0) & (steps >= stop_steps)
    values = values[is_future]
    merged_columns = {
        column.name: _merge_categories(column, new_column, codes)
        for column, new_column, codes in zip(future_columns, records.columns, values.T, strict=True)
    }
    return replace(
        dataset,
        columns=tuple(merged_columns.get(column.name, column) for column in dataset.columns),
        timeline=timeline,
        future_covariates=FutureCovariates(series[is_future], steps[is_future], values),
        repairs=(*dataset.repairs, *(f"{table.name}: {warning}" for warning in diagnostics.warnings)),
    )


def _list_columns(options: DatasetOptions) -> list[Column]:
    names_by_role: dict[Role, Sequence[str]] = {
        "target": options.target or [],
        "past": options.past,
        "future": options.future,
        "static": options.inputs or options.static,
    }
    return [Column(name, role) for role, names in names_by_role.items() for name in names]


def _build_tabular_dataset(
    table: RawTable, options: DatasetOptions, columns: Sequence[Column], diagnostics: Diagnostics, has_schema: bool
) -> Dataset:
    parsed_columns, values = parse_values(table, options, columns, diagnostics, has_schema)
    diagnostics.raise_if_errors()
    bounds = np.array([0, len(values)])
    return Dataset(values, parsed_columns, ("",), bounds, bounds[:1], None, repairs=tuple(diagnostics.warnings))


def _assign_row_groups(dataset: Dataset, table: RawTable, group_columns: Sequence[str]) -> Dataset:
    if group_columns:
        return replace(dataset, groups=factorize_rows([table[name] for name in group_columns])[0])
    groups = _group_identical_rows(dataset.values)
    if groups is None:
        return dataset
    duplicates = format_count(len(groups) - groups.max() - 1, "row")
    warning = f"Found {duplicates} repeating another in all columns used. Identical rows stay in the same split."
    return replace(dataset, groups=groups, repairs=(*dataset.repairs, warning))


def _group_identical_rows(values: np.ndarray) -> np.ndarray | None:
    """Return each row's index among the distinct rows, or None if all rows are distinct."""
    groups = np.zeros(len(values), dtype=np.int32)
    for column in values.T:
        # Adding 0.0 turns -0.0 into 0.0.
        encoded = arrow.from_numpy(column + 0.0, is_null=np.isnan(column)).dictionary_encode("encode")
        groups = factorize_pairs(groups, arrow.to_numpy(encoded.indices), len(encoded.dictionary))[0]
        if groups.max() + 1 == len(values):
            return None
    return groups


def _adapt_options_to_new_data(options: DatasetOptions, table: RawTable, timeline: Timeline | None) -> DatasetOptions:
    """Resolve ambiguities as in training, and accept the `time` and `series` columns of a forecast table."""
    options = options.replace(start=None, end=None, decimal=infer_decimal_separator(table, trained=options.decimal))
    if timeline and not timeline.has_dates:
        options = options.replace(time_format=STEPS_FORMAT)
    return options.replace(
        time=_substitute_columns(table, options.time, table.time_index or table.find_column(TIME_COLUMN)),
        series=_substitute_columns(table, options.series, table.find_column(SERIES_COLUMN)),
    )


def _substitute_columns(table: RawTable, names: list[str] | None, substitute: str | None) -> list[str] | None:
    """Return `[substitute]` if `table` lacks one of `names` but has that column, else `names`."""
    if names and not all(map(table.find_column, names)) and substitute in table.get_remaining_columns(names):
        return [substitute]
    return names


def _find_series_indices(ids: list[str], dataset: Dataset, diagnostics: Diagnostics) -> np.ndarray:
    """Return the index of each id in `dataset.series`, or -1."""
    index_by_id = {series_id: index for index, series_id in enumerate(dataset.series)}
    if unknown_ids := [series_id for series_id in ids if series_id not in index_by_id]:
        diagnostics.add_warning(
            f"Ignored the future inputs of series that are not in the data: {format_list(unknown_ids)}."
        )
    return np.array([index_by_id.get(series_id, -1) for series_id in ids])


def _merge_categories(column: Column, new_column: Column, codes: np.ndarray) -> Column:
    """Return `column` with the categories of `new_column` appended, and convert `codes` to index them, in place."""
    if column.categories is None or not new_column.categories:
        return column
    code_by_label = {label: code for code, label in enumerate(dict.fromkeys(column.categories + new_column.categories))}
    merged_codes = np.array([code_by_label[label] for label in new_column.categories])
    is_observed = ~np.isnan(codes)
    codes[is_observed] = merged_codes[codes[is_observed].astype(int)]
    return replace(column, categories=tuple(code_by_label))
