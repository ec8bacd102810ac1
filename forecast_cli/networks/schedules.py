"""Learning-rate schedules and the early-stopping counter.

Both are pure functions of the loss history, so a resumed run needs no other state for them.
"""

import numpy as np

from forecast_cli.config.training import TrainOptions

WARMUP_FRACTION = 0.25
ONE_CYCLE_INITIAL_FACTOR = 1 / 25
ONE_CYCLE_FINAL_FACTOR = 1e-5
PLATEAU_EPOCHS = 3
PLATEAU_FACTOR = 0.5


def compute_learning_rates(options: TrainOptions, steps_per_epoch: int, losses: list[float]) -> np.ndarray:
    """Return the float32 learning rate of each step in the next epoch. `losses` has one loss per completed epoch."""
    step_indices = len(losses) * steps_per_epoch + np.arange(steps_per_epoch)
    progress = step_indices / (options.epochs * steps_per_epoch)
    if options.schedule == "cosine":
        factors = _interpolate_cosine(1, 0, progress)
    elif options.schedule == "one_cycle":  # Smith and Topin (2017), with cosine ramps
        warmup = _interpolate_cosine(ONE_CYCLE_INITIAL_FACTOR, 1, progress / WARMUP_FRACTION)
        decay = _interpolate_cosine(1, ONE_CYCLE_FINAL_FACTOR, (progress - WARMUP_FRACTION) / (1 - WARMUP_FRACTION))
        factors = np.where(progress < WARMUP_FRACTION, warmup, decay)
    elif options.schedule == "plateau":
        factors = np.full(steps_per_epoch, PLATEAU_FACTOR ** _count_plateaus(losses))
    else:
        factors = np.ones(steps_per_epoch)
    return (options.learning_rate * factors).astype(np.float32)


def count_epochs_since_best(losses: list[float]) -> int:
    """Return the number of epochs after the first one with the lowest loss."""
    if not losses:
        return 0
    return len(losses) - 1 - int(np.argmin(losses))


def _count_plateaus(losses: list[float]) -> int:
    stalled_epoch_counts = (count_epochs_since_best(losses[: index + 1]) for index in range(len(losses)))
    return sum(count > 0 and count % PLATEAU_EPOCHS == 0 for count in stalled_epoch_counts)


def _interpolate_cosine(start: float, end: float, progress: np.ndarray) -> np.ndarray:
    return end + (start - end) * (1 + np.cos(np.pi * progress)) / 2
