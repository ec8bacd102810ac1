"""Validates the column names in the options against the file, and infers the roles that the options omit."""

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.reshape import VALUE_COLUMN, find_metadata_columns, select_id_columns
from forecast_cli.errors import format_list, format_suggestion
from forecast_cli.io.factorization import get_distinct_texts
from forecast_cli.io.numbers import parse_numbers
from forecast_cli.io.raw_table import RawTable, normalize_name
from forecast_cli.io.time_columns import find_time_columns, has_date_texts

_SAMPLE_ROW_COUNT = 2_000
_MAX_CATEGORY_COUNT = 200
_MAX_ERRORS_PER_KEY = 20
_UNNAMED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_Options = TypeVar("_Options", bound=DatasetOptions)


def resolve_roles(
    options: _Options, tables: list[RawTable], group_columns: Sequence[str], diagnostics: Diagnostics
) -> _Options:
    """Return `options` with an explicit list of columns for each role. Defaults are inferred from the first table."""
    columns_by_key = options.get_columns_by_key() | {"split.group": list(group_columns)}
    if options.layout in ("long", "table"):
        if isinstance(options.aggregate, dict):
            columns_by_key["dataset.aggregate"] = list(options.aggregate)
        if isinstance(options.missing_values, dict):
            columns_by_key["dataset.missing_values"] = list(options.missing_values)
    validate_columns_exist(tables, columns_by_key, diagnostics)
    table = tables[0]

    if options.layout == "rows":
        if options.series is None:
            candidates = {*table.get_remaining_columns(options.static), *table.unnamed_indexes}
            metadata_names = [name for name in find_metadata_columns(table) if name in candidates]
            options = options.replace(series=select_id_columns(table, metadata_names))
        return options.replace(target=options.target or [VALUE_COLUMN])
    if options.layout != "table" and options.time is None:
        options = options.replace(time=_infer_time_columns(options, table, diagnostics))
    if options.layout == "columns":
        return options.replace(past=[] if options.past == "all" else options.past)

    targets = options.target or [
        infer_target_column(table, options.get_assigned_columns(), diagnostics, "dataset.target")
    ]
    options = options.replace(target=targets)
    if options.layout == "table":
        options = options.replace(inputs=options.inputs or _select_input_columns(options, table, diagnostics))
        if not options.inputs:
            message = table.append_detection_hint("there is no column to use as an input.")
            raise diagnostics.make_error(message, "dataset.inputs")
    else:
        past_names = _select_input_columns(options, table, diagnostics) if options.past == "all" else options.past
        normalized_targets = set(map(normalize_name, targets))
        options = options.replace(past=[name for name in past_names if normalize_name(name) not in normalized_targets])
    _report_role_conflicts(options, table, diagnostics)
    validate_columns_exist(tables[1:], options.get_columns_by_key(), diagnostics)
    return options


def validate_columns_exist(
    tables: Sequence[RawTable],
    columns_by_key: dict[str, list[str]],
    diagnostics: Diagnostics,
    is_config_error: bool = True,
) -> None:
    """Add an error for each column that a table lacks, and raise all errors in `diagnostics`.

    `is_config_error` attributes an error to its config key. It is false for new data, where the file is at fault.
    """
    for table in tables:
        in_table = "" if table.name == diagnostics.source_name else f" in {table.name}"
        absent_columns = [
            (key, name)
            for key, names in columns_by_key.items()
            for name in [name for name in names if not table.find_column(name)][:_MAX_ERRORS_PER_KEY]
        ]
        for number, (key, name) in enumerate(absent_columns, start=1):
            message = f'there is no column "{name}"{in_table} ({key}). {format_suggestion(name, table.columns)}'
            if number == len(absent_columns):
                message = table.append_detection_hint(message)
            diagnostics.add_error(message, key if is_config_error else None)
    diagnostics.raise_if_errors()


def infer_target_column(table: RawTable, assigned_names: list[str], diagnostics: Diagnostics, option_name: str) -> str:
    """Return the only numeric column without a role, or raise an error that tells the user to set `option_name`."""
    sample = table.sample_rows(_SAMPLE_ROW_COUNT)
    numeric_names = [name for name in table.get_remaining_columns(assigned_names) if _has_numbers(sample, name)]
    candidates = [name for name in numeric_names if not is_row_number(table, name)] or numeric_names
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        message = f"select the column to forecast with {option_name}: one of {format_list(candidates, 30)}."
    else:
        quoted_names = format_list(f'"{name}"' for name in table.columns)
        message = table.append_detection_hint(f"there is no numeric column to forecast among {quoted_names}.")
    raise diagnostics.make_error(message, "dataset")


def is_row_number(table: RawTable, name: str) -> bool:
    """Return whether the column counts the rows from 0 or from 1."""
    if parse_numbers(table[name][:3]).values.tolist() not in ([0, 1, 2], [1, 2, 3]):
        return False
    values = parse_numbers(table[name]).values
    return bool((values == values[0] + np.arange(len(values))).all())


def get_exclusion_reason(table: RawTable, name: str) -> str | None:
    """Return why the column is not an input by default, or None if it is one."""
    if name == table.time_index:
        return "it is the time index"
    if name == "column_1" and is_row_number(table, name):
        return "it numbers the rows"
    sample = table.select_columns([name]).sample_rows(_SAMPLE_ROW_COUNT)
    numbers = parse_numbers(sample[name])
    if numbers.is_numeric:
        # pandas and R save their row index without a name. If the rows were once sorted, it leaks their rank.
        is_unnamed = _UNNAMED_INDEX.fullmatch(name) or (name == "column_1" and "column_2" not in table.columns)
        if is_unnamed and (np.floor(numbers.values) == numbers.values).all():
            return "it is an unnamed row index"
        is_empty = np.isnan(numbers.values).all() and np.isnan(parse_numbers(table[name]).values).all()
        return "it is empty" if is_empty else None
    if has_date_texts(sample.sample_rows(50), name):
        return "it is another time column"
    max_label_count = min(_MAX_CATEGORY_COUNT, max(len(sample) / 2, 12))
    return "it is free text" if len(get_distinct_texts(sample[name])) > max_label_count else None


def _has_numbers(sample: RawTable, name: str) -> bool:
    numbers = parse_numbers(sample[name])
    return numbers.is_numeric and not np.isnan(numbers.values).all()


def _select_input_columns(options: DatasetOptions, table: RawTable, diagnostics: Diagnostics) -> list[str]:
    names = table.get_remaining_columns(options.get_assigned_columns())
    reasons = {name: get_exclusion_reason(table, name) for name in names}
    if exclusions := [f'"{name}" ({reason})' for name, reason in reasons.items() if reason]:
        diagnostics.add_warning(f"Not used as inputs: {format_list(exclusions)}.")
    return [name for name, reason in reasons.items() if not reason]


def _infer_time_columns(options: DatasetOptions, table: RawTable, diagnostics: Diagnostics) -> list[str]:
    if time_names := find_time_columns(table, [*(options.target or []), *(options.series or [])]):
        return time_names
    implicit_target_count = 1 if options.target is None else 0
    if len(table.get_remaining_columns(options.get_assigned_columns())) > implicit_target_count:
        message = (
            f"found no time among the columns {format_list(table.columns, 10)}. Name it in dataset.time; or "
            "write `time: []` if the rows are consecutive steps, or `layout: table` if they have no order."
        )
        raise diagnostics.make_error(table.append_detection_hint(message), "dataset")
    diagnostics.add_warning("The file has no time column, so its rows count as consecutive steps.")
    return []


def _report_role_conflicts(options: DatasetOptions, table: RawTable, diagnostics: Diagnostics) -> None:
    """Names such as `y` and `Y` can denote one column, which must not make a target a future covariate too."""
    keys_by_column: dict[str | None, str] = {}
    for key, names in options.get_columns_by_key().items():
        if key in ("dataset.time", "dataset.series"):
            continue
        for name in names:
            column_name = table.find_column(name)
            if column_name in keys_by_column:
                diagnostics.add_error(
                    f'"{name}" is already listed under {keys_by_column[column_name]}. A column has one role.', key
                )
            keys_by_column[column_name] = key
