"""The `trees` builder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from forecast_cli.config.options import OneOrMore, PositiveInt
from forecast_cli.config.training import TrainOptions
from forecast_cli.cost import SECONDS_PER_VALUE, CostEstimate, estimate_gather_seconds
from forecast_cli.errors import MissingLibraryError
from forecast_cli.forecaster import Builder, Capabilities, FitTask, ForecastBatch, Forecaster, ModelState
from forecast_cli.models.trees.features import build_tree_features, count_features
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.windows import Windows

MAX_VALIDATION_ROWS = 50_000
ROUNDS_WITHOUT_VALIDATION = 200
SECONDS_PER_BOOSTED_VALUE = 0.9e-9
"""One feature of one row in one boosting round, for trees of 31 leaves."""
SECONDS_PER_TREE_PREDICTION = 1.5e-8

PositiveFraction = Annotated[float, Field(gt=0, le=1)]


class _Rows(NamedTuple):
    features: np.ndarray
    labels: np.ndarray


class Trees(Builder):
    """LightGBM (Ke et al., 2017) on lags, differences, rolling means and covariates."""

    capabilities = Capabilities(default_center="mean")

    rounds: Annotated[list[PositiveInt], OneOrMore] | None = None
    """The number of trees; for a table, one number or one for each target. Default: the best on validation."""
    max_rounds: PositiveInt = 1_000
    """The largest number of trees that early stopping may select, if `rounds` is not set."""
    learning_rate: PositiveFraction = 0.05
    """The shrinkage factor on each tree's output."""
    leaves: Annotated[PositiveInt, Field(ge=2, le=4_096)] = 31
    """The largest number of leaves in a tree."""
    min_leaf_rows: PositiveInt = 20
    """The least number of training rows in a leaf. It is capped at a tenth of all rows."""
    feature_share: PositiveFraction = 0.5
    """The fraction of the features that each split may choose from."""
    random_splits: bool = False
    """Try one random threshold for each feature (extremely randomized trees), which gives smoother forecasts."""
    loss: Literal["mae", "mse"] | None = None
    """The training objective. Default: `evaluate.metric`."""
    anchor: bool = False
    """Fit the trees to the difference from the seasonal naive forecast."""
    max_rows: Annotated[PositiveInt, Field(le=10_000_000)] = 200_000
    """The largest number of training rows, beyond which they are sampled. A window has a row for each step and
    target."""

    def validate_task(self, task: FitTask) -> None:
        _import_lightgbm()

    def fit(self, task: FitTask) -> Forecaster:
        self.validate_task(task)
        options = self.replace(loss=self.loss or task.metric)
        train = self._sample_rows(task.train, self.max_rows, task.seed)
        validation = None
        if len(task.validation) and self.rounds is None:
            validation = self._sample_rows(task.validation, MAX_VALIDATION_ROWS, task.seed)
        boosters = []
        for index, targets in enumerate(_get_target_groups(task.train.shape)):
            rounds = self.rounds[index % len(self.rounds)] if self.rounds else None
            validation_rows = _select_observed_rows(validation, targets) if validation else None
            boosters.append(
                options._train_booster(_select_observed_rows(train, targets), validation_rows, rounds, task)
            )
        fitted_rounds = [max(1, booster.num_trees()) for booster in boosters]
        return _LightGBMForecaster(options.replace(rounds=fitted_rounds), boosters)

    def _sample_rows(self, windows: Windows, max_rows: int, seed: int) -> _Rows:
        """Return features (sample_count, target_count, feature_count) and labels, from evenly spaced steps."""
        horizon, target_count = windows.window_spec.horizon, windows.encoded.target_count
        windows = windows.sample(max_rows // (target_count * min(horizon, 4)))
        step_count = int(np.clip(max_rows // (len(windows) * target_count), 1, horizon))
        generator = np.random.default_rng(seed)
        feature_batches, label_batches = [], []
        for batch in _iter_batches(windows, step_count):
            first_indices = generator.integers(horizon, size=(len(batch), 1))
            horizon_indices = (first_indices + np.arange(step_count) * horizon // step_count) % horizon
            features, anchor, label_scale = build_tree_features(batch, horizon_indices, self.anchor)
            targets = np.take_along_axis(batch.gather_targets(), horizon_indices[..., None], axis=1)
            feature_batches.append(features.reshape(-1, *features.shape[2:]))
            label_batches.append(((targets - anchor) / label_scale).reshape(-1, target_count))
        return _Rows(np.concatenate(feature_batches), np.concatenate(label_batches))

    def _train_booster(self, train: _Rows, validation: _Rows | None, rounds: int | None, task: FitTask) -> Any:
        lightgbm = _import_lightgbm()
        features, labels = train
        if not len(labels):
            features, labels = np.zeros((1, features.shape[1])), np.zeros(1)
        parameters = {
            "objective": "l1" if self.loss == "mae" else "l2",
            "metric": "l1" if task.metric == "mae" else "l2",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": min(self.min_leaf_rows, max(1, len(labels) // 10)),
            "min_data_in_bin": 1,
            "feature_fraction_bynode": self.feature_share,
            "extra_trees": self.random_splits,
            "max_bin": 63 if len(labels) > 20_000 else 255,
            "seed": task.seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1 if features.size < 200_000 else 0,
            "verbosity": -1,
        }
        dataset = lightgbm.Dataset(features, labels, params=parameters)
        if validation is None or not len(validation.labels):
            return lightgbm.train(parameters, dataset, rounds or min(self.max_rounds, ROUNDS_WITHOUT_VALIDATION))
        return lightgbm.train(
            parameters,
            dataset,
            self.max_rounds,
            valid_sets=[dataset.create_valid(validation.features, validation.labels)],
            callbacks=[lightgbm.early_stopping(max(30, self.max_rounds // 20), verbose=False)],
        )

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        texts = [state[f"trees_{index}.txt"] for index in range(len(_get_target_groups(shape)))]
        return _LightGBMForecaster(self, [_import_lightgbm().Booster(model_str=text) for text in texts])

    def estimate_cost(self, train: Windows, train_options: TrainOptions) -> CostEstimate:
        shape, feature_count = train.shape, count_features(train)
        row_count = min(self.max_rows, len(train) * shape.outputs)
        relative_depth = self.leaves.bit_length() / 5
        gather_seconds = 4 * estimate_gather_seconds(shape)
        feature_seconds = min(len(train), row_count / shape.targets) * gather_seconds
        feature_seconds += row_count * feature_count * 20 * SECONDS_PER_VALUE
        histogram_seconds = row_count * feature_count * SECONDS_PER_BOOSTED_VALUE * relative_depth
        split_seconds = 2e-7 * self.leaves * feature_count
        boosting_seconds = self.max_rounds * (histogram_seconds + split_seconds) * len(_get_target_groups(shape))
        row_seconds = 4 * feature_count * SECONDS_PER_VALUE
        row_seconds += self.max_rounds * relative_depth * SECONDS_PER_TREE_PREDICTION
        return CostEstimate(feature_seconds + boosting_seconds, gather_seconds + shape.outputs * row_seconds)


def _import_lightgbm() -> Any:
    # OpenMP's threads spin while they wait, which makes boosting many times slower on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    try:
        return import_module("lightgbm")
    except (OSError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise MissingLibraryError(
            f"trees needs LightGBM and an OpenMP runtime, which did not load ({cause}). "
            "Install the runtime: `brew install libomp` on macOS, `apt-get install libgomp1` on Debian or Ubuntu.",
            "model",
        ) from None


def _get_target_groups(shape: ModelShape) -> list[slice]:
    """Return the targets of each booster. A table has no history that tells its targets apart, so each gets one."""
    return [slice(None)] if shape.lookback else [slice(index, index + 1) for index in range(shape.targets)]


def _select_observed_rows(rows: _Rows, targets: slice) -> _Rows:
    is_observed = ~np.isnan(rows.labels[:, targets])
    return _Rows(rows.features[:, targets][is_observed], rows.labels[:, targets][is_observed])


def _iter_batches(windows: Windows, step_count: int) -> Iterator[Windows]:
    shape = windows.shape
    typical_feature_count = 100
    values_per_window = shape.lookback * shape.channels + typical_feature_count * step_count * shape.targets
    return windows.iter_batches(values_per_window, 4_000_000)


@dataclass
class _LightGBMForecaster(Forecaster):
    options: Trees
    boosters: list[Any]

    def predict(self, windows: Windows) -> ForecastBatch:
        shape, points = windows.shape, []
        for batch in _iter_batches(windows, shape.horizon):
            horizon_indices = np.tile(np.arange(shape.horizon), (len(batch), 1))
            features, anchor, label_scale = build_tree_features(batch, horizon_indices, self.options.anchor)
            outputs = [
                booster.predict(features[:, :, targets].reshape(-1, features.shape[-1]))
                for booster, targets in zip(self.boosters, _get_target_groups(shape), strict=True)
            ]
            points.append(anchor + label_scale * np.stack(outputs, axis=-1).reshape(anchor.shape))
        return ForecastBatch(np.concatenate(points))

    def get_state(self) -> ModelState:
        return {f"trees_{index}.txt": booster.model_to_string() for index, booster in enumerate(self.boosters)}
