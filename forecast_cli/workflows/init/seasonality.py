"""Detects the seasonality of the first target. Only the start of each series is read, so the test split is not."""

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.preprocessing.imputation import forward_fill
from forecast_cli.timeline.units import DAY, MEAN_MONTH, WEEK

_TRAINING_SHARE = 0.7
_MAX_SERIES_COUNT = 50
_MAX_ROW_COUNT = 100_000
_MAX_LAG = 400
_MIN_PROFILE_CORRELATION = 0.6
_MIN_EXPLAINED_VARIANCE = 0.01
_CYCLE_SECONDS_BY_FEATURE = {"hour": DAY, "day_of_week": WEEK, "day_of_year": 12 * MEAN_MONTH}


def detect_seasonal_period(dataset: Dataset) -> int:
    """Return the seasonal period in steps, or 1 if the target has none.

    With dates, only the shortest standard period of the frequency is tested; without, the first autocorrelation peak.
    """
    assert dataset.timeline is not None
    standard_period = next(iter(dataset.timeline.seasonal_periods), None)
    if dataset.timeline.has_dates and standard_period is None:
        return 1
    samples = _sample_training_targets(dataset)
    max_length = max(map(len, samples), default=0)
    if standard_period and max_length < 3 * standard_period:  # The series are too short for a test.
        return standard_period
    lag_count = standard_period + 2 if standard_period else min(_MAX_LAG, max_length // 3)
    if lag_count < 4:
        return 1
    threshold = max(0.1, 3 / np.sqrt(sum(map(len, samples))))
    # Differences reveal a season despite a trend; levels reveal a smooth one despite noise.
    differences = [np.diff(values) for values in samples]
    for series_list, min_trough in ((differences, 0), (samples, -1)):
        correlations = np.mean([_compute_autocorrelation(values, lag_count) for values in series_list], axis=0)
        lag = standard_period or _find_first_peak(correlations)
        if lag:
            trough = max(correlations[1:lag].min(), min_trough)
            if min(correlations[lag], correlations[lag] - trough) > threshold:
                return lag
    return 1


def select_calendar_features(dataset: Dataset) -> list[str]:
    """Return the calendar features over whose cycle the target has a stable profile."""
    timeline = dataset.timeline
    assert timeline is not None
    if not timeline.has_dates:
        return []
    samples = _sample_training_targets(dataset)
    names = []
    inner_period = 1
    for name, cycle_seconds in _CYCLE_SECONDS_BY_FEATURE.items():
        period = round(cycle_seconds / timeline.mean_ticks)
        if period < 3:
            continue
        correlations = [
            _compute_profile_correlation(values, period, inner_period)
            for values in samples
            if len(values) >= 2 * period
        ]
        if correlations and np.mean(correlations) > _MIN_PROFILE_CORRELATION:
            names.append("month" if timeline.unit == "month" else name)
        inner_period = period if name == "hour" else 1
    return names


def _compute_profile_correlation(values: np.ndarray, period: int, inner_period: int) -> float:
    """Return the correlation between the mean profiles of the first and the second half of the cycles."""
    detrended = values - _compute_moving_mean(values, period)
    cycles = detrended[: len(detrended) // period * period].reshape(-1, period)
    profiles = [half.mean(axis=0) for half in np.array_split(cycles, 2)]
    if period % inner_period == 0:  # Remove the daily profile, so that it does not count as a weekly one.
        inner_cycles = [profile.reshape(-1, inner_period) for profile in profiles]
        profiles = [profile - profile.mean(axis=0) for profile in inner_cycles]
    first_profile, second_profile = profiles
    covariance = (first_profile * second_profile).mean()
    standard_error = 2 / len(cycles) / np.sqrt(period)
    if covariance < max(_MIN_EXPLAINED_VARIANCE, 2.5 * standard_error) * max(detrended.var(), 1e-12):
        return 0
    return float(covariance / (first_profile.std() * second_profile.std()))


def _sample_training_targets(dataset: Dataset) -> list[np.ndarray]:
    """Return the start of the first target for a sample of the series, forward-filled and scaled."""
    samples = []
    for series_index in range(0, len(dataset.series), len(dataset.series) // _MAX_SERIES_COUNT + 1):
        length = min(int(dataset.lengths[series_index] * _TRAINING_SHARE), _MAX_ROW_COUNT)
        values = dataset.values[dataset.bounds[series_index] :, 0][:length]
        values = forward_fill(values, np.array([0, length]), default=np.nan)
        values = values[~np.isnan(values)]
        if len(values) > 3 and (value_range := np.ptp(values)):
            samples.append((values - values.mean()) / value_range)
    return samples


def _compute_autocorrelation(values: np.ndarray, lag_count: int) -> np.ndarray:
    fft_size = 1 << (len(values) + lag_count).bit_length()
    covariances = np.fft.irfft(np.abs(np.fft.rfft(values - values.mean(), fft_size)) ** 2)[:lag_count]
    return covariances / covariances[0] if covariances[0] > 1e-20 else np.zeros(lag_count)


def _find_first_peak(correlations: np.ndarray) -> int | None:
    """Return the first lag whose local maximum is at least 80% of the highest."""
    lags = np.arange(2, len(correlations) - 1)
    lags = lags[(correlations[lags] > correlations[lags - 1]) & (correlations[lags] >= correlations[lags + 1])]
    lags = lags[correlations[lags] >= 0.8 * correlations[lags].max(initial=0)]
    return int(lags[0]) if len(lags) else None


def _compute_moving_mean(values: np.ndarray, window_size: int) -> np.ndarray:
    cumulative_sums = np.concatenate([[0], values.cumsum()])
    window_size = min(window_size, len(values))
    starts = np.clip(np.arange(len(values)) - window_size // 2, 0, len(values) - window_size)
    return (cumulative_sums[starts + window_size] - cumulative_sums[starts]) / window_size
