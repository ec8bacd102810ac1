"""One trial of a search: its record, and the job that fits it. A trial never receives the test rows."""

import time
from pathlib import Path
from typing import Literal

import numpy as np

from forecast_cli.errors import ForecastError
from forecast_cli.forecasting.predictor import iter_scoring_batches, validate_finite
from forecast_cli.forecasting.rolling_statistics import compute_lower_bound
from forecast_cli.metrics.validation_loss import compute_validation_loss, to_reported_loss
from forecast_cli.models.cross_validation import fit_folds
from forecast_cli.monitor import Monitor
from forecast_cli.parallel import map_threaded
from forecast_cli.records import Record
from forecast_cli.splits.data_split import DataSplit
from forecast_cli.windows.windows import Windows
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.preparation import PreparedData
from forecast_cli.workflows.tune.pruning import PruningMonitor, TrialPruned


class Trial(Record):
    """A point of the search space and its result, as stored in checkpoints/trials/."""

    number: int
    point: dict[str, int | float]
    """For each tuned key, a number from its range or an index into its list of choices."""
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    loss: float | None = None
    """The validation loss of a complete trial, in the units of `to_reported_loss`."""
    curve: list[float] = []
    """A network's validation loss after each epoch, in model units."""
    seconds: float = 0
    error: str | None = None

    def mark_failed(self, error: Exception) -> None:
        """Set the state to `failed`, and keep the first line of the error's message."""
        message = str(error).partition("\n")[0]
        self.state = "failed"
        self.error = message if isinstance(error, ForecastError) else f"{type(error).__name__}: {message}"


def run_trial(
    data_split: DataSplit,
    monitor: Monitor,
    checkpoint_directory: Path | None,
    config: Config,
    trial: Trial,
    pruning_thresholds: list[float],
) -> Trial:
    """Fit `config`, and return `trial` with its result. An error fails the trial, and not the search.

    This is a `JobFunction`. An interrupted trial starts again, so it writes no checkpoints.
    """
    start_time, pruning_monitor = time.perf_counter(), PruningMonitor(pruning_thresholds)
    try:
        trial.loss = _fit_and_validate(PreparedData.from_config(config, data_split), pruning_monitor)
        trial.state = "complete"
    except TrialPruned:
        trial.state = "pruned"
    except Exception as error:
        if monitor.interrupted:
            raise
        trial.mark_failed(error)
    trial.curve = pruning_monitor.loss_curve
    trial.seconds = round(time.perf_counter() - start_time, 2)
    return trial


def _fit_and_validate(prepared: PreparedData, monitor: Monitor) -> float:
    """Fit on the validation folds, and return the validation loss in the units of `to_reported_loss`."""
    task = prepared.build_task(monitor, None)
    models = fit_folds(prepared.config.model_spec, task)

    def predict_batch(windows: Windows) -> tuple[Windows, np.ndarray]:
        point = np.maximum(models.predict_point(windows), compute_lower_bound(windows))
        validate_finite(point)
        return windows, point

    loss = compute_validation_loss(map_threaded(predict_batch, iter_scoring_batches(task.validation)), task.metric)
    _, reported_loss = to_reported_loss(loss, prepared.preprocessor.statistics, task.metric)
    return float(reported_loss)
