"""The `ensemble` builder."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from forecast_cli.config.options import raise_validation_error
from forecast_cli.config.training import Metric
from forecast_cli.forecaster import (
    Builder,
    Capabilities,
    FitTask,
    ForecastBatch,
    Forecaster,
    ModelState,
    add_key_prefix,
    strip_key_prefix,
)
from forecast_cli.metrics.losses import compute_pointwise_loss
from forecast_cli.metrics.validation_loss import compute_scaled_errors
from forecast_cli.models.model_spec import FittedModel, ModelSpec
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows

MAX_WEIGHTING_POINTS = 250_000
GREEDY_ROUNDS = 20
CROSS_FITTING_BLOCKS = 5


class Ensemble(Builder):
    """A weighted mean of other models and their quantiles, with weights from validation (Caruana et al., 2004)."""

    capabilities = Capabilities(is_trained=False)

    members: Annotated[list[ModelSpec], Field(min_length=1, max_length=64)]
    """The models to average. Each is a `model:` section, and may add its own `lookback`, `transform` and `train`."""
    weights: list[Annotated[float, Field(ge=0)]] | None = None
    """One weight for each member, normalized to sum to 1. Default: fitted on validation, or equal without any."""

    @model_validator(mode="after")
    def _validate_weight_count(self) -> Self:
        if self.weights is not None and (len(self.weights) != len(self.members) or not sum(self.weights)):
            raise_validation_error(
                {"weights": f"expected {len(self.members)} weights, one for each member, and not all 0"}
            )
        return self

    @property
    def runs_code(self) -> bool:
        return any(member.model.runs_code for member in self.members)

    def validate_task(self, task: FitTask) -> None:
        for member in self.members:
            member.validate_task(task)

    def fit(self, task: FitTask) -> Forecaster:
        members = [spec.fit(task.with_checkpoint_subdirectory(str(index))) for index, spec in enumerate(self.members)]
        if self.weights is not None or not len(task.validation):
            return EnsembleForecaster.from_weights(members, np.array(self.weights or [1.0] * len(members)))
        windows = sample_weighting_windows(task.validation)
        errors = [
            compute_scaled_errors(windows, _predict_member(member, windows).point, task.metric) for member in members
        ]
        return EnsembleForecaster.from_errors(members, np.stack(errors), windows, task.metric)

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        members = [spec.restore(strip_key_prefix(str(index), state)) for index, spec in enumerate(self.members)]
        return EnsembleForecaster(self, members)


def sample_weighting_windows(validation: Windows) -> Windows:
    return validation.sample(MAX_WEIGHTING_POINTS // validation.shape.outputs)


def fit_greedy_weights(errors: np.ndarray, metric: Metric) -> np.ndarray:
    """Return member weights by forward selection with replacement. `errors` has shape (member_count, ...)."""
    member_count = len(errors)
    errors = errors.reshape(member_count, -1)
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    best_loss, best_weights = np.inf, np.full(member_count, 1 / member_count)
    if not errors.size:
        return best_weights
    selection_counts, error_sum = np.zeros(member_count), np.zeros(errors.shape[1])
    for size in range(1, GREEDY_ROUNDS + 1):
        losses = [compute_pointwise_loss(metric, (error_sum + member_errors) / size).mean() for member_errors in errors]
        selected = int(np.argmin(losses))
        selection_counts[selected] += 1
        error_sum += errors[selected]
        if losses[selected] < best_loss * (1 - 1e-9):
            best_loss, best_weights = losses[selected], selection_counts / size
    return best_weights


def _predict_member(member: FittedModel, windows: Windows) -> ForecastBatch:
    forecast, transform, dataset = member.predict(windows), member.spec.transform, windows.dataset
    if not (transform and transform.log and windows.base_encoded.has_negatives) or dataset.is_table:
        return forecast
    # A log member reads negative targets as 0, so the mean negative part of the last season is added back.
    last_season = dataset.targets.take(windows.get_lagged_rows(np.arange(dataset.season)), axis=0)
    negative_part = np.fmin(last_season, 0).mean(axis=1, keepdims=True)
    return forecast.map_arrays(lambda values: values + negative_part)


@dataclass(frozen=True)
class _CrossFittedWeights:
    """For each consecutive block of validation windows, the weights that were fitted on the other blocks."""

    block_starts: np.ndarray
    """Shape (block_count - 1,): the first origin of every block but the first."""
    weights: np.ndarray
    """Shape (block_count, member_count)."""


@dataclass
class EnsembleForecaster(Forecaster):
    """The weighted mean of fitted members."""

    options: Ensemble
    members: list[FittedModel]
    cross_fitted: _CrossFittedWeights | None = None
    selected_options: Ensemble | None = None
    fit_metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_weights(cls, members: list[FittedModel], weights: np.ndarray) -> EnsembleForecaster:
        specs = [member.spec for member in members]
        return cls(Ensemble(builder="ensemble", members=specs, weights=list(weights / weights.sum())), members)

    @classmethod
    def from_errors(
        cls, members: list[FittedModel], errors: np.ndarray, windows: Windows, metric: Metric
    ) -> EnsembleForecaster:
        """Fit the weights to the members' scaled `errors` on `windows`: (member_count, window_count, ...)."""
        ensemble = cls.from_weights(members, fit_greedy_weights(errors, metric))
        if len(windows) > 1 and len(members) > 1:
            blocks = np.array_split(np.arange(len(windows)), min(CROSS_FITTING_BLOCKS, len(windows)))
            ensemble.cross_fitted = _CrossFittedWeights(
                block_starts=windows.origins[[block[0] for block in blocks[1:]]],
                weights=np.array([fit_greedy_weights(np.delete(errors, block, axis=1), metric) for block in blocks]),
            )
        return ensemble

    def predict(self, windows: Windows) -> ForecastBatch:
        return self._combine_members(windows, np.array([self.options.weights]))

    def predict_out_of_fold(self, windows: Windows) -> ForecastBatch:
        if self.cross_fitted is None:
            return self.predict(windows)
        block_indices = np.searchsorted(self.cross_fitted.block_starts, windows.origins, side="right")
        return self._combine_members(windows, self.cross_fitted.weights[block_indices])

    def _combine_members(self, windows: Windows, point_weights: np.ndarray) -> ForecastBatch:
        """Average the members. `point_weights` has shape (window_count, member_count) or (1, member_count).

        A quantile is the weighted mean over the members that have that level. It is not shifted with the point of the
        other members, which would move it off a bound such as zero. It always uses the final weights, so that
        calibration and prediction see the same levels.
        """
        point = np.zeros(())
        quantile_sums: dict[float, np.ndarray] = {}
        weight_sums: dict[float, float] = {}
        for member, weight, window_weights in zip(
            self.members, self.options.weights or (), point_weights.T, strict=True
        ):
            if not (weight or window_weights.any()):
                continue
            forecast = _predict_member(member, windows)
            point = point + forecast.point * window_weights[:, None, None]
            if weight:
                for level, quantile in forecast.quantiles.items():
                    quantile_sums[level] = quantile_sums.get(level, 0) + weight * quantile
                    weight_sums[level] = weight_sums.get(level, 0) + weight
        quantiles = {level: quantile_sum / weight_sums[level] for level, quantile_sum in quantile_sums.items()}
        return ForecastBatch(point, quantiles).map_arrays(windows.to_model_units)

    def get_context_length(self, window_spec: WindowSpec) -> int:
        return max(member.get_context_length(window_spec) for member in self.members)

    def get_min_context_length(self, window_spec: WindowSpec) -> int:
        return max(member.get_min_context_length(window_spec) for member in self.members)

    def get_selected_options(self) -> Builder | None:
        return self.selected_options

    def get_state(self) -> ModelState:
        state: ModelState = {}
        for index, member in enumerate(self.members):
            state |= add_key_prefix(str(index), member.get_state())
        return state

    def get_fit_metadata(self) -> dict[str, Any]:
        return self.fit_metadata
