"""The `tune:`, `search:` and `backtest:` sections of a config."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from forecast_cli.config.durations import Length, Seconds
from forecast_cli.config.options import Options, PositiveInt, raise_validation_error

MAX_TRIALS = 100_000
MAX_FOLDS = 1_000


class Range(Options):
    """The numbers from `low` to `high`. They are integers if `low`, `high` and `step` are written as integers."""

    low: int | float
    """The smallest value of the range. Required."""
    high: int | float
    """The largest value of the range. Required."""
    log: bool = False
    """Whether to sample the logarithm of the value uniformly. Default: false."""
    step: Annotated[int | float, Field(gt=0)] | None = None
    """The spacing of the values, counted from `low`. Default: 1 for integers, otherwise continuous."""

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.low > self.high:
            raise_validation_error({"high": f"must not be below low ({self.low})"})
        if self.log and (self.low <= 0 or self.step):
            raise_validation_error({"log": "requires low > 0, and no step"})
        return self

    @property
    def is_integer(self) -> bool:
        return all(isinstance(value, int) for value in (self.low, self.high, self.step or 1))


def _parse_dimension(value: Any) -> list[Any] | Range:
    if isinstance(value, dict | Range):
        return Range.model_validate(value)
    if isinstance(value, list) and value:
        return value
    raise ValueError("expected a list of choices, or a range such as {low: 1e-4, high: 1e-2, log: true}")


Dimension = Annotated[
    list[Any] | Range,
    PlainValidator(_parse_dimension, json_schema_input_type=list[Any] | Range),
    PlainSerializer(lambda value: value if isinstance(value, list) else value.model_dump()),
]
"""The values that one tuned config key can take: a list of choices, or a range."""


class SearchOptions(Options):
    """How `forecast tune` explores the `tune:` block."""

    method: Literal["grid", "random", "tpe"] | None = None
    """How the values of each trial are chosen. Default: `grid` if every tuned key has a list and `trials` covers all
    combinations, otherwise `tpe`."""
    trials: Annotated[PositiveInt, Field(le=MAX_TRIALS)] | None = None
    """The maximum number of trials. Default: the whole grid for `grid`; otherwise 30, or as many as `time_limit`
    allows."""
    time_limit: Seconds | None = None
    """The time after which no further trial starts, in seconds or as a duration. Default: no limit."""
    prune: bool = True
    """Whether to stop a network early when its validation loss is above the median of the completed trials. A grid
    search is never pruned. Default: true."""


class BacktestOptions(Options):
    """How `forecast backtest` divides the data into folds."""

    folds: Annotated[PositiveInt, Field(le=MAX_FOLDS)] = 5
    """The number of consecutive test periods. Default: 5."""
    window: Literal["expanding", "sliding"] = "expanding"
    """Whether each fold trains on all earlier rows (`expanding`, the default) or on as many rows as the first fold
    (`sliding`)."""
    size: Length | None = None
    """The length of each test period, in steps or as a duration. Default: an equal share of `split.test`, and at least
    one window."""
