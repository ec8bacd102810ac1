"""Median pruning: stopping a network whose validation loss is worse than that of most completed trials.

Optuna's `MedianPruner` queries the study at every epoch, so each worker would need Optuna and all loss curves. Its
median also omits trials that have stopped early, and uses their latest loss, although a trial keeps its best weights.
Here the driver computes one threshold for each epoch, and a worker receives only that list.
"""

from collections.abc import Sequence

import numpy as np

from forecast_cli.monitor import Monitor

MIN_COMPLETE_TRIALS = 5
MIN_WARMUP_EPOCHS = 2


class TrialPruned(Exception):
    """Raised from within training to stop a trial."""


def compute_pruning_thresholds(loss_curves: Sequence[list[float]]) -> list[float]:
    """Return, for each epoch, the median of the best validation losses that complete trials had reached by then.

    Empty curves, from models without epochs, are ignored. With too few curves, the result is empty.
    """
    curves = [curve for curve in loss_curves if curve]
    if len(curves) < MIN_COMPLETE_TRIALS:
        return []
    epoch_count = max(map(len, curves))
    best_losses = [np.pad(np.minimum.accumulate(curve), (0, epoch_count - len(curve)), mode="edge") for curve in curves]
    return np.median(best_losses, axis=0).tolist()


class PruningMonitor(Monitor):
    """Records a trial's validation losses, and raises `TrialPruned` if the best is above the epoch's threshold."""

    def __init__(self, thresholds: list[float]) -> None:
        self.loss_curve: list[float] = []
        self._thresholds = thresholds

    def epoch(self, record: dict[str, float], epochs: int) -> None:
        self.loss_curve.append(record["validation_loss"])
        if not self._thresholds:
            return
        epoch_number = len(self.loss_curve)
        # A network that learns slowly at first gets a third of the usual number of epochs before it can be pruned.
        warmup_epochs = max(MIN_WARMUP_EPOCHS, min(epochs, len(self._thresholds)) / 3)
        threshold = self._thresholds[min(epoch_number, len(self._thresholds)) - 1]
        if warmup_epochs <= epoch_number < epochs and min(self.loss_curve) > threshold:
            raise TrialPruned
