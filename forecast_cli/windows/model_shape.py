"""`ModelShape`: the input and output sizes that a model is built for."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class ModelShape:
    """The sizes of one window. A user's Keras builder receives this as `shape`."""

    lookback: int
    """The number of input rows. 0 for a table."""
    channels: int
    """The number of columns in each input row: targets, then past and future covariates. 0 for a table."""
    horizon: int
    """The number of forecast steps."""
    targets: int
    """The number of target columns."""
    future: int
    """The number of columns that are known for each forecast step."""
    static: int
    """The number of columns that are constant within a window. All inputs of a table are static."""
    quantiles: int = 1
    """The number of values that a network outputs for each step and target."""

    @property
    def outputs(self) -> int:
        """The number of values that a model outputs for one window."""
        return self.horizon * self.targets * self.quantiles

    @property
    def has_covariates(self) -> bool:
        """Whether there is any input besides the target history."""
        return self.channels > self.targets or self.static > 0

    def to_array(self) -> np.ndarray:
        """Return the sizes in their order on disk."""
        return np.array(
            [self.lookback, self.channels, self.horizon, self.targets, self.future, self.static, self.quantiles]
        )

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        lookback, channels, horizon, targets, future, static, quantiles = array.tolist()
        return cls(
            lookback=lookback,
            channels=channels,
            horizon=horizon,
            targets=targets,
            future=future,
            static=static,
            quantiles=quantiles,
        )
