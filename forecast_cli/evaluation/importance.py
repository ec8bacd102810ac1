"""Permutation importance (Breiman, 2001): the increase in loss when an input or a lag is permuted among windows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.metrics.validation_loss import compute_validation_loss
from forecast_cli.models.model_spec import FittedModel
from forecast_cli.preprocessing.encoded_dataset import EncodedDataset
from forecast_cli.windows.windows import Windows

PERMUTATION_COUNT = 3
MAX_WINDOWS = 1_000
MAX_COPIED_VALUES = 8_000_000
MAX_POINTS = 20_000


@dataclass(frozen=True)
class _FeatureGroup:
    """Values that are permuted together: one input at all steps, or all dynamic features at a range of lags."""

    kind: str
    name: str
    steps: slice
    """The rows of each window's copy."""
    feature_mask: np.ndarray
    """Aligned with `EncodedDataset.feature_sources`."""


def compute_permutation_importance(model: FittedModel, validation: Windows, metric: Metric) -> list[dict[str, Any]]:
    """Return a row for each input, most important first, then one for each range of lags.

    `increase` is the mean relative increase in validation loss, and `spread` its standard deviation over permutations.
    """
    window_spec, shape = validation.window_spec, validation.shape
    context_length = 1 if validation.dataset.is_table else model.get_context_length(window_spec)
    values_per_window = (context_length + window_spec.max_lead) * shape.channels + shape.static
    window_count = min(MAX_WINDOWS, MAX_COPIED_VALUES // values_per_window, MAX_POINTS // shape.outputs)
    windows = validation.sample(max(8, window_count))
    context_length = min(context_length, int(windows.row_offsets.max()) + 1)
    windows = _copy_windows_to_series(windows, context_length)

    def compute_loss() -> float:
        uncached = replace(windows, base_encoded=replace(windows.base_encoded))
        return compute_validation_loss([(uncached, model.predict(uncached).point)], metric)

    original_loss = compute_loss()
    generator = np.random.default_rng(0)
    permutations = [generator.permutation(len(windows)) for _ in range(PERMUTATION_COUNT)]
    rows: list[dict[str, Any]] = []
    for group in _iter_feature_groups(windows.base_encoded, context_length):
        losses = np.empty(PERMUTATION_COUNT)
        for index, permutation in enumerate(permutations):
            _permute_in_place(windows.base_encoded, permutation, group)
            losses[index] = compute_loss()
            _permute_in_place(windows.base_encoded, np.argsort(permutation), group)
        increases = losses / original_loss - 1 if original_loss else losses
        rows.append(
            {
                "kind": group.kind,
                "name": group.name,
                "increase": float(increases.mean()),
                "spread": float(increases.std()),
            }
        )
    return sorted(rows, key=lambda row: -row["increase"] if row["kind"] == "input" else np.inf)


def _copy_windows_to_series(windows: Windows, context_length: int) -> Windows:
    """Copy each window's rows to a series of its own, so that permuting them affects no overlapping window."""
    encoded, dataset = windows.base_encoded, windows.dataset
    offsets = np.arange(1 - context_length, windows.window_spec.max_lead + 1)
    is_padding = (offsets < -windows.row_offsets[:, None]).ravel()
    rows = (windows.origins[:, None] + np.maximum(offsets, -windows.row_offsets[:, None])).ravel()
    bounds = np.arange(len(windows) + 1) * len(offsets)
    values, observed_targets = dataset.values[rows], encoded.observed_targets[rows]
    values[is_padding, encoded.target_count :] = observed_targets[is_padding] = np.nan  # So that a mask shows it.
    copied = replace(
        encoded,
        dataset=replace(
            dataset,
            values=values,
            series=tuple(dataset.series[index] for index in windows.series),
            bounds=bounds,
            first_steps=windows.steps + 1 - context_length,
        ),
        observed_targets=observed_targets,
        filled_targets=encoded.filled_targets[rows],
        dynamic_features=encoded.dynamic_features[rows],
        static_features=windows.gather_static(),
        center=encoded.center[windows.series],
        scale=encoded.scale[windows.series],
        statistics=encoded.statistics.select_series(windows.series),
    )
    return replace(windows, base_encoded=copied, origins=bounds[:-1] + context_length - 1)


def _iter_feature_groups(encoded: EncodedDataset, context_length: int) -> Iterator[_FeatureGroup]:
    """Yield each input, then the lag ranges 0, 1, 2-3, 4-7 and so on."""
    sources = np.array(encoded.feature_sources)
    for name in dict.fromkeys(encoded.feature_sources):
        yield _FeatureGroup("input", name, slice(None), sources == name)
    is_dynamic = np.arange(len(sources)) < encoded.dynamic_features.shape[1]
    min_lag = 0
    while is_dynamic.any() and min_lag < context_length:
        max_lag = min(max(2 * min_lag - 1, min_lag), context_length - 1)
        name = str(min_lag) if min_lag == max_lag else f"{min_lag}-{max_lag}"
        yield _FeatureGroup("lag", name, slice(context_length - 1 - max_lag, context_length - min_lag), is_dynamic)
        min_lag = max_lag + 1


def _permute_in_place(encoded: EncodedDataset, permutation: np.ndarray, group: _FeatureGroup) -> None:
    # In place, since copying all columns for each column would take time quadratic in their number.
    def permute_array(array: np.ndarray, steps: slice, column_mask: np.ndarray) -> None:
        by_window = array.reshape(len(permutation), len(array) // len(permutation), array.shape[1], copy=False)
        by_window[:, steps, column_mask] = by_window[:, steps, column_mask][permutation]

    channel_count = encoded.dynamic_features.shape[1]
    permute_array(encoded.static_features, slice(None), group.feature_mask[channel_count:])
    if channel_count:
        permute_array(encoded.dynamic_features, group.steps, group.feature_mask[:channel_count])
        permute_array(encoded.filled_targets, group.steps, group.feature_mask[: encoded.target_count])
