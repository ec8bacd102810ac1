"""Groups consecutive rows that share a time or a step, and aggregates each group into one row."""

from collections.abc import Sequence

import numpy as np

from forecast_cli.data.dataset import Column
from forecast_cli.data.options import Aggregation, DatasetOptions
from forecast_cli.io.raw_table import normalize_name


def get_aggregation_functions(options: DatasetOptions, columns: Sequence[Column]) -> list[Aggregation]:
    """Return the function for each column. Categorical and static columns cannot be averaged, so they use `last`."""
    default_function: Aggregation = "mean"
    functions_by_name = {}
    if isinstance(options.aggregate, dict):
        functions_by_name = {normalize_name(name): function for name, function in options.aggregate.items()}
    elif options.aggregate:
        default_function = options.aggregate
    return [
        "last"
        if column.categories is not None or column.role == "static"
        else functions_by_name.get(normalize_name(column.name), default_function)
        for column in columns
    ]


def mark_group_starts(*keys: np.ndarray) -> np.ndarray:
    """Return whether each row is the first, or differs from the previous row in any of `keys`."""
    is_group_start = np.zeros(len(keys[0]), dtype=bool)
    is_group_start[:1] = True
    for key in keys:
        is_group_start[1:] |= key[1:] != key[:-1]
    return is_group_start


def find_duplicates(is_group_start: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return whether each row of `values` (row_count, column_count) equals an earlier row of its group."""
    is_in_multirow_group = ~is_group_start | np.append(~is_group_start[1:], False)
    rows = np.flatnonzero(is_in_multirow_group)
    keys = np.column_stack([is_group_start.cumsum()[rows], np.nan_to_num(values[rows], nan=np.inf)])
    keys_as_bytes = keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel()
    is_duplicate = is_in_multirow_group
    is_duplicate[rows[np.unique(keys_as_bytes, return_index=True)[1]]] = False
    return is_duplicate


def aggregate_groups(values: np.ndarray, is_group_start: np.ndarray, functions: Sequence[Aggregation]) -> np.ndarray:
    """Aggregate (row_count, column_count) to (group_count, column_count), with one of `functions` for each column.

    NaN is skipped; a group that has only NaN gives NaN.
    """
    start_rows = np.flatnonzero(is_group_start)
    aggregated = np.empty((len(start_rows), len(functions)))
    for column, output, function in zip(values.T, aggregated.T, functions, strict=True):
        is_observed = ~np.isnan(column)
        observed_counts = np.add.reduceat(is_observed, start_rows, dtype=np.int64)
        if function == "last":
            output[:] = column[np.maximum.reduceat(np.where(is_observed, np.arange(len(column)), 0), start_rows)]
        else:
            output[:] = np.add.reduceat(np.where(is_observed, column, 0), start_rows)
            if function == "mean":
                output /= np.maximum(observed_counts, 1)
        output[observed_counts == 0] = np.nan
    return aggregated
