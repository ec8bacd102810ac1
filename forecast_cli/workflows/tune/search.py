"""The search strategy: which values each trial gets, and what the finished trials show."""

import math
import random
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from forecast_cli.errors import InputError
from forecast_cli.workflows.search_options import MAX_TRIALS, Dimension, Range, SearchOptions
from forecast_cli.workflows.tune.trial import Trial

DEFAULT_TRIAL_COUNT = 30
MAX_GRID_SIZE = 2**60
"""A grid point is addressed by one 64-bit index."""


class Search:
    """Suggests trials by grid, random or TPE search, and collects their results."""

    def __init__(self, dimensions: Mapping[str, Dimension], options: SearchOptions, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.method = options.method or _select_default_method(dimensions, options.trials or DEFAULT_TRIAL_COUNT)
        self.finished_trials: list[Trial] = []
        self._dimensions = dimensions
        self._seed = seed
        self._grid = _Grid(dimensions, options.trials, seed) if self.method == "grid" else None
        if self._grid:
            self.trial_count = self._grid.trial_count
        else:
            self.trial_count = options.trials or (MAX_TRIALS if options.time_limit else DEFAULT_TRIAL_COUNT)
        self._distributions = {key: _build_distribution(dimension) for key, dimension in dimensions.items()}
        self._study = optuna.create_study()

    def suggest_trial(self, number: int) -> Trial:
        """Return the trial with this number. It depends only on the seed, the number and the finished trials."""
        import optuna

        if self._grid:
            return Trial(number=number, point=self._grid.get_point(number))
        # A new sampler is seeded from the trial's number, so that a resumed search continues as it would have.
        sampler_class = optuna.samplers.TPESampler if self.method == "tpe" else optuna.samplers.RandomSampler
        self._study.sampler = sampler_class(seed=(self._seed * 1_000_003 + number) % 2**32)
        suggestion = self._study.ask(self._distributions)
        # Samplers ignore a failed trial. `add_result` adds it again, in the same way as a trial from a checkpoint.
        self._study.tell(suggestion, state=optuna.trial.TrialState.FAIL)
        return Trial(number=number, point=suggestion.params)

    def add_result(self, trial: Trial) -> None:
        """Record a trial that has completed, been pruned or failed."""
        from optuna.trial import TrialState, create_trial

        self.finished_trials.append(trial)
        # A failed trial is added as pruned, which TPE treats as poor. TPE would ignore a failure, and repeat it.
        state = TrialState.COMPLETE if trial.state == "complete" else TrialState.PRUNED
        self._study.add_trial(
            create_trial(params=trial.point, distributions=self._distributions, value=trial.loss, state=state)
        )

    @property
    def complete_trials(self) -> list[Trial]:
        return [trial for trial in self.finished_trials if trial.state == "complete"]

    def get_config_values(self, trial: Trial) -> dict[str, Any]:
        """Return the trial's value for each tuned config key."""
        values = {}
        for key, coordinate in trial.point.items():
            dimension = self._dimensions[key]
            values[key] = coordinate if isinstance(dimension, Range) else dimension[int(coordinate)]
        return values

    def find_best_trial(self) -> Trial | None:
        """Return the complete trial with the lowest loss, or None. A tie goes to the lower number."""
        return min(self.complete_trials, key=lambda trial: (trial.loss, trial.number), default=None)

    def compute_importance(self) -> dict[str, float]:
        """Return the relative importance of each tuned key, by PED-ANOVA (Watanabe et al., 2023)."""
        import optuna

        if len({trial.loss for trial in self.complete_trials}) < 2:
            return {}
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
            importances = optuna.importance.get_param_importances(self._study, evaluator=evaluator)
        return {key: float(importance) for key, importance in importances.items()}


class _Grid:
    """The points of a grid search, addressed by trial number.

    Optuna's `GridSampler` builds and shuffles a list of every point, so it can neither draw a few trials from a huge
    grid nor run a whole grid in the order of the config.
    """

    def __init__(self, dimensions: Mapping[str, Dimension], max_trial_count: int | None, seed: int) -> None:
        self._axes = {key: _build_grid_axis(key, dimension) for key, dimension in dimensions.items()}
        self._shape = [len(axis) for axis in self._axes.values()]
        size = math.prod(self._shape)
        self.trial_count = min(max_trial_count or size, size)
        if self.trial_count > MAX_TRIALS or size > MAX_GRID_SIZE:
            raise InputError(f"the grid has {size:,} points. Set --trials, or use search.method: tpe.", "tune")
        # A partial search samples from the whole grid, since its first points would not vary the first key.
        self._flat_indices = (
            range(size) if self.trial_count == size else random.Random(seed).sample(range(size), self.trial_count)
        )

    def get_point(self, number: int) -> dict[str, int | float]:
        indices = np.unravel_index(self._flat_indices[number], self._shape)
        return {key: axis[index] for (key, axis), index in zip(self._axes.items(), indices, strict=True)}


def _select_default_method(dimensions: Mapping[str, Dimension], max_trial_count: int) -> str:
    choice_counts = [len(dimension) for dimension in dimensions.values() if isinstance(dimension, list)]
    is_small_grid = len(choice_counts) == len(dimensions) and math.prod(choice_counts) <= max_trial_count
    return "grid" if is_small_grid else "tpe"


def _build_distribution(dimension: Dimension) -> Any:
    from optuna import distributions

    if isinstance(dimension, list):
        # Optuna supports only scalar choices, so it is given their indices.
        return distributions.CategoricalDistribution(list(range(len(dimension))))
    if dimension.is_integer:
        return distributions.IntDistribution(
            int(dimension.low), int(dimension.high), dimension.log, int(dimension.step or 1)
        )
    return distributions.FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)


def _build_grid_axis(key: str, dimension: Dimension) -> list[int | float]:
    if isinstance(dimension, list):
        return list(range(len(dimension)))
    step = dimension.step or 1
    value_count = int((dimension.high - dimension.low) / step + 1e-9) + 1
    if not (dimension.is_integer or dimension.step) or value_count > MAX_TRIALS:
        raise InputError(f"a grid cannot cover the range of {key}. Give it a step, or list the values.", f"tune.{key}")
    return [round(dimension.low + index * step, 12) for index in range(value_count)]
