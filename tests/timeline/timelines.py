"""Timelines whose step 0 is the first of January 2024, or the end of that month."""

from forecast_cli.timeline.timeline import MONTH_END, Timeline
from forecast_cli.timeline.units import DAY, HOUR

START_DAY = 19_723  # Monday 2024-01-01, in days since 1970
HOURLY = Timeline("second", HOUR, START_DAY * DAY)
ZONED_HOURLY = Timeline("second", HOUR, START_DAY * DAY - HOUR, offsets=((0, HOUR),))
DAILY = Timeline("second", DAY, START_DAY * DAY)
BUSINESS_DAYS = Timeline("workday", 1, START_DAY)
MONTH_ENDS = Timeline("month", 1, (2024 - 1970) * 12, day=MONTH_END)
