"""The seasonal periods that baselines and lag features use."""

from forecast_cli.data.dataset import Dataset

_COMMON_STEPS_PER_DAY = (24, 48, 96, 144, 288)


def get_seasonal_periods(dataset: Dataset, max_period: int) -> list[int]:
    """Return `dataset.season` and the usual periods of the frequency, from 2 to `max_period` steps, ascending."""
    if dataset.timeline is None:
        return []
    periods = dataset.timeline.seasonal_periods
    if not dataset.timeline.has_dates and dataset.season in _COMMON_STEPS_PER_DAY:
        periods = (7 * dataset.season,)  # Without dates, such a season is taken to be a day, so a week is added.
    return sorted(period for period in {dataset.season, *periods} if 1 < period <= max_period)
