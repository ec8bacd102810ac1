"""The regular grid that maps each integer step index to a time."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from forecast_cli.config.durations import parse_duration
from forecast_cli.errors import InputError
from forecast_cli.timeline.date_arithmetic import get_month_start_day, to_epoch_months
from forecast_cli.timeline.period_parsing import Period, parse_period
from forecast_cli.timeline.timeline_record import TimelineRecord
from forecast_cli.timeline.units import DAY, HOUR, MEAN_MONTH, MINUTE, WEEK, Unit, format_seconds

MONTH_END = 31
MONDAY_TO_FRIDAY = "1111100"


@dataclass(frozen=True)
class Timeline:
    """A mapping between step indices and ticks. Methods that take an array return one of the same shape.

    A tick is seconds since 1970 or, for data without dates, the integer in the time column. If the data has UTC
    offsets, the ticks of a sub-daily grid are in UTC, so it stays regular through daylight saving changes. All
    other grids use wall-clock time.
    """

    unit: Unit = "step"
    size: int = 1
    """The number of units in one step."""
    anchor: int = 0
    """The time of step 0, by `unit`: an integer, or the second, day or month since 1970."""
    day: int = 1
    """For months, the day of the month. A shorter month uses its last day."""
    clock: int = 0
    """For months and workdays, the second of the day."""
    weekdays: str = MONDAY_TO_FRIDAY
    """For workdays, a NumPy weekmask from Monday to Sunday."""
    offsets: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """Pairs of a UTC second and the UTC offset, in seconds, that applies from then on. The last never expires."""

    @property
    def has_dates(self) -> bool:
        return self.unit != "step"

    @property
    def is_subdaily(self) -> bool:
        return self.unit == "second" and self.size % DAY != 0

    @property
    def is_zoned(self) -> bool:
        """Whether ticks are UTC seconds instead of wall-clock seconds."""
        return self.is_subdaily and bool(self.offsets)

    @property
    def mean_ticks(self) -> float:
        """The mean length of a step, in ticks."""
        return self.size * {"month": MEAN_MONTH, "workday": WEEK / self._workday_count}.get(self.unit, 1)

    @property
    def label(self) -> str:
        """The frequency as text, such as `1h`, `month end` or `business day`."""
        if self.unit == "month":
            period_name = {1: "month", 3: "quarter", 12: "year"}.get(self.size)
            suffix = {1: " start", MONTH_END: " end"}.get(self.day, "")
            return period_name + suffix if period_name else f"{self.size}mo"
        if self.unit == "second":
            return format_seconds(self.size)
        return "business day" if self.has_dates else "step"

    @property
    def seasonal_periods(self) -> tuple[int, ...]:
        """The standard seasonal periods of the frequency, in steps, shortest first."""
        if self.unit == "workday":
            return self._workday_count, round(12 * MEAN_MONTH / self.mean_ticks)
        cycles: tuple[int, ...] = ()
        if self.unit == "month":
            cycles = (12,)
        elif self.is_subdaily:
            cycles = (HOUR, DAY) if self.size < MINUTE else (DAY, WEEK)
        elif self.has_dates and self.size == DAY:
            cycles = (WEEK, 365 * DAY)
        elif self.has_dates and self.size % WEEK == 0:
            cycles = (52 * WEEK,)
        return tuple(cycle // self.size for cycle in cycles if cycle % self.size == 0 and cycle > self.size)

    def to_ticks(self, steps: ArrayLike) -> np.ndarray:
        """Convert step indices to ticks."""
        steps = np.asarray(steps, dtype=np.int64)
        if self.unit == "workday":
            days = np.busday_offset(np.datetime64(self.anchor, "D"), steps, weekmask=self.weekdays)
            return days.astype(np.int64) * DAY + self.clock
        units = self.anchor + steps * self.size
        if self.unit == "month":
            days = np.minimum(get_month_start_day(units) + self.day - 1, get_month_start_day(units + 1) - 1)
            return days * DAY + self.clock
        return units

    def to_steps(self, ticks: ArrayLike) -> np.ndarray:
        """Convert each tick to the index of the last step at or before it."""
        ticks = np.asarray(ticks, dtype=np.int64)
        if self.unit == "workday":
            days = ((ticks - self.clock) // DAY).astype("M8[D]")
            days = np.busday_offset(days, 0, roll="backward", weekmask=self.weekdays)
            return np.busday_count(np.datetime64(self.anchor, "D"), days, weekmask=self.weekdays)
        if self.unit == "month":
            steps = (to_epoch_months(ticks) - self.anchor) // self.size
            return steps - (self.to_ticks(steps) > ticks)
        return (ticks - self.anchor) // self.size

    def is_on_grid(self, ticks: np.ndarray) -> np.ndarray:
        """Return whether each tick is exactly the time of a step."""
        return self.to_ticks(self.to_steps(ticks)) == ticks

    def convert_wall_times(self, wall_times: ArrayLike, offsets: ArrayLike | None = None) -> np.ndarray:
        """Convert wall-clock seconds to ticks. Without `offsets`, the times are in the timeline's time zone."""
        wall_times = np.asarray(wall_times, dtype=np.int64)
        if not self.is_zoned:
            return wall_times
        if offsets is None:
            approximate_utc_times = wall_times - self._get_offsets(wall_times)
            offsets = self._get_offsets(approximate_utc_times)
        return wall_times - np.asarray(offsets)

    def to_times(self, steps: ArrayLike) -> np.ndarray:
        """Convert step indices to wall-clock `datetime64[s]`, or to integers if the timeline has no dates."""
        ticks = self.to_ticks(steps)
        if self.is_zoned:
            ticks = ticks + self._get_offsets(ticks)
        return ticks.astype("M8[s]") if self.has_dates else ticks

    def format_iso(self, steps: ArrayLike) -> np.ndarray:
        """Format step indices as ISO 8601 strings, or return integers if the timeline has no dates."""
        steps = np.asarray(steps, dtype=np.int64)
        if not self.has_dates:
            return self.to_ticks(steps)
        if steps.size and np.ptp(steps) + 1 < steps.size // 2:  # Forecast tables repeat their times: format each once.
            return self.format_iso(np.arange(steps.min(), steps.max() + 1))[steps - steps.min()]
        texts = self.to_times(steps).astype("M8[s]" if self.is_subdaily else "M8[D]").astype("U19")
        if not self.is_zoned:
            return texts
        suffixes = np.array([_format_utc_offset(offset) for _, offset in self.offsets])
        return np.strings.add(texts, suffixes[self._get_offset_indices(self.to_ticks(steps))])

    def find_step_at_or_after(self, text: str | int) -> int:
        """Return the first step at or after the start of the period that `text` names."""
        period = self._parse_period(text)
        return int(self.to_steps(self.convert_wall_times(period.first, period.offset) - 1)) + 1

    def find_step_at_or_before(self, text: str | int) -> int:
        """Return the last step at or before the end of the period that `text` names."""
        period = self._parse_period(text)
        return int(self.to_steps(self.convert_wall_times(period.last, period.offset)))

    def find_last_complete_step(self, text: str, source: "Timeline") -> int:
        """Return the last step that contains no step of `source`, a finer grid, after the time that `text` names."""
        return int(self.to_steps(self.convert_steps(source, source.find_step_at_or_before(text) + 1))) - 1

    def convert_steps(self, source: "Timeline", steps: ArrayLike) -> np.ndarray:
        """Convert step indices of the timeline `source` to ticks of this one."""
        if self.is_zoned and source.is_zoned:
            return source.to_ticks(steps)
        return self.convert_wall_times(source.to_times(steps).astype(np.int64))

    def duration_to_steps(self, length: int | str, key: str) -> int:
        """Convert `length`, the value of the config key `key`, to a number of steps. An integer already is one.

        On business days, `10d` is ten of them and `2w` is two weeks of them.
        """
        if isinstance(length, int):
            return length
        if not self.has_dates:
            raise InputError(f"{key} is {length}, but the data has no dates. Give a number of steps.", key)
        duration = parse_duration(length)
        if self.unit == "month":
            step_count = 0 if duration.seconds else duration.months / self.size
        else:
            if self.unit == "workday":
                step_count = duration.seconds / DAY - duration.weeks * (7 - self._workday_count)
            else:
                step_count = duration.seconds / self.mean_ticks
            step_count += round(duration.months * MEAN_MONTH / self.mean_ticks)
        if round(step_count) < 1 or abs(step_count - round(step_count)) > 1e-6:
            raise InputError(
                f"{key} is {length}, which is not a whole number of the data's steps ({self.label}). "
                "Give a multiple of the step, or a number of steps.",
                key,
            )
        return round(step_count)

    def to_record(self) -> TimelineRecord:
        """Convert to the form that is stored in a run's model.json."""
        return TimelineRecord(
            unit=self.unit,
            size=self.size,
            anchor=self.anchor,
            day=self.day,
            clock=self.clock,
            weekdays=self.weekdays,
            offsets=self.offsets,
        )

    @classmethod
    def from_record(cls, record: TimelineRecord) -> Self:
        """Restore the timeline that `to_record` stored."""
        return cls(
            unit=record.unit,
            size=record.size,
            anchor=record.anchor,
            day=record.day,
            clock=record.clock,
            weekdays=record.weekdays,
            offsets=record.offsets,
        )

    @property
    def _workday_count(self) -> int:
        return self.weekdays.count("1")

    def _get_offset_indices(self, utc_times: np.ndarray) -> np.ndarray:
        return np.searchsorted([start_time for start_time, _ in self.offsets[1:]], utc_times, side="right")

    def _get_offsets(self, utc_times: np.ndarray) -> np.ndarray:
        return np.array([offset for _, offset in self.offsets])[self._get_offset_indices(utc_times)]

    def _parse_period(self, text: str | int) -> Period:
        try:
            return parse_period(str(text), self.has_dates)
        except ValueError as error:
            raise InputError(f"{error}.") from None


def _format_utc_offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // MINUTE, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"
