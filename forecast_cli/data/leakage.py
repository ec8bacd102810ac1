"""Detects target leakage: future covariates from which the target can be computed."""

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import format_list

_SAMPLE_ROW_COUNT = 20_000
_MAX_RESIDUAL_VARIANCE = 1e-5
"""As a fraction of the target's variance. It allows for rounded values in the file."""
_MIN_REPORTED_WEIGHT = 1e-3


def detect_target_leakage(dataset: Dataset) -> list[str]:
    """Return a warning for each target that is a linear function of the future covariates at the same step."""
    sample = dataset.values[:: len(dataset.values) // _SAMPLE_ROW_COUNT + 1]
    covariate_indices = [
        index
        for index, column in enumerate(dataset.columns)
        if column.role == "future" and column.categories is None and np.isnan(sample[:, index]).mean() < 0.5
    ]
    if not covariate_indices:
        return []
    warnings = []
    for target_index, target_name in enumerate(dataset.get_column_names("target")):
        values = sample[:, [target_index, *covariate_indices]]
        values = values[~np.isnan(values).any(axis=1)]
        if len(values) < 2 * len(covariate_indices) + 5 or not np.ptp(values[:, 0]):
            continue
        values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)
        values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
        target, covariates = values[:, 0], values[:, 1:]
        weights = np.linalg.lstsq(covariates, target)[0]
        if np.mean((target - covariates @ weights) ** 2) < _MAX_RESIDUAL_VARIANCE:
            names = [
                f'"{dataset.columns[index].name}"'
                for index, weight in zip(covariate_indices, weights, strict=True)
                if abs(weight) > _MIN_REPORTED_WEIGHT
            ]
            warnings.append(
                f'The target "{target_name}" is determined by {format_list(names)} in dataset.future, which leaks it '
                "to the model. Unless those values are known in advance, move them to dataset.past."
            )
    return warnings
