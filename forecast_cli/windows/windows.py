"""`Windows`: a list of forecast origins. Their values are gathered one batch at a time, never for all origins."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from forecast_cli.data.dataset import Dataset, concatenate_ranges
from forecast_cli.preprocessing.encoded_dataset import EncodedDataset
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.transform import Transform
from forecast_cli.windows.window_spec import WindowSpec

VALUES_PER_BATCH = 1_000_000
MIN_WINDOW_SCALE = 0.05
"""In scaled units. Keeps `transform.rescale` from amplifying the noise of a nearly constant window."""


@dataclass(frozen=True)
class Windows:
    """Forecast origins in an `EncodedDataset`.

    Gathered arrays are in model units unless stated otherwise: scaled, then transformed by `transform`.
    Observed values are addressed by non-negative lags from the origin, so no input can come from after it; only
    `gather_targets` and `gather_actuals` read later targets. A lag before a series' first row reads that first row.
    """

    base_encoded: EncodedDataset
    """The rows before `transform` is applied."""
    window_spec: WindowSpec
    origins: np.ndarray
    """Shape (window_count,): the ascending row index of each window's origin."""
    transform: Transform = field(default_factory=Transform)

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, selection: slice | np.ndarray) -> Windows:
        return replace(self, origins=self.origins[selection])

    @cached_property
    def encoded(self) -> EncodedDataset:
        """The rows after `transform.log` and `transform.targets_only` are applied."""
        encoded = self.base_encoded.log_transformed if self.transform.log else self.base_encoded
        return encoded.targets_only if self.transform.targets_only else encoded

    @property
    def dataset(self) -> Dataset:
        return self.base_encoded.dataset

    @property
    def shape(self) -> ModelShape:
        encoded = self.encoded
        return ModelShape(
            lookback=self.window_spec.lookback,
            channels=encoded.dynamic_features.shape[1],
            horizon=self.window_spec.horizon,
            targets=encoded.target_count,
            future=encoded.future_feature_count,
            static=encoded.static_features.shape[1],
        )

    @cached_property
    def series(self) -> np.ndarray:
        """Shape (window_count,): each window's index into `dataset.series`."""
        return self.dataset.row_series[self.origins]

    @cached_property
    def row_offsets(self) -> np.ndarray:
        """Shape (window_count,): the number of rows of its series before each origin."""
        return self.origins - self.dataset.bounds[self.series]

    @property
    def steps(self) -> np.ndarray:
        """Shape (window_count,): the timeline step of each origin."""
        return self.dataset.get_steps(self.origins)

    @cached_property
    def target_rows(self) -> np.ndarray:
        """Shape (window_count, horizon): the row index of each forecast step."""
        return self.origins[:, None] + self.window_spec.lead_steps

    def with_transform(self, lookback: int, transform: Transform) -> Windows:
        """Return the same origins with another lookback and transform."""
        return replace(self, window_spec=replace(self.window_spec, lookback=lookback), transform=transform)

    def drop_padded(self) -> Windows:
        """Return the windows whose input rows all lie within their series."""
        return self[self._is_complete]

    def sample(self, max_count: int) -> Windows:
        """Return at most `max_count` windows, in order. The draw is random, since a stride could follow a season."""
        if len(self) <= max_count:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), max(1, max_count), replace=False))]

    def iter_batches(self, values_per_window: int, values_per_batch: int = VALUES_PER_BATCH) -> Iterator[Windows]:
        batch_size = max(1, values_per_batch // max(1, values_per_window))
        return (self[start : start + batch_size] for start in range(0, len(self), batch_size))

    def get_lagged_rows(self, lags: np.ndarray) -> np.ndarray:
        """Return the row indices at `lags`, shape (window_count, lag_count), clipped to each series' first row."""
        assert lags.min(initial=0) >= 0, "a forecast may not read past its origin"
        if lags.max(initial=0) > self.row_offsets.min(initial=np.iinfo(np.int64).max):
            lags = np.minimum(lags, self.row_offsets[:, None])
        return self.origins[:, None] - lags

    def gather_target_history(self) -> np.ndarray:
        """Return the targets over the lookback, shape (window_count, lookback, target_count), float64."""
        return self._normalize_targets(self._scaled_history)

    def gather_lags(self, lags: np.ndarray) -> np.ndarray:
        """Return the targets at `lags` steps before the origin, shape (window_count, lag_count, target_count).

        `lags` has shape (lag_count,) or (window_count, lag_count).
        """
        return self._normalize_targets(self._gather_at_lags(self.encoded.filled_targets, lags))

    def gather_past(self, lags: np.ndarray | None = None) -> np.ndarray:
        """Return all channels at `lags`, by default the lookback's: (window_count, lag_count, channels), float32."""
        past = self._gather_at_lags(self.encoded.dynamic_features, lags)
        if self.transform.normalizes_windows:
            targets = self.gather_target_history() if lags is None else self.gather_lags(lags)
            past[..., : self.encoded.target_count] = targets
        return past

    @cached_property
    def is_past_a_row_view(self) -> bool:
        """Whether `gather_past` returns rows of `encoded.dynamic_features` with no normalization or padding."""
        return not self.transform.normalizes_windows and bool(self._is_complete.all())

    def get_past_row_view(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Return `gather_past`, uncopied where possible, as a row array, each window's first row and the stride."""
        spec = self.window_spec
        if self.is_past_a_row_view:
            return self.encoded.dynamic_features, self.origins + 1 - spec.context_length, spec.every
        return self.gather_past().reshape(-1, self.shape.channels), np.arange(len(self)) * spec.lookback, 1

    def gather_future(self) -> np.ndarray:
        """Return the future covariates, shape (window_count, horizon, future_feature_count)."""
        return self._gather_at_leads(self.encoded.future_features)

    def gather_static(self) -> np.ndarray:
        """Return the static covariates, shape (window_count, static_feature_count)."""
        return self.encoded.static_features[self.origins if self.dataset.is_table else self.series]

    def gather_targets(self) -> np.ndarray:
        """Return the training labels, shape (window_count, horizon, target_count), with NaN where missing."""
        return self._normalize_targets(self._gather_at_leads(self.encoded.observed_targets))

    def gather_actuals(self) -> np.ndarray:
        """Return the values of `gather_targets` in original units."""
        return self._gather_at_leads(self.dataset.targets)

    def get_offset(self) -> np.ndarray:
        """Return what `transform.center` subtracts, shape (window_count, 1, target_count), in scaled units."""
        return np.broadcast_to(self._offset, (len(self), 1, self.encoded.target_count))

    def to_original_units(self, values: np.ndarray) -> np.ndarray:
        """Convert `values` of shape (window_count, step_count, target_count) from model units."""
        scaled = values * self._scale + self._offset if self.transform.normalizes_windows else values
        return self.encoded.to_original_units(scaled, self.series[:, None])

    def to_model_units(self, values: np.ndarray) -> np.ndarray:
        """Invert `to_original_units`."""
        return self._normalize_targets(self.encoded.to_scaled_units(values, self.series[:, None]))

    @property
    def _is_complete(self) -> np.ndarray:
        return self.row_offsets >= self.window_spec.context_length - 1

    def _gather_at_lags(self, array: np.ndarray, lags: np.ndarray | None = None) -> np.ndarray:
        spec = self.window_spec
        if lags is None and spec.every == 1 and self._is_complete.all():
            return _gather_slices(array, self.origins + 1 - spec.lookback, spec.lookback)
        return array.take(self.get_lagged_rows(spec.lags if lags is None else lags), axis=0)

    def _gather_at_leads(self, array: np.ndarray) -> np.ndarray:
        return _gather_slices(array, self.origins + self.window_spec.lead, self.window_spec.horizon)

    @cached_property
    def _scaled_history(self) -> np.ndarray:
        return self._gather_at_lags(self.encoded.filled_targets)

    @cached_property
    def _offset(self) -> np.ndarray | float:
        if self.transform.center == "last":
            return self.encoded.filled_targets[self.origins][:, None]
        if self.transform.center == "mean":
            return _average_steps(self._scaled_history)
        return 0.0

    @cached_property
    def _scale(self) -> np.ndarray | float:
        if not self.transform.rescale:
            return 1.0
        variance = _average_steps((self._scaled_history - _average_steps(self._scaled_history)) ** 2)
        return np.sqrt(variance + MIN_WINDOW_SCALE**2)

    def _normalize_targets(self, scaled: np.ndarray) -> np.ndarray:
        if self.transform.rescale:
            return (scaled - self._offset) / self._scale
        return scaled - self._offset if self.transform.normalizes_windows else scaled


def _gather_slices(array: np.ndarray, first_rows: np.ndarray, length: int) -> np.ndarray:
    """Return `length` rows from each of `first_rows`. Copying blocks is several times faster than indexing rows."""
    if not (len(first_rows) and length):
        return np.empty((len(first_rows), length, array.shape[1]), array.dtype)
    return np.lib.stride_tricks.sliding_window_view(array, length, axis=0).mT[first_rows]


def _average_steps(values: np.ndarray) -> np.ndarray:
    # A matrix product is several times faster than NumPy's mean over a middle axis.
    return np.full((1, values.shape[1]), 1 / values.shape[1]) @ values


def build_windows(
    encoded: EncodedDataset, window_spec: WindowSpec, starts: np.ndarray, stops: np.ndarray, origin_spacing: int = 1
) -> Windows:
    """Return the windows whose forecast rows lie in rows `starts[i]:stops[i]` of series `i` and hold an observation.

    The first origin is the last row before `starts[i]`, so no row that was fitted on lies after an origin.
    """
    first_origins = np.maximum(starts - 1, 0)
    window_counts = np.maximum(stops - window_spec.max_lead - first_origins + origin_spacing - 1, 0) // origin_spacing
    origins = concatenate_ranges(encoded.dataset.bounds[:-1] + first_origins, window_counts, origin_spacing)
    is_missing = np.isnan(encoded.observed_targets).all(axis=1)
    if is_missing.any():
        observed_totals = np.concatenate([[0], np.cumsum(~is_missing)])
        has_observation = (
            observed_totals[origins + window_spec.max_lead + 1] > observed_totals[origins + window_spec.lead]
        )
        origins = origins[has_observation]
    return Windows(encoded, window_spec, origins)
