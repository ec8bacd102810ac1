"""The training loop of a network: epochs, validation, early stopping and checkpoints.

It replaces `keras.Model.fit` so that missing targets are masked, each call into TensorFlow runs many steps, and a
resumed run is bit-identical to an uninterrupted one.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from forecast_cli.config.training import MAX_DEFAULT_STEPS_PER_EPOCH
from forecast_cli.errors import ForecastError, InputError
from forecast_cli.forecaster import FitTask
from forecast_cli.metrics.losses import compute_pointwise_loss
from forecast_cli.networks.backends.tensorflow.train_step import TrainStepRunner
from forecast_cli.networks.checkpoint import Checkpoint
from forecast_cli.networks.model_factory import build_optimizer
from forecast_cli.networks.network import Network
from forecast_cli.networks.schedules import compute_learning_rates, count_epochs_since_best

MAX_VALIDATION_WINDOWS = 20_000
MAX_WEIGHT_MAGNITUDE = 1e12
"""A weight of this absolute value counts as divergence."""
CHECKPOINT_FILE_NAME = "epoch.npz"


def get_batch_size(task: FitTask) -> int:
    """Return `train.batch_size` as a number, limited to the number of training windows."""
    batch_size = task.train_options.batch_size
    return min(batch_size, len(task.train)) if isinstance(batch_size, int) else len(task.train)


class Trainer:
    """Trains a network in place. `history` has one record for each completed epoch, as `Monitor.epoch` receives it."""

    def __init__(self, network: Network, task: FitTask) -> None:
        self.history: list[dict[str, float]] = []
        self._network = network
        self._task = task
        self._options = task.train_options
        self._batch_size = get_batch_size(task)
        default_steps = min(math.ceil(len(task.train) / self._batch_size), MAX_DEFAULT_STEPS_PER_EPOCH)
        self._steps_per_epoch = self._options.steps_per_epoch or default_steps
        self._validation_windows = task.validation.sample(MAX_VALIDATION_WINDOWS)
        self._early_stopping_epochs = self._options.patience if len(self._validation_windows) else None
        self._optimizer = build_optimizer(self._options)
        self._optimizer.build(network.model.trainable_variables)
        self._step_runner = TrainStepRunner(network, self._optimizer, task, self._steps_per_epoch)
        self._variables = [*network.model.variables, *self._optimizer.variables]
        self._best_weights: list[np.ndarray] = []

    @property
    def best_epoch(self) -> int:
        """The epoch whose weights are kept, counted from 1. Without early stopping, it is the last one."""
        if self._early_stopping_epochs is None:
            return len(self.history)
        return len(self.history) - count_epochs_since_best(self._monitored_losses)

    @property
    def _monitored_losses(self) -> list[float]:
        return [record.get("validation_loss", record["loss"]) for record in self.history]

    def run(self) -> None:
        """Train from the task's checkpoint, if there is one, and leave the best epoch's weights in the model."""
        directory = self._task.checkpoint_directory
        checkpoint_path = None if directory is None else directory / CHECKPOINT_FILE_NAME
        if checkpoint_path is not None and checkpoint_path.exists():
            self._restore_checkpoint(checkpoint_path)
        while len(self.history) < self._options.epochs and not self._should_stop_early():
            self.history.append(self.run_epoch())
            if self.best_epoch == len(self.history):
                with self._use_final_weights():
                    self._best_weights = self._network.model.get_weights()
            if checkpoint_path is not None:
                values = [variable.numpy() for variable in self._variables]
                Checkpoint(self.history, values, self._best_weights).write(checkpoint_path)
            self._task.monitor.epoch(self.history[-1], self._options.epochs)
        self._network.model.set_weights(self._best_weights)

    def run_epoch(self) -> dict[str, float]:
        """Train for one epoch and return its history record. Raise `ForecastError` if training diverges."""
        start_time = time.perf_counter()
        epoch = len(self.history) + 1
        learning_rates = compute_learning_rates(self._options, self._steps_per_epoch, self._monitored_losses)
        batch_indices = self._sample_batch_indices(epoch)
        loss_sum = 0.0
        for start in range(0, self._steps_per_epoch, self._step_runner.steps_per_call):
            stop = min(start + self._step_runner.steps_per_call, self._steps_per_epoch)
            loss_sum += self._step_runner.run_steps(batch_indices[start:stop], learning_rates[start:stop])
            if not math.isfinite(loss_sum):
                raise self._make_divergence_error(epoch)
            self._task.monitor.progress(f"epoch {epoch}", stop, self._steps_per_epoch)
        record = {"epoch": epoch, "loss": loss_sum / self._steps_per_epoch}
        if len(self._validation_windows):
            with self._use_final_weights():
                record["validation_loss"] = self._compute_validation_loss()
        if not self._has_bounded_weights() or not all(map(math.isfinite, record.values())):
            raise self._make_divergence_error(epoch)
        record["learning_rate"] = float(learning_rates[-1])
        record["seconds"] = round(time.perf_counter() - start_time, 3)
        return record

    def _should_stop_early(self) -> bool:
        if self._early_stopping_epochs is None:
            return False
        return count_epochs_since_best(self._monitored_losses) >= self._early_stopping_epochs

    def _restore_checkpoint(self, path: Path) -> None:
        checkpoint = Checkpoint.read(path)
        if [value.shape for value in checkpoint.variables] != [tuple(variable.shape) for variable in self._variables]:
            raise InputError(f"{path} does not match this model's variable shapes. Delete it to restart this fit.")
        for variable, value in zip(self._variables, checkpoint.variables, strict=True):
            variable.assign(value)
        self.history = checkpoint.history
        self._best_weights = checkpoint.best_weights

    @contextmanager
    def _use_final_weights(self) -> Iterator[None]:
        """With the optimizer's `use_ema`, replace the weights with their moving averages inside the block."""
        model = self._network.model
        training_weights = model.get_weights() if self._optimizer.use_ema else None
        self._optimizer.finalize_variable_values(model.trainable_variables)
        yield
        if training_weights is not None:
            model.set_weights(training_weights)

    def _sample_batch_indices(self, epoch: int) -> np.ndarray:
        """Return shuffled window indices with shape (steps, batch_size).

        The last batch is completed from another permutation, so that all batches have the same shape.
        """
        generator = np.random.default_rng([self._task.seed, epoch])
        window_count = len(self._task.train)
        sample_count = self._steps_per_epoch * self._batch_size
        permutations = [
            generator.choice(window_count, min(window_count, sample_count), replace=False)
            for _ in range(math.ceil(sample_count / window_count))
        ]
        return np.concatenate(permutations)[:sample_count].reshape(self._steps_per_epoch, self._batch_size)

    def _compute_validation_loss(self) -> float:
        loss_sum = loss_count = 0
        for batch in self._validation_windows.iter_batches(self._network.shape.outputs):
            targets = batch.gather_targets()
            errors = (targets[..., None] - self._network.predict(batch))[~np.isnan(targets)]
            losses = compute_pointwise_loss(self._options.loss, errors)
            loss_sum += losses.sum()
            loss_count += losses.size
        return float(loss_sum / loss_count)

    def _has_bounded_weights(self) -> bool:
        weights = self._network.model.trainable_variables
        return all(np.abs(weight.numpy()).max(initial=0) < MAX_WEIGHT_MAGNITUDE for weight in weights)

    def _make_divergence_error(self, epoch: int) -> ForecastError:
        return ForecastError(
            f"training diverged in epoch {epoch}: the loss is not finite, or a weight exceeds "
            f"{MAX_WEIGHT_MAGNITUDE:g}.\n"
            f"Lower train.learning_rate (now {self._options.learning_rate:g}), or set train.clip_norm."
        )
