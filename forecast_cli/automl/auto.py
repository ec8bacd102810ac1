"""The `auto` builder."""

from forecast_cli.automl.candidates import generate_candidates
from forecast_cli.automl.cost_model import Budget
from forecast_cli.automl.selection import ModelSelection
from forecast_cli.config.durations import Seconds
from forecast_cli.forecaster import Builder, Capabilities, FitTask, Forecaster, ModelState
from forecast_cli.windows.model_shape import ModelShape


class Auto(Builder):
    """Tries baselines, regressions, trees and networks at several lookbacks, and averages the best."""

    capabilities = Capabilities(is_trained=False, includes_validation=True)

    budget: Seconds = 120
    """The compute budget, in estimated seconds on a two-core machine. It does not depend on the wall clock, so a
    seed gives the same result on a busy machine."""
    time_limit: Seconds | None = None
    """The wall-clock time, in seconds or as a duration, after which no candidate is started. The run records whether
    it was reached. Default: five times `budget`, and at least 60 seconds."""

    def fit(self, task: FitTask) -> Forecaster:
        selection = ModelSelection(task, Budget(self.budget, self.time_limit or max(60, 5 * self.budget)))
        for candidate in generate_candidates(task, selection.leaderboard, selection.has_little_validation):
            selection.evaluate_candidate(candidate)
        return selection.build_ensemble()

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        raise ValueError("auto is saved as the ensemble that it selected")
