"""Reads Parquet files and DataFrames, which have typed columns and may have an index, into a `RawTable`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from forecast_cli.errors import InputError
from forecast_cli.io import arrow, limits
from forecast_cli.io.raw_table import RawTable, deduplicate_column_names
from forecast_cli.io.time_columns import SAMPLE_ROW_COUNT, has_compact_dates, has_date_texts

if TYPE_CHECKING:
    import pandas as pd

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_RENAMED_PERIOD_ALIASES = {"A": "Y", "H": "h", "T": "min", "S": "s"}
"""The current form of each alias that pandas before 2.2 wrote into Parquet files."""


def read_parquet(file_name: str, data: bytes) -> RawTable:
    """Read a Parquet file, including the index that its pandas metadata describes."""
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    limits.validate_file_size(file_name, 8 * file.metadata.num_rows * file.metadata.num_columns)
    arrow_table = file.read()
    columns = [
        (field.name, _convert_field(field, arrow_table.column(index))) for index, field in enumerate(arrow_table.schema)
    ]
    index_names = []
    try:
        for level in (arrow_table.schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(level, str):
                index_names.append(level)
            elif level["name"] is not None and str(level["name"]) not in arrow_table.column_names:
                # A RangeIndex is stored only in the metadata, which is stale if another tool has filtered the rows.
                index_values = range(level["start"], level["stop"], level["step"])
                if len(index_values) == len(arrow_table):
                    columns.insert(0, (str(level["name"]), arrow.from_numpy(np.asarray(index_values))))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        raise InputError(f"{file_name} has corrupt pandas metadata. Save the file again.") from None
    table = RawTable(file_name, deduplicate_column_names(columns))
    unnamed_indexes = [name for name in table.columns if _UNNAMED_INDEX.fullmatch(name)]
    time_index = _find_time_index(table, [*index_names, *unnamed_indexes])
    return replace(
        table, time_index=time_index, unnamed_indexes=tuple(name for name in unnamed_indexes if name != time_index)
    )


def read_frame(frame: pd.DataFrame) -> RawTable:
    """Read a DataFrame or Series. An index level becomes a column if it has a name or holds dates."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise InputError(f"Expected a path or a DataFrame; got {type(frame).__name__}.")
    frame = pd.DataFrame(frame)
    columns = [(str(name), _convert_series(values)) for name, values in frame.items()]
    time_index = None
    for level in reversed(range(frame.index.nlevels)):
        level_values = frame.index.get_level_values(level)
        name = "time" if level_values.name is None else str(level_values.name)
        if name in frame.columns:
            continue
        cells = _convert_series(level_values.to_series())
        if _find_time_index(RawTable("", {name: cells}), [name]):
            time_index = name
        elif level_values.name is None:
            continue
        columns.insert(0, (name, cells))
    return RawTable("the DataFrame", deduplicate_column_names(columns), time_index=time_index)


def _find_time_index(table: RawTable, index_names: Sequence[str]) -> str | None:
    """Return the first of `index_names` that holds dates."""
    for name in filter(None, map(table.find_column, index_names)):
        sample = table.select_columns([name]).sample_rows(SAMPLE_ROW_COUNT)
        if len(sample) and (has_date_texts(sample, name) or has_compact_dates(sample, name)):
            return name
    return None


def _convert_series(values: pd.Series) -> arrow.Cells:
    import pandas as pd

    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        return _convert_series(values.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    elif values.dtype == object or isinstance(values.dtype, pd.IntervalDtype) or values.dtype.kind in "cS":
        if pd.api.types.infer_dtype(values) != "string":
            values = values.astype(object).map(_format_value, na_action="ignore")
        values = values.astype("str")
    return _convert_cells(pa.array(values, from_pandas=True))


def _convert_field(field: pa.Field, cells: arrow.Cells) -> arrow.Cells:
    # A pandas period column stores ordinals. It has an extension type only after pandas has registered that type.
    metadata = field.metadata or {}
    if isinstance(field.type, pa.BaseExtensionType) and field.type.extension_name == "pandas.period":
        return _convert_periods(field.name, cells.cast(pa.int64()), field.type.freq)
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return _convert_periods(field.name, cells, json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return _convert_cells(cells)


def _convert_periods(column_name: str, ordinals: arrow.Cells, frequency: str) -> arrow.Cells:
    import pandas as pd

    frequency = re.sub(r"^(\d*)([AHTS])\b", lambda match: match[1] + _RENAMED_PERIOD_ALIASES[match[2]], frequency)
    try:
        periods = pd.PeriodIndex.from_ordinals(arrow.to_numpy(ordinals, null_value=pd.NaT.value), freq=frequency)
    except ValueError:
        raise InputError(
            f'column "{column_name}" has periods of frequency "{frequency}", which pandas cannot read. '
            "Save it as timestamps."
        ) from None
    return _convert_series(periods.to_series())


def _convert_cells(cells: arrow.Cells) -> arrow.Cells:
    """Keep numbers and timestamps, replace nested values with nulls, and cast everything else to text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    data_type = cells.type
    if pa.types.is_integer(data_type) or pa.types.is_timestamp(data_type):
        return cells
    if pa.types.is_floating(data_type):
        return cells.cast(pa.float64())
    is_extension = isinstance(data_type, pa.BaseExtensionType)
    if pa.types.is_nested(data_type.storage_type if is_extension else data_type):
        return arrow.make_blank_cells(len(cells))
    if is_extension or "binary" in str(data_type):
        return arrow.from_strings("" if value is None else _format_value(value) for value in cells.to_pylist())
    return cells.cast(pa.string())


def _format_value(value: Any) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
