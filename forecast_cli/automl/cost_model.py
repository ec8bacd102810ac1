"""The compute budget of `auto`, which is charged with the builders' own cost estimates."""

import time
from dataclasses import dataclass

from forecast_cli.forecaster import FitTask
from forecast_cli.models.model_spec import ModelSpec

SCORING_PASSES = 4
"""A member forecasts validation for calibration, then validation, test and a training sample for the scores."""
REFIT_COST_FACTOR = 1.2
"""The refit with the validation rows, relative to the first fit."""


@dataclass(frozen=True)
class CandidateCost:
    """In estimated seconds."""

    selection_seconds: float
    """To fit the candidate on every fold, and compute its validation loss."""
    member_seconds: float
    """To refit, calibrate and score it, if it becomes a member of the ensemble."""


def estimate_candidate_cost(spec: ModelSpec, task: FitTask, selection_window_count: int) -> CandidateCost:
    cost = spec.estimate_cost(task)
    fit_seconds = cost.fit_seconds * (1 + len(task.refit_folds))
    refit_seconds = 0 if task.train_options.include_validation is False else REFIT_COST_FACTOR * cost.fit_seconds
    return CandidateCost(
        selection_seconds=fit_seconds + cost.predict_seconds_per_window * selection_window_count,
        member_seconds=refit_seconds + cost.predict_seconds_per_window * len(task.validation) * SCORING_PASSES,
    )


class Budget:
    """Decides which candidates are fitted, from `total_seconds` of estimated work and a wall-clock `time_limit`."""

    def __init__(self, total_seconds: float, time_limit: float) -> None:
        self.total_seconds = total_seconds
        self.spent_seconds = 0.0
        self.rejected_count = 0
        self.is_time_limit_hit = False
        self._deadline = time.monotonic() + time_limit

    def admit_candidate(self, cost: CandidateCost, reserved_seconds: float) -> bool:
        """Return whether a candidate fits, given the `member_seconds` reserved for the current ensemble."""
        # A new member usually replaces some of the current ones.
        final_seconds = max(reserved_seconds, reserved_seconds / 2 + cost.member_seconds)
        if self.spent_seconds + cost.selection_seconds + final_seconds > self.total_seconds:
            self.rejected_count += 1
            return False
        self.is_time_limit_hit |= time.monotonic() > self._deadline
        return not self.is_time_limit_hit
