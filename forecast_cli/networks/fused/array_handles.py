"""Handles that stand for sequences in a TensorFlow graph, which would copy the sequences' values on every call.

A handle is three int64 values: the id of a registered table, the sequence's first row, and the stride of its rows.
"""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from forecast_cli.networks.fused.sequences import SequenceBatch

_table_ids = itertools.count()
_tables_by_id: dict[int, np.ndarray] = {}


def get_handle_signature(*batch_shape: int | None) -> tf.TensorSpec:
    return tf.TensorSpec((*batch_shape, 3), tf.int64)


@contextmanager
def register_array(table: np.ndarray, start_rows: np.ndarray, row_stride: int) -> Iterator[np.ndarray]:
    """Yield (len(start_rows), 3) handles into the (rows, features) `table`. They are valid only inside the block."""
    table_id = next(_table_ids)
    _tables_by_id[table_id] = np.ascontiguousarray(table, np.float32)
    try:
        yield np.stack(np.broadcast_arrays(table_id, start_rows, row_stride), axis=1, dtype=np.int64)
    finally:
        del _tables_by_id[table_id]


def resolve_handles(handles: np.ndarray, step_count: int) -> SequenceBatch:
    """Return the sequences that `handles` refer to. All must come from one call of `register_array`."""
    table_id, _, row_stride = handles[0].tolist()
    return SequenceBatch(_tables_by_id[table_id], handles[:, 1].copy(), step_count, row_stride)


def gather_from_handles(handles: tf.Tensor, step_count: int, feature_count: int) -> tf.Tensor:
    """Return the sequences as a tensor of shape (batch, step_count, feature_count), with `handles` attached.

    A fused layer reads the handles instead of the tensor, so a graph gathers only if another operation reads it.
    """
    tensor = tf.numpy_function(
        lambda values: resolve_handles(values, step_count).to_array(), [handles], tf.float32, stateful=False
    )
    tensor.set_shape((handles.shape[0], step_count, feature_count))
    tensor._forecast_handles = handles
    return tensor


def get_handles(tensor: Any) -> tf.Tensor | None:
    """Return the handles of a tensor from `gather_from_handles`, or None for any other tensor."""
    return getattr(tensor, "_forecast_handles", None)
