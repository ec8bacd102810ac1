"""A batch of sequences as row indices into one table, so that overlapping windows need not be copied."""

from typing import NamedTuple

import numpy as np


class SequenceBatch(NamedTuple):
    """Step `t` of sequence `i` is `table[start_rows[i] + t * row_stride]`."""

    table: np.ndarray
    """Contiguous float32, with shape (rows, features)."""
    start_rows: np.ndarray
    """Contiguous int64, with shape (batch,)."""
    step_count: int
    row_stride: int = 1

    @classmethod
    def from_array(cls, array: np.ndarray) -> "SequenceBatch":
        """Wrap an array of shape (batch, steps, features)."""
        batch_size, step_count, feature_count = array.shape
        start_rows = np.arange(batch_size, dtype=np.int64) * step_count
        return cls(array.reshape(batch_size * step_count, feature_count), start_rows, step_count)

    @property
    def batch_size(self) -> int:
        return len(self.start_rows)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(batch, steps, features)."""
        return self.batch_size, self.step_count, self.table.shape[1]

    @property
    def row_range(self) -> range:
        """The smallest range of table rows that contains every step."""
        return range(self.start_rows.min(), self.start_rows.max() + (self.step_count - 1) * self.row_stride + 1)

    def to_array(self) -> np.ndarray:
        """Copy the sequences into an array of shape (batch, steps, features)."""
        return self.table.take(self.start_rows[:, None] + np.arange(self.step_count) * self.row_stride, axis=0)
