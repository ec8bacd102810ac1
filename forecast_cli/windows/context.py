"""`ContextBatch`: the variable-length, masked history of each origin, for models that need no fixed window."""

from dataclasses import dataclass

import numpy as np

from forecast_cli.windows.windows import Windows


@dataclass(frozen=True)
class ContextBatch:
    """The inputs of a batch of origins, in model units.

    The time axis holds consecutive steps and ends at the origin. A shorter history is padded at the start.
    Padding and missing values are NaN, so a model cannot mistake either for an observation.
    """

    targets: np.ndarray
    """Shape (window_count, context_length, target_count), float64."""
    covariates: np.ndarray
    """Shape (window_count, context_length, covariate_count): past, then future covariates, up to the origin."""
    future_covariates: np.ndarray
    """Shape (window_count, horizon, future_feature_count): the future covariates at `lead_steps`."""
    static_covariates: np.ndarray
    """Shape (window_count, static_feature_count)."""
    lengths: np.ndarray
    """Shape (window_count,): the number of trailing steps that are not padding."""
    series_ids: tuple[str, ...]
    """The series id of each window."""
    origin_steps: np.ndarray
    """Shape (window_count,): the timeline step of each origin."""
    lead_steps: np.ndarray
    """Shape (horizon,): the steps from the origin to each forecast step."""

    @property
    def mask(self) -> np.ndarray:
        """The shape of `targets`: True where a value was observed."""
        return ~np.isnan(self.targets)


def gather_context(windows: Windows, max_length: int) -> ContextBatch:
    """Gather up to `max_length` rows before each origin. The context length is that of the longest history."""
    encoded, dataset = windows.encoded, windows.dataset
    lengths = np.minimum(windows.row_offsets + 1, max_length)
    lags = np.arange(lengths.max(initial=0))[::-1]
    rows = windows.get_lagged_rows(lags)
    is_padding = (lags >= lengths[:, None])[..., None]

    channel_count = encoded.dynamic_features.shape[1]
    covariate_sources = encoded.feature_sources[encoded.target_count : channel_count]
    future_sources = encoded.feature_sources[channel_count - encoded.future_feature_count : channel_count]
    covariates = encoded.dynamic_features[rows, encoded.target_count :]
    return ContextBatch(
        targets=np.where(is_padding | np.isnan(encoded.observed_targets[rows]), np.nan, windows.gather_lags(lags)),
        covariates=np.where(is_padding | _find_missing(windows, rows, covariate_sources), np.nan, covariates),
        future_covariates=np.where(
            _find_missing(windows, windows.target_rows, future_sources), np.nan, windows.gather_future()
        ),
        static_covariates=windows.gather_static(),
        lengths=lengths,
        series_ids=tuple(dataset.series[index] for index in windows.series),
        origin_steps=windows.steps,
        lead_steps=windows.window_spec.lead_steps,
    )


def _find_missing(windows: Windows, rows: np.ndarray, feature_sources: tuple[str, ...]) -> np.ndarray:
    """Return a mask of shape (*rows.shape, feature_count) that is True where a feature's value was imputed."""
    column_indices = {column.name: index for index, column in enumerate(windows.dataset.columns)}
    is_missing = np.zeros((*rows.shape, len(feature_sources)), dtype=bool)
    for feature_index, source in enumerate(feature_sources):
        if source in column_indices:  # A calendar feature has no column, and is never missing.
            is_missing[..., feature_index] = np.isnan(windows.dataset.values[rows, column_indices[source]])
    return is_missing
