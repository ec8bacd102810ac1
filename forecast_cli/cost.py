"""The units in which a builder estimates its cost: seconds on a two-core reference machine.

An estimate depends on sizes alone, so the candidates that `auto` tries never depend on how busy a machine is.
"""

from dataclasses import dataclass

from forecast_cli.windows.model_shape import ModelShape

SECONDS_PER_OPERATION = 1 / 6e10
"""One floating-point operation in a matrix product."""
SECONDS_PER_VALUE = 4e-9
"""Gathering one value, or computing one feature."""


@dataclass(frozen=True)
class CostEstimate:
    """The result of `Builder.estimate_cost`."""

    fit_seconds: float
    predict_seconds_per_window: float


def estimate_gather_seconds(shape: ModelShape) -> float:
    """Estimate the time to gather the inputs and targets of one window."""
    return SECONDS_PER_VALUE * (shape.lookback * shape.channels + shape.horizon * shape.future + shape.outputs)
