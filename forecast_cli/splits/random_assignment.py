"""Random assignment of a table's rows to the training, validation and test splits."""

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError
from forecast_cli.splits.options import DEFAULT_FRACTION, SPLIT_NAMES, SplitOptions


def assign_random_split(dataset: Dataset, options: SplitOptions, seed: int) -> np.ndarray:
    """Return each row's index into `SPLIT_NAMES`. The rows of one of `dataset.groups` share a split."""
    row_count = len(dataset.values)
    row_groups = np.arange(row_count) if dataset.groups is None else dataset.groups
    group_sizes = np.bincount(row_groups)
    unassigned = np.random.default_rng(seed).permutation(len(group_sizes))
    group_labels = np.zeros(len(group_sizes), dtype=np.int8)
    for split_name in reversed(SPLIT_NAMES[1:]):
        size, config_key = options.get_size(split_name), f"split.{split_name}"
        if isinstance(size, str):
            raise InputError(f"a table has no time, so {config_key} must be a fraction or a row count.", config_key)
        requested_rows = size if isinstance(size, int) else round((size or DEFAULT_FRACTION) * row_count)
        group_count = 0
        if requested_rows or size:
            group_count = int(np.abs(np.cumsum(group_sizes[unassigned]) - requested_rows).argmin()) + 1
        if group_count >= len(unassigned):
            if size is None:
                continue  # A split of default size is dropped if it would leave no training rows.
            raise InputError(
                f"the split leaves nothing for training: the table has {row_count:,} rows in "
                f"{len(group_sizes):,} groups.\nReduce split.validation and split.test.",
                config_key,
            )
        group_labels[unassigned[:group_count]] = SPLIT_NAMES.index(split_name)
        unassigned = unassigned[group_count:]
    return group_labels[row_groups]
