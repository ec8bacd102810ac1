"""The candidates of `auto`, cheapest first. This is the only part of `automl` that names builders.

The generators are lazy: each candidate is scored before the next is made, so later ones vary the best so far.
"""

from collections.abc import Iterator

import numpy as np

from forecast_cli.automl.leaderboard import Candidate, Leaderboard
from forecast_cli.data.seasonal_periods import get_seasonal_periods
from forecast_cli.forecaster import FitTask
from forecast_cli.models.baseline_set import get_baseline_specs
from forecast_cli.windows.window_spec import get_max_lookback

MAX_LOOKBACK = 1_024
SHORT_LOOKBACK = 48
FIXED_PENALTY_PER_LAG = 0.002
MIN_NONLINEAR_SAMPLES = 60
MIN_NETWORK_SAMPLES = 5_000
NETWORK_BATCH_SIZE = 128

_DISPLAYED_OPTIONS = "season strategy center log rescale targets_only robust anchor random_splits leaves connections"


def format_candidate(candidate: Candidate) -> str:
    """Return the builder's name and the options that tell its candidates apart, such as "linear log"."""
    options = candidate | candidate.get("transform", {})
    keys = [key for key in _DISPLAYED_OPTIONS.split() if options.get(key)]
    return " ".join([candidate["builder"], *(key if options[key] is True else f"{key}={options[key]}" for key in keys)])


def generate_candidates(task: FitTask, leaderboard: Leaderboard, has_little_validation: bool) -> Iterator[Candidate]:
    """Yield the candidates for `task`.

    With `has_little_validation`, only baselines and regressions with a fixed penalty are tried, because a flexible
    model could have the least validation loss by chance.
    """
    train = task.train
    for spec in get_baseline_specs(train).values():
        yield spec.model_dump()
    can_take_log = bool((train.base_encoded.statistics.minimum >= 0).all()) and not train.base_encoded.has_negatives
    if train.dataset.is_table:
        yield from _generate_tabular_candidates(len(train), can_take_log, leaderboard)
        return
    if len(train) < 4:
        return

    lookbacks = _get_lookbacks(task)
    if has_little_validation:  # A window shorter than the horizon could also win only by chance.
        window_spec = train.window_spec
        long_enough = [lookback for lookback in lookbacks if lookback * window_spec.every >= window_spec.max_lead]
        lookbacks = long_enough or lookbacks[-1:]
    for lookback in lookbacks:
        candidate: Candidate = {"builder": "linear", "lookback": lookback}
        if has_little_validation:
            candidate["penalty"] = max(0.1, FIXED_PENALTY_PER_LAG * lookback)
        yield candidate

    linear = leaderboard.get_best_candidate("linear") or {"builder": "linear", "lookback": lookbacks[0]}
    if can_take_log:
        yield linear | {"transform": {"log": True}}
    if not has_little_validation:  # Mean reversion takes many windows to detect.
        yield linear | {"transform": {"center": "none"}}
    yield linear | {"transform": {"rescale": True}}
    if train.shape.has_covariates:
        yield linear | {"transform": {"targets_only": True}}

    sample_count = len(train) * train.shape.targets
    if has_little_validation or sample_count < MIN_NONLINEAR_SAMPLES:
        return
    yield (leaderboard.get_best_candidate("linear") or linear) | {"robust": True}
    yield from _generate_random_feature_candidates(task, lookbacks, linear["lookback"], leaderboard)
    if leaderboard.get_best_loss() < 1e-3 * leaderboard.get_best_loss("naive"):
        return  # The series is deterministic, and a candidate has already fitted it.
    yield from _generate_tree_candidates(task, lookbacks, can_take_log, leaderboard)
    if sample_count >= MIN_NETWORK_SAMPLES:
        best = leaderboard.get_best_candidate("trees") or linear
        yield from _generate_network_candidates(task, lookbacks, best, leaderboard)


def _get_lookbacks(task: FitTask) -> list[int]:
    """Return ascending lookbacks from about one season to thirty. A configured lookback is the largest."""
    train, spec = task.train, task.train.window_spec
    season = max(1, train.dataset.season // spec.every)
    lookbacks = [season + 1, 4 * season, 14 * season, 30 * season] if season > 1 else [3, 12, 48, 192]
    if task.has_explicit_lookback:
        return sorted({min(lookback, spec.lookback) for lookback in lookbacks} | {spec.lookback})
    max_lookback = min(MAX_LOOKBACK, get_max_lookback(spec, np.bincount(train.series) + spec.max_lead))
    periods = get_seasonal_periods(train.dataset, max_lookback * spec.every // 2)
    lookbacks += [2 * period // spec.every for period in periods]
    lookbacks = sorted({min(lookback, max_lookback) for lookback in lookbacks if lookback})
    next_lookbacks = [*lookbacks[1:], np.inf]
    return [lookback for lookback, larger in zip(lookbacks, next_lookbacks, strict=True) if larger > 1.2 * lookback]


def _is_short_lookback_sufficient(leaderboard: Leaderboard) -> bool:
    return leaderboard.get_best_loss(max_lookback=SHORT_LOOKBACK) < 1.1 * leaderboard.get_best_loss()


def _generate_random_feature_candidates(
    task: FitTask, lookbacks: list[int], best_lookback: int, leaderboard: Leaderboard
) -> Iterator[Candidate]:
    train = task.train
    direct = {"builder": "random_features", "units": int(np.clip(len(train), 100, 1_000))}
    if _is_short_lookback_sufficient(leaderboard):
        yield direct | {"lookback": lookbacks[0], "gain": 0.5}
    yield direct | {"lookback": min(best_lookback, 336), "transform": {"center": "mean"}}
    # The recursive strategy helps only where the dynamics are clearly nonlinear.
    is_nonlinear = leaderboard.get_best_loss("random_features") < 0.85 * leaderboard.get_best_loss("linear")
    if train.window_spec.every == 1 and is_nonlinear:
        recursive = direct | {"strategy": "recursive", "transform": {"targets_only": True, "center": "none"}}
        for lookback, connections in ((3, 3), (12, 2), (24, 1), (48, 1)):
            yield recursive | {"lookback": min(lookback, lookbacks[-1]), "connections": connections}


def _generate_tree_candidates(
    task: FitTask, lookbacks: list[int], can_take_log: bool, leaderboard: Leaderboard
) -> Iterator[Candidate]:
    train = task.train
    small = {"builder": "trees", "lookback": lookbacks[-1], "max_rows": 80_000, "max_rounds": 300, "learning_rate": 0.1}
    if len(train.dataset.series) > 1 and len(lookbacks) > 1:
        small["lookback"] = lookbacks[-2]  # The longest lookback would exclude the shorter series from training.
    log_transform = {"log": True} if can_take_log else {}
    yield small | {"transform": {"rescale": True}}
    yield small | {"anchor": True, "transform": log_transform}
    yield small | {"lookback": lookbacks[min(1, len(lookbacks) - 1)], "transform": {"center": "last"}}
    if can_take_log and not leaderboard.get_best_candidate("trees").get("anchor"):
        yield small | {"transform": log_transform}
    if leaderboard.get_best_loss("trees") < 1.05 * leaderboard.get_best_loss():
        best = leaderboard.get_best_candidate("trees")
        yield best | {"loss": "mse", "random_splits": True, "max_rounds": 600, "learning_rate": 0.06}
        is_large = len(train) > 50_000 and len(train) * train.shape.outputs > 400_000
        large = {"max_rows": 400_000, "max_rounds": 600, "learning_rate": 0.06, "feature_share": 0.3}
        yield best | large | {"leaves": 127 if is_large else 31}


def _generate_network_candidates(
    task: FitTask, lookbacks: list[int], best: Candidate, leaderboard: Leaderboard
) -> Iterator[Candidate]:
    train_options = {
        "epochs": 10,
        "steps_per_epoch": int(np.clip(len(task.train) // NETWORK_BATCH_SIZE, 1, 600)),
        "batch_size": NETWORK_BATCH_SIZE,
        "schedule": "one_cycle",
        "patience": None,
        "optimizer": "adam",
        "learning_rate": 0.002,
        "loss": task.metric,
    }
    if _is_short_lookback_sufficient(leaderboard):
        yield {"builder": "gru", "lookback": min(lookbacks[-1], SHORT_LOOKBACK), "dense": [32], "train": train_options}
    yield {
        "builder": "nhits",
        "units": [128, 128],
        "lookback": min(best["lookback"], 192),
        "transform": best.get("transform", {}) | {"center": "mean"},
        "train": train_options,
    }


def _generate_tabular_candidates(row_count: int, can_take_log: bool, leaderboard: Leaderboard) -> Iterator[Candidate]:
    if row_count < MIN_NONLINEAR_SAMPLES:
        return
    max_rounds = 3_000 if row_count < 20_000 else 1_000
    many_trees = {"builder": "trees", "loss": "mse", "max_rounds": max_rounds, "learning_rate": 0.1}
    candidates: list[Candidate] = [
        {"builder": "linear"},
        {"builder": "random_features"},
        {"builder": "random_features", "units": 2_000, "gain": 3, "connections": 3},
        {"builder": "trees"},
        many_trees | {"leaves": 12, "min_leaf_rows": 3},
        many_trees | {"leaves": 8, "min_leaf_rows": 2, "learning_rate": 0.3, "feature_share": 1},
    ]
    yield from candidates
    if can_take_log:
        yield from (candidate | {"transform": {"log": True}} for candidate in candidates)
    if best := leaderboard.get_best_candidate("trees"):
        yield best | {"leaves": 63}
