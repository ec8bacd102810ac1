"""The pointwise loss functions."""

from typing import Any

import numpy as np

from forecast_cli.config.training import LossName

QUANTILE_LEVELS = (0.5, 0.1, 0.9, 0.025, 0.975)
"""The outputs of a network with `train.loss: quantile`: the median, then the bounds of the 80% and 95% intervals."""
_LEVEL_ARRAY = np.array(QUANTILE_LEVELS, dtype=np.float32)


def compute_pointwise_loss(name: LossName, error: Any) -> Any:
    """Return the loss of each `error = actual - forecast`. For `quantile`, the last axis follows `QUANTILE_LEVELS`.

    Only arithmetic operators are used, so that `error` can be a NumPy array or a tensor.
    """
    if name == "quantile":
        return (_LEVEL_ARRAY - 0.5) * error + 0.5 * abs(error)
    if name == "huber":
        excess = (abs(error) - 1 + abs(abs(error) - 1)) / 2  # max(|error| - 1, 0)
        return (abs(error) - excess) ** 2 / 2 + excess
    return abs(error) if name == "mae" else error * error
