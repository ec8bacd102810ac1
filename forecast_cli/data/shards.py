"""Division of a `Dataset` into shards: groups of whole series that are processed one at a time."""

from collections.abc import Iterator

import numpy as np

from forecast_cli.data.dataset import Dataset

VALUES_PER_SHARD = 10_000_000


def iter_series_shards(dataset: Dataset) -> Iterator[Dataset]:
    """Yield consecutive series in shards of about `VALUES_PER_SHARD` values. A small dataset is its own only shard."""
    shard_indices = dataset.bounds[:-1] * len(dataset.columns) // VALUES_PER_SHARD
    shard_starts = np.flatnonzero(np.diff(shard_indices)) + 1
    for series_indices in np.split(np.arange(len(dataset.series)), shard_starts):
        yield dataset.select_series(series_indices)
