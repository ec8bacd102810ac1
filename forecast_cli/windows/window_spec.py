"""The `window:` section, and `WindowSpec`: which rows a window reads and which it forecasts."""

import math
from dataclasses import dataclass

import numpy as np

from forecast_cli.config.durations import Length
from forecast_cli.config.options import Options
from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError

MAX_DEFAULT_LOOKBACK = 720
MAX_LEAD = 100_000


@dataclass(frozen=True)
class WindowSpec:
    """From origin `t`, the inputs are rows `t - lags` and the forecast rows are `t + lead_steps`."""

    lookback: int
    """The number of input rows."""
    every: int
    """The steps between consecutive input rows."""
    lead: int
    """The steps from the origin to the first forecast row."""
    horizon: int
    """The number of consecutive forecast rows."""

    @property
    def max_lead(self) -> int:
        """The steps from the origin to the last forecast row."""
        return self.lead + self.horizon - 1

    @property
    def context_length(self) -> int:
        """The number of rows from the oldest input to the origin, both included."""
        return (self.lookback - 1) * self.every + 1

    @property
    def lags(self) -> np.ndarray:
        """Shape (lookback,): the steps from each input row to the origin, oldest first."""
        return np.arange(self.lookback - 1, -1, -1) * self.every

    @property
    def lead_steps(self) -> np.ndarray:
        """Shape (horizon,): the steps from the origin to each forecast row."""
        return self.lead + np.arange(self.horizon)


TABLE_WINDOW_SPEC = WindowSpec(lookback=0, every=1, lead=0, horizon=1)
"""The window of a table: it has no history, and its targets are in the origin's own row."""


class WindowOptions(Options):
    """Which rows are read and which are forecast, in steps (240) or as durations (10d). A table has no window."""

    lookback: Length | None = None
    """The number of input rows, ending at the origin; a duration is divided by `every`. Default: derived from the
    horizon, the season and the length of the data."""
    every: Length = 1
    """The spacing of the input rows, in steps or as a duration."""
    lead: Length = 1
    """The distance from the origin to the first forecast step, in steps or as a duration."""
    horizon: Length
    """The number of consecutive steps to forecast, or their duration."""

    def to_window_spec(self, dataset: Dataset) -> WindowSpec:
        """Convert the durations to steps of `dataset`. An unset lookback becomes 0; see `get_default_lookback`."""
        assert dataset.timeline
        every = dataset.timeline.duration_to_steps(self.every, "window.every")
        lead = dataset.timeline.duration_to_steps(self.lead, "window.lead")
        horizon = dataset.timeline.duration_to_steps(self.horizon, "window.horizon")
        if lead + horizon > MAX_LEAD:
            raise InputError(
                f"the window ends {lead + horizon - 1:,} steps ahead; the limit is {MAX_LEAD:,}.\n"
                "Shorten window.horizon, or set a coarser dataset.frequency.",
                "window.horizon",
            )
        return WindowSpec(resolve_lookback(self.lookback or 0, every, dataset), every, lead, horizon)


def resolve_lookback(lookback: int | str, every: int, dataset: Dataset) -> int:
    """Return `lookback` as a number of input rows that are `every` steps apart."""
    if isinstance(lookback, int):
        return lookback
    assert dataset.timeline
    input_count, remainder = divmod(dataset.timeline.duration_to_steps(lookback, "window.lookback"), every)
    if remainder:
        raise InputError(
            f"window.lookback ({lookback}) is not a multiple of window.every ({every} steps).\n"
            "Change one of them, or give the lookback as a number of inputs.",
            "window.lookback",
        )
    return input_count


def get_max_lookback(window_spec: WindowSpec, training_row_counts: np.ndarray) -> int:
    """Return the longest lookback that leaves half of the median series' training windows complete."""
    median_row_count = int(np.median(training_row_counts[training_row_counts > 0]))
    return max(1, (median_row_count - window_spec.max_lead + 1) // 2 // window_spec.every)


def get_default_lookback(window_spec: WindowSpec, season: int, training_row_counts: np.ndarray) -> int:
    """Return a lookback that covers three horizons, four seasons and 12 steps, as far as the data allows."""
    step_count = max(3 * window_spec.max_lead, 4 * season, 12)
    lookback = math.ceil(step_count / window_spec.every)
    return min(lookback, MAX_DEFAULT_LOOKBACK, get_max_lookback(window_spec, training_row_counts))
