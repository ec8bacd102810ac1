"""The `mackey_glass` loader, which generates its series."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from forecast_cli.config.options import PositiveInt
from forecast_cli.errors import InputError
from forecast_cli.loaders.base import Loader, ProgressCallback

if TYPE_CHECKING:
    from forecast_cli.io.raw_table import RawTable

_INITIAL_VALUES = (
    *(0.9697, 0.9699, 0.9794, 1.0003, 1.0319, 1.0703, 1.1076, 1.1352, 1.1485),
    *(1.1482, 1.1383, 1.1234, 1.1072, 1.0928, 1.0820, 1.0756, 1.0739, 1.0759),
)
_WARM_UP_STEPS = 100


class MackeyGlass(Loader):
    """The chaotic Mackey-Glass series (generated).

    y[n+1] = y[n] - b y[n] + c y[n-tau] / (1 + y[n-tau]^exponent), after Mackey and Glass (1977).
    """

    loader: Literal["mackey_glass"] = "mackey_glass"
    length: Annotated[PositiveInt, Field(ge=2, le=10_000_000)] = 20_000
    """The length of the generated series, in steps."""
    tau: Annotated[PositiveInt, Field(le=10_000)] = 17
    """The delay of the feedback, in steps. A longer delay makes the series more chaotic."""
    b: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The fraction of its value that the series loses in each step."""
    c: Annotated[float, Field(gt=0)] = 0.2
    """The coefficient of the delayed feedback term."""
    exponent: Annotated[float, Field(gt=0)] = 10
    """The exponent in the feedback term. A larger one makes the feedback saturate more sharply."""

    def read_tables(self, progress: ProgressCallback | None = None) -> list[RawTable]:
        """Generate the series, unless `path` names a file to read instead."""
        import numpy as np

        from forecast_cli.io.raw_table import RawTable

        if self.path:
            return super().read_tables(progress)
        arrays = {"step": np.arange(self.length), "y": np.array(self._generate_values())}
        return [RawTable.from_arrays("mackey_glass", arrays)]

    def _generate_values(self) -> list[float]:
        # A delay longer than the initial values reads copies of the first one.
        padding_length = max(0, self.tau + 1 - len(_INITIAL_VALUES))
        y = [_INITIAL_VALUES[0]] * padding_length + list(_INITIAL_VALUES)
        try:
            for _ in range(_WARM_UP_STEPS + self.length - len(_INITIAL_VALUES)):
                delayed_y = y[-1 - self.tau]
                y.append(y[-1] - self.b * y[-1] + self.c * delayed_y / (1 + delayed_y**self.exponent))
        except OverflowError:
            raise InputError("The series overflows. Lower dataset.c or dataset.exponent.", "dataset.c") from None
        return y[padding_length + _WARM_UP_STEPS :]
