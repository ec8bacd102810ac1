"""`ModelSelection`: fits candidates within a budget, ranks them by validation loss, and ensembles the best."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from forecast_cli.automl.candidates import format_candidate
from forecast_cli.automl.cost_model import Budget, CandidateCost, estimate_candidate_cost
from forecast_cli.automl.leaderboard import Candidate, Leaderboard
from forecast_cli.config.training import Metric
from forecast_cli.errors import ForecastError, MissingLibraryError
from forecast_cli.forecaster import FitTask
from forecast_cli.metrics.effective_sample_size import MIN_EFFECTIVE_WINDOWS, count_effective_windows
from forecast_cli.metrics.validation_loss import compute_scaled_errors, compute_validation_loss, to_reported_loss
from forecast_cli.models.cross_validation import fit_folds
from forecast_cli.models.ensemble import Ensemble, EnsembleForecaster, fit_greedy_weights, sample_weighting_windows
from forecast_cli.models.model_spec import FittedModel, ModelSpec
from forecast_cli.windows.windows import Windows

MAX_INVERSE_ERROR_MEMBERS = 5
MIN_MEMBER_WEIGHT = 0.09
"""A smaller weight is mostly chance, and its member costs as much as any other."""


@dataclass
class _CandidateResult:
    candidate: Candidate
    spec: ModelSpec
    model: FittedModel
    errors: np.ndarray
    """The scaled errors on the selection windows, shape (window_count, horizon, target_count)."""
    loss: float
    elapsed_seconds: float
    cost: CandidateCost


class ModelSelection:
    """The state of one `auto` fit. Call `evaluate_candidate` for each candidate, then `build_ensemble`."""

    def __init__(self, task: FitTask, budget: Budget) -> None:
        self.leaderboard = Leaderboard()
        self.has_little_validation = _count_independent_units(task.validation) < MIN_EFFECTIVE_WINDOWS
        self._task, self._budget = task, budget
        # Without validation, only baselines are tried. They have no fitted parameters, so training can rank them.
        self._windows = sample_weighting_windows(task.validation if len(task.validation) else task.train)
        self._considered_specs: list[ModelSpec] = []
        self._results: list[_CandidateResult] = []
        self._unavailable_builders: dict[str, str] = {}
        """The error of each builder whose library does not load."""

    def evaluate_candidate(self, candidate: Candidate) -> None:
        """Fit and score `candidate`, unless it is a duplicate, cannot be ranked or exceeds the budget."""
        task, is_first = self._task, not self._results
        configured_transform = task.train.transform.model_dump(exclude_defaults=True)
        spec = ModelSpec.model_validate(
            candidate | {"transform": candidate.get("transform", {}) | configured_transform}
        )
        builder, is_trained = spec.model.builder, spec.model.capabilities.is_trained
        if spec in self._considered_specs or (not is_first and is_trained and not len(task.validation)):
            return
        self._considered_specs.append(spec)
        if (not is_first and not len(self._windows)) or builder in self._unavailable_builders:
            return
        try:
            cost = estimate_candidate_cost(spec, task, len(self._windows))
            if is_first or not is_trained or self._budget.admit_candidate(cost, self._sum_member_seconds()):
                self._budget.spent_seconds += cost.selection_seconds
                self._fit_candidate(candidate, spec, cost)
        except MissingLibraryError as error:
            self._unavailable_builders[builder] = str(error)
            task.monitor.note(f"Continuing without {builder}: {error}")
        except ForecastError as error:
            if is_first:
                raise
            task.monitor.note(f"Skipped {format_candidate(candidate)}: {str(error).splitlines()[0]}")

    def _fit_candidate(self, candidate: Candidate, spec: ModelSpec, cost: CandidateCost) -> None:
        task, budget, windows, start_time = self._task, self._budget, self._windows, time.perf_counter()
        label = f"trying {format_candidate(candidate):.50}"
        task.monitor.progress(label, int(budget.spent_seconds), int(budget.total_seconds) + 1)
        models = fit_folds(spec, task.with_checkpoint_subdirectory(str(len(self._considered_specs))))
        errors, loss = np.zeros(0), 0.0
        if len(windows):
            point = models.predict_point(windows)
            errors = compute_scaled_errors(windows, point, task.metric)
            loss = compute_validation_loss([(windows, point)], task.metric)
        if np.isfinite(loss):
            self.leaderboard.add_result(candidate, loss)
            elapsed_seconds = time.perf_counter() - start_time
            self._results.append(_CandidateResult(candidate, spec, models.first, errors, loss, elapsed_seconds, cost))

    def _compute_weights(self) -> np.ndarray:
        """Return the weight of each result in the ensemble, with 0 for those that are not members."""
        metric = self._task.metric
        if self.has_little_validation:
            weights = _compute_inverse_error_weights(np.array([result.loss for result in self._results]), metric)
        else:
            weights = fit_greedy_weights(np.stack([result.errors for result in self._results]), metric)
        return np.where(weights >= min(MIN_MEMBER_WEIGHT, weights.max()), weights, 0)

    def _sum_member_seconds(self) -> float:
        return sum(self._results[index].cost.member_seconds for index in np.flatnonzero(self._compute_weights()))

    def build_ensemble(self) -> EnsembleForecaster:
        """Return the ensemble of the best candidates, and report the leaderboard."""
        task, budget = self._task, self._budget
        weights = self._compute_weights()
        member_indices = np.flatnonzero(weights).tolist()
        members = [self._results[index] for index in member_indices]
        models = [member.model for member in members]
        if self.has_little_validation:
            task.monitor.note("Validation is too short to select reliably, so the best simple models are averaged.")
            ensemble = EnsembleForecaster.from_weights(models, weights[member_indices])
        else:
            errors = np.stack([member.errors for member in members])
            ensemble = EnsembleForecaster.from_errors(models, errors, self._windows, task.metric)
        ensemble.selected_options = Ensemble(
            builder="ensemble",
            members=[member.spec for member in members],
            weights=ensemble.options.weights if self.has_little_validation else None,
        )

        rows = self._build_leaderboard_rows(dict(zip(member_indices, ensemble.options.weights or (), strict=True)))
        task.monitor.table("Leaderboard", rows)
        if budget.rejected_count:
            task.monitor.note(
                f"{budget.rejected_count} more candidates would not fit in model.budget ({budget.total_seconds:g} s)."
            )
        if budget.is_time_limit_hit:
            task.monitor.note("model.time_limit was reached, so another machine may select other models.")
        ensemble.fit_metadata = {
            "leaderboard": rows,
            "estimated_seconds": round(budget.spent_seconds, 1),
            "time_limit_hit": budget.is_time_limit_hit,
            "unavailable_builders": self._unavailable_builders,
        }
        return ensemble

    def _build_leaderboard_rows(self, weight_by_index: dict[int, float]) -> list[dict[str, Any]]:
        task, rows = self._task, []
        split_name = "validation" if len(task.validation) else "train"
        for index, result in sorted(enumerate(self._results), key=lambda item: item[1].loss):
            loss_name, loss = to_reported_loss(result.loss, task.train.base_encoded.statistics, task.metric)
            rows.append(
                {
                    "model": format_candidate(result.candidate),
                    "lookback": result.candidate.get("lookback"),
                    f"{split_name}_{loss_name}": loss,
                    "weight": weight_by_index.get(index),
                    "seconds": round(result.elapsed_seconds, 1),
                }
            )
        return rows


def _count_independent_units(validation: Windows) -> int:
    """Count a table's rows, or else the effective windows or the series, whichever are more."""
    if validation.dataset.is_table:
        return len(validation)
    effective_windows = count_effective_windows(validation.steps, validation.window_spec.max_lead)
    return max(effective_windows, len(np.unique(validation.series)))


def _compute_inverse_error_weights(losses: np.ndarray, metric: Metric) -> np.ndarray:
    """Weight the best few candidates by the inverse fourth power of their error. Nothing is fitted."""
    squared_errors = np.maximum(losses if metric == "mse" else losses**2, 1e-30)
    weights = (squared_errors.min() / squared_errors) ** 2
    weights[np.argsort(losses, kind="stable")[MAX_INVERSE_ERROR_MEMBERS:]] = 0
    return weights / weights.sum()
