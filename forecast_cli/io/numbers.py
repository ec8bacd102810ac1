"""Parses a column of numbers. Its decimal separator, unit and multipliers are inferred from all of its cells."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
import pyarrow as pa

from forecast_cli.io import arrow
from forecast_cli.io.factorization import factorize_cells
from forecast_cli.io.multipliers import apply_exponent, resolve_exponents
from forecast_cli.io.number_formats import ParsedCell, parse_number_cell
from forecast_cli.io.raw_table import RawTable

_INTEGER_PATTERN = r"^[-+]?\d+$"
_FLOAT_PATTERN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAX_SAMPLE_COLUMNS = 300
_SAMPLE_CELL_COUNT = 3000
_NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass
class ParsedNumbers:
    """The values of a column, and the indices of the rows that need a warning or an error."""

    values: np.ndarray
    """(row_count,) float64, with NaN for missing and invalid cells."""
    invalid_rows: np.ndarray = field(default_factory=_NO_ROWS.copy)
    """Rows that are neither a number nor a word for a missing value."""
    distinct_invalid_count: int = 0
    ambiguous_separator_rows: np.ndarray = field(default_factory=_NO_ROWS.copy)
    """Rows such as 1,234 in a column whose cells do not determine the decimal separator."""
    unit: str = ""
    """The unit or currency that was removed from the cells."""
    scaled_rows: np.ndarray = field(default_factory=_NO_ROWS.copy)
    """Rows such as 1.2k, whose multiplier was applied."""
    ambiguous_suffix_rows: np.ndarray = field(default_factory=_NO_ROWS.copy)
    """Rows such as 1.2m, whose suffix may be a multiplier or a unit."""

    @property
    def is_numeric(self) -> bool:
        """Whether the column is numbers. A few invalid cells do not make it text, nor one label such as 0 numeric."""
        invalid_count = len(self.invalid_rows)
        if not invalid_count:
            return True
        numbers = self.values[~np.isnan(self.values)]
        are_invalid_cells_rare = invalid_count <= min(2 * self.distinct_invalid_count, len(numbers) / 10)
        return are_invalid_cells_rare or len(np.unique(numbers[:100_000])) > self.distinct_invalid_count


def parse_numbers(cells: arrow.Cells, decimal: str | None = ".", missing_words: Collection[str] = ()) -> ParsedNumbers:
    """Parse a column of any type.

    `decimal` is the separator to assume if the cells do not determine it. `missing_words` are lowercase additions to
    the default words for a missing value.
    """
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.string())
    if decimal == "." or not arrow.is_text(cells):
        try:
            cells[:100].cast(pa.float64(), safe=False)  # A failing cast is slow, so try the first cells alone.
            return ParsedNumbers(_cast_to_floats(cells))
        except pa.ArrowInvalid:
            pass
    return _parse_formatted_numbers(cells, decimal, missing_words)


def infer_decimal_separator(table: RawTable, configured: str | None = None, trained: str | None = None) -> str | None:
    """Return the separator for columns whose cells do not determine one, or None if it is ambiguous.

    In order of priority: `configured`, the one that a sample of `table` determines, `trained` (that of the training
    data), and the convention for the file's delimiter.
    """
    if configured:
        return configured
    sample = _sample_cells_with_separator(table)
    separators = _detect_decimal_separators(*_stack_values([parse_number_cell(text) for text in sample]))
    if len(separators) == 1:
        return separators.pop()
    if trained:
        return trained
    # Semicolons, or commas that need no quotes, are compatible with either separator.
    is_ambiguous = table.delimiter == ";" or (table.delimiter != "," and any("," in text for text in sample))
    return None if is_ambiguous else "."


def _parse_formatted_numbers(cells: arrow.Cells, decimal: str | None, missing_words: Collection[str]) -> ParsedNumbers:
    # Arrow casts the plain cells. Only the distinct texts of the other rows are parsed in Python.
    is_plain = arrow.match_regex(cells, _FLOAT_PATTERN if decimal == "." else _INTEGER_PATTERN)
    values = np.full(len(cells), np.nan)
    values[is_plain] = _cast_to_floats(cells.filter(arrow.from_numpy(is_plain)))
    rows = np.flatnonzero(~is_plain)
    codes, distinct_texts = factorize_cells(cells.take(arrow.from_numpy(rows)))
    row_counts = np.bincount(codes, minlength=len(distinct_texts))
    parsed_cells = [parse_number_cell(text, missing_words) for text in distinct_texts.to_pylist()]
    is_scaled, has_ambiguous_suffix = _apply_multipliers(parsed_cells, row_counts, bool(values[is_plain].any()))
    point_values, comma_values = _stack_values(parsed_cells)

    # A unit is dropped only if most numbers have it: a single "5kg" is invalid, not 5.
    units = np.array([cell.unit for cell in parsed_cells], dtype=object)
    unit = max(Counter(filter(None, units)).items(), key=itemgetter(1), default=("", 0))[0]
    number_count = is_plain.sum() + row_counts[~np.isnan(np.fmax(point_values, comma_values))].sum()
    if 2 * row_counts[units == unit].sum() <= number_count:
        unit = ""
    is_invalid = np.array([cell.is_invalid for cell in parsed_cells], dtype=bool) | ((units != "") & (units != unit))
    point_values[is_invalid] = comma_values[is_invalid] = np.nan

    separators = _detect_decimal_separators(point_values, comma_values)
    if not separators and (np.floor(values) < values).any():
        separators = {"."}
    if len(separators) == 1:
        decimal = separators.pop()
        has_ambiguous_separator = np.zeros(len(parsed_cells), dtype=bool)
    else:
        has_ambiguous_separator = np.abs(point_values - np.where(np.isinf(comma_values), np.nan, comma_values)) > 0
    preferred_values, other_values = (comma_values, point_values) if decimal == "," else (point_values, comma_values)
    values[rows] = np.where(np.isnan(preferred_values), other_values, preferred_values)[codes]
    return ParsedNumbers(
        values,
        invalid_rows=rows[is_invalid[codes]],
        distinct_invalid_count=int(is_invalid.sum()),
        ambiguous_separator_rows=rows[has_ambiguous_separator[codes]],
        unit=unit,
        scaled_rows=rows[(is_scaled & ~is_invalid)[codes]],
        ambiguous_suffix_rows=rows[(has_ambiguous_suffix & ~is_invalid)[codes]],
    )


def _apply_multipliers(
    cells: list[ParsedCell], row_counts: np.ndarray, has_plain_numbers: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Scale `cells` in place. Return whether each was scaled, and whether each has an ambiguous suffix."""
    is_scaled, is_ambiguous = np.zeros((2, len(cells)), dtype=bool)
    suffixed_indices = [index for index, cell in enumerate(cells) if cell.multiplier]
    if not suffixed_indices:
        return is_scaled, is_ambiguous
    suffixed_cells = [cells[index] for index in suffixed_indices]
    has_bare_numbers = has_plain_numbers or any(
        not cell.multiplier and abs(np.fmax(cell.point_value, cell.comma_value)) > 0 for cell in cells
    )
    exponents = resolve_exponents(
        {cell.multiplier for cell in suffixed_cells},
        has_currency=any(cell.unit for cell in suffixed_cells),
        has_bare_numbers=has_bare_numbers,
        is_spaced=all(cell.is_spaced for cell in suffixed_cells),
    )
    currencies = {"", *(cell.unit for cell in suffixed_cells)}
    other_unit_indices = [index for index, cell in enumerate(cells) if cell.unit not in currencies]
    # Beside 2h or 1A, the suffix of 5m or 1B is not a multiplier.
    if row_counts[other_unit_indices].sum() > row_counts[suffixed_indices].sum() / 10:
        exponents = {}
    for index, cell in zip(suffixed_indices, suffixed_cells, strict=True):
        if cell.multiplier not in exponents:
            cells[index] = cell._replace(unit=cell.unit + cell.multiplier)
        elif (exponent := exponents[cell.multiplier]) is None:
            is_ambiguous[index] = True
        else:
            is_scaled[index] = True
            point_value = apply_exponent(cell.point_value, exponent)
            comma_value = apply_exponent(cell.comma_value, exponent)
            cells[index] = ParsedCell(point_value, comma_value, cell.unit, cell.is_invalid)
    return is_scaled, is_ambiguous


def _sample_cells_with_separator(table: RawTable) -> set[str]:
    columns = [cells for cells in table.columns.values() if arrow.is_text(cells)][:_MAX_SAMPLE_COLUMNS]
    if not columns or not len(table):
        return set()
    rows = np.unique(np.linspace(0, len(table) - 1, _SAMPLE_CELL_COUNT // len(columns)).astype(np.int64))
    indices = arrow.from_numpy(rows)
    sample = arrow.concatenate_cells([cells.take(indices) for cells in columns])
    return set(sample.filter(arrow.from_numpy(arrow.match_regex(sample, r"\d[.,]\d"))).to_pylist())


def _stack_values(cells: Sequence[ParsedCell]) -> np.ndarray:
    """Return the point values and the comma values, with shape (2, cell_count)."""
    return np.array([(cell.point_value, cell.comma_value) for cell in cells], dtype=float).reshape(-1, 2).T


def _detect_decimal_separators(point_values: np.ndarray, comma_values: np.ndarray) -> set[str]:
    """Return each separator with which some cell is valid that is invalid with the other."""
    separators = set()
    if (~np.isnan(point_values) & np.isnan(comma_values)).any():
        separators.add(".")
    if (np.isnan(point_values) & ~np.isnan(comma_values)).any():
        separators.add(",")
    return separators


def _cast_to_floats(cells: arrow.Cells) -> np.ndarray:
    return arrow.to_numpy(cells.cast(pa.float64(), safe=False), null_value=np.nan)
