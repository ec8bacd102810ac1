"""Calendar arithmetic on integer arrays that count seconds, days or months since 1970-01-01."""

import numpy as np

from forecast_cli.timeline.units import DAY


def to_epoch_months(seconds: np.ndarray) -> np.ndarray:
    """Convert seconds since 1970 to whole months since 1970."""
    return seconds.astype("M8[s]").astype("M8[M]").astype(np.int64)


def get_year(seconds: np.ndarray) -> np.ndarray:
    """Return the calendar year, such as 2024."""
    return to_epoch_months(seconds) // 12 + 1970


def get_weekday(seconds: np.ndarray) -> np.ndarray:
    """Return the day of the week, from 0 for Monday to 6 for Sunday."""
    return (seconds // DAY + 3) % 7


def get_day_of_month(seconds: np.ndarray) -> np.ndarray:
    """Return the day of the month, from 1 to 31."""
    return seconds // DAY - get_month_start_day(to_epoch_months(seconds)) + 1


def get_month_start_day(epoch_months: np.ndarray) -> np.ndarray:
    """Return the first day of each month, in days since 1970."""
    return epoch_months.astype("M8[M]").astype("M8[D]").astype(np.int64)
