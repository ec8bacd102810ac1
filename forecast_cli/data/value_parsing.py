"""Parses the target and input columns of a table into floats, and reports invalid or ambiguous cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from forecast_cli.data.dataset import Column, Role
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.options import DatasetOptions
from forecast_cli.errors import format_list
from forecast_cli.io import arrow
from forecast_cli.io.factorization import factorize_labels
from forecast_cli.io.formatting import format_count
from forecast_cli.io.numbers import ParsedNumbers, parse_numbers
from forecast_cli.io.raw_table import RawTable, normalize_name

MAX_INVALID_SHARE = 0.05
"""Up to this share of invalid cells are typos, and can count as missing. More mean that the column is misread."""


def parse_values(
    table: RawTable, options: DatasetOptions, columns: Sequence[Column], diagnostics: Diagnostics, has_schema: bool
) -> tuple[tuple[Column, ...], np.ndarray]:
    """Return `columns` with their categories, and their values as (row_count, column_count) float64.

    A text input becomes category codes, and a missing value becomes NaN. With `has_schema`, `columns` come from a
    trained run, and one without categories stays numeric. Errors are added to `diagnostics`, not raised.
    """
    values = np.empty((len(columns), len(table)))
    parsed_columns = []
    infinite_counts: list[str] = []
    sentinel_counts: list[str] = []
    for column, output in zip(columns, values, strict=True):
        sentinels = _get_sentinel_texts(options, column.name)
        numbers = None
        if column.categories is None:
            numbers = parse_numbers(table[column.name], options.decimal, {text.lower() for text in sentinels})
        if numbers is not None and (has_schema or column.role == "target" or numbers.is_numeric):
            output[:] = numbers.values
            _report_number_cells(table, column.name, numbers, options.decimal, diagnostics)
            is_sentinel = np.isin(output, parse_numbers(arrow.from_strings(sentinels)).values)
            for counts, is_missing in ((infinite_counts, np.isinf(output)), (sentinel_counts, is_sentinel)):
                if is_missing.any():
                    output[is_missing] = np.nan
                    counts.append(f'{is_missing.sum():,} in "{column.name}"')
        else:
            column = replace(column, categories=_encode_categories(table[column.name], sentinels, output))
        has_invalid_cells = numbers is not None and len(numbers.invalid_rows) > 0
        if not has_schema and not has_invalid_cells and np.isnan(output).all():
            diagnostics.add_error(f'column "{column.name}" has no values.', _get_config_key(options, column.role))
        parsed_columns.append(column)
    if infinite_counts:
        diagnostics.add_warning(f"Treated infinite values as missing: {format_list(infinite_counts)}.")
    if sentinel_counts:
        diagnostics.add_warning(
            f"Treated values listed in dataset.missing_values as missing: {format_list(sentinel_counts)}."
        )
    return tuple(parsed_columns), np.ascontiguousarray(values.T)


def _get_config_key(options: DatasetOptions, role: Role) -> str:
    return "dataset.inputs" if options.layout == "table" and role != "target" else f"dataset.{role}"


def _get_sentinel_texts(options: DatasetOptions, column_name: str) -> list[str]:
    sentinels = options.missing_values
    if isinstance(sentinels, dict):
        sentinels = [
            sentinel
            for name, column_sentinels in sentinels.items()
            if normalize_name(name) == normalize_name(column_name)
            for sentinel in column_sentinels
        ]
    return [str(sentinel).strip() for sentinel in sentinels]


def _encode_categories(cells: arrow.Cells, sentinels: list[str], output: np.ndarray) -> tuple[str, ...]:
    """Write each row's category code into `output`, and return the categories."""
    codes, labels = factorize_labels(cells)
    is_category = np.array([label != "" and label not in sentinels for label in labels])
    output[:] = np.where(is_category, is_category.cumsum() - 1, np.nan)[codes]
    return tuple(labels[index] for index in np.flatnonzero(is_category).tolist())


def _report_number_cells(
    table: RawTable, name: str, numbers: ParsedNumbers, decimal: str | None, diagnostics: Diagnostics
) -> None:
    if invalid_count := len(numbers.invalid_rows):
        subject = f'{format_count(invalid_count, "cell")} of "{name}"'
        examples = table.format_cells([name], numbers.invalid_rows)
        if invalid_count <= MAX_INVALID_SHARE * (invalid_count + (~np.isnan(numbers.values)).sum()):
            diagnostics.add_warning(f"Treated non-numeric text in {subject} as missing: {examples}.")
        else:
            diagnostics.add_error(
                f"expected a number in {subject}: {examples}. "
                "Correct them, or list such words under dataset.missing_values."
            )
    if len(numbers.ambiguous_separator_rows):
        example = table.format_cells([name], numbers.ambiguous_separator_rows[:1])
        if decimal is None:
            diagnostics.add_error(
                f'in "{name}", {example} could have a decimal or a thousands separator. '
                'Set dataset.decimal to "." or ",".',
                "dataset.decimal",
            )
        else:
            value = numbers.values[numbers.ambiguous_separator_rows[0]]
            diagnostics.add_warning(
                f'In "{name}", read {example} as {value:.10g}; dataset.decimal sets the decimal separator.'
            )
    if len(numbers.ambiguous_suffix_rows):
        example = table.format_cells([name], numbers.ambiguous_suffix_rows[:1])
        diagnostics.add_error(
            f'in "{name}", the suffix of {example} could be a multiplier or a unit. '
            "Write thousands, millions and billions as k, M and B, or remove the unit."
        )
    if scaled_count := len(numbers.scaled_rows):
        example = table.format_cells([name], numbers.scaled_rows[:1])
        value = numbers.values[numbers.scaled_rows[0]]
        diagnostics.add_warning(
            f'Applied the multiplier in {format_count(scaled_count, "cell")} of "{name}": {example} is {value:,.12g}.'
        )
    if numbers.unit:
        diagnostics.add_warning(f'Dropped the unit "{numbers.unit}" from the numbers of "{name}".')
