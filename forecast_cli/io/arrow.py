"""Conversions between Arrow and NumPy, and operations on Arrow columns, none of which imports pandas.

`pa.array`, `pa.scalar`, `Array.to_numpy`, `np.asarray` and any compute function that is passed a Python or NumPy value
all import pandas, which doubles the time to load a small file. `Array.from_buffers`, `StringBuilder` and
`np.from_dlpack` do not.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.lib import StringBuilder

Cells: TypeAlias = pa.Array | pa.ChunkedArray
"""One column of a table."""


def from_numpy(values: np.ndarray, is_null: np.ndarray | None = None) -> pa.Array:
    """Convert a one-dimensional array. Contiguous numbers are not copied."""
    # `Array.from_dlpack` does not import pandas either, but it rejects empty and boolean arrays, and has no nulls.
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8), is_null).cast(pa.bool_())
    validity_bitmap = None if is_null is None else from_numpy(~is_null).buffers()[1]
    buffers = [validity_bitmap, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(texts: Iterable[str], empty_is_null: bool = True) -> pa.Array:
    """Convert Python strings to a text column."""
    builder = StringBuilder()
    builder.append_values((text or None for text in texts) if empty_is_null else texts)
    return builder.finish()


def to_numpy(cells: Cells, null_value: float = 0) -> np.ndarray:
    """Convert numbers or booleans, with `null_value` for each null. The result is a read-only view if possible."""
    if cells.type == pa.bool_():
        return to_numpy(cells.cast(pa.uint8()), null_value).view(bool)
    if cells.null_count:
        cells = cells.fill_null(from_numpy(np.array([null_value])).cast(cells.type)[0])
    return np.from_dlpack(to_array(cells))


def to_array(cells: Cells) -> pa.Array:
    """Convert a column to one contiguous array."""
    if isinstance(cells, pa.Array):
        return cells
    # `combine_chunks` imports pandas if there is no chunk, and copies a single chunk.
    if cells.num_chunks <= 1:
        return cells.chunk(0) if cells.num_chunks else pa.nulls(0, cells.type)
    if pa.types.is_dictionary(cells.type):  # The chunks of one encoding share its dictionary, so it needs no merging.
        indices = pa.concat_arrays([chunk.indices for chunk in cells.chunks])
        return pa.DictionaryArray.from_arrays(indices, cells.chunks[-1].dictionary, safe=False)
    return cells.combine_chunks()


def make_blank_cells(row_count: int) -> pa.Array:
    """Return a text column of nulls."""
    return pa.nulls(row_count, pa.string())


def is_text(cells: Cells) -> bool:
    """Return whether the column's type is string."""
    return pa.types.is_string(cells.type)


def is_blank(cells: Cells) -> np.ndarray:
    """Return whether each cell is null or only whitespace."""
    return to_numpy(pc.utf8_is_space(cells), null_value=1) if is_text(cells) else to_numpy(cells.is_null())


def match_regex(cells: Cells, pattern: str) -> np.ndarray:
    """Return whether each cell contains a match of the RE2 `pattern`. A null does not match."""
    return to_numpy(pc.match_substring_regex(cells, pattern))


def take_encoded(cells: Cells, rows: np.ndarray) -> pa.Array:
    """Select `rows` as a dictionary array, which stores a repeated cell only once."""
    return to_array(cells.dictionary_encode("encode")).take(from_numpy(rows))


def concatenate_cells(columns: Sequence[Cells]) -> pa.ChunkedArray:
    """Concatenate columns. Different numeric types are cast to float64, and any other mixture to text."""
    data_types = {cells.type for cells in columns}
    if len(data_types) > 1:
        are_numeric = all(pa.types.is_integer(data_type) or pa.types.is_floating(data_type) for data_type in data_types)
        columns = [cells.cast(pa.float64() if are_numeric else pa.string(), safe=False) for cells in columns]
    elif len(columns) > 1 and pa.types.is_dictionary(columns[0].type):
        columns = [cells.cast(cells.type.value_type) for cells in columns]
    chunks = [chunk for cells in columns for chunk in (cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells])]
    return pa.chunked_array(chunks, columns[0].type)
