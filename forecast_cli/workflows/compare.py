"""`forecast compare` and `evaluate --against`: compare runs on the windows that they share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError
from forecast_cli.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    Comparison,
    adjust_holm,
    exceeds_untested_limit,
    run_diebold_mariano_test,
)
from forecast_cli.metrics.window_errors import WindowErrors
from forecast_cli.splits.options import SplitName
from forecast_cli.workflows.evaluate import RunEvaluation, reject_inherited_scores
from forecast_cli.workflows.opened_run import DataSource, OpenedRun


def compare_runs(runs: Sequence[OpenedRun]) -> dict[str, Any]:
    """Rank `runs` on validation, and test each against the best. `forecast_cli.compare` documents the result.

    The significance tests use the test split if there is one, because it had no influence on the ranking.
    """
    if len({run.path.resolve() for run in runs}) < max(2, len(runs)):
        raise InputError("name two or more different runs to compare.")
    for run in runs:
        reject_inherited_scores(run.manifest.inherited_from)
        _validate_comparable(runs[0], run, require_same_data=True)
    validation_errors, test_errors = _read_shared_errors(runs, "validation"), _read_shared_errors(runs, "test")
    if not validation_errors:
        raise InputError(
            "these runs share no validation window. Give them the same split (for a table, the same seed)."
        )

    metric, data_summary = runs[0].config.evaluate.metric, runs[0].manifest.data
    is_scaled = data_summary.series > 1 or len(data_summary.targets) > 1
    loss_name = f"scaled_{metric}" if is_scaled else metric
    validation_losses = [_compute_loss(errors, metric, is_scaled) for errors in validation_errors]
    ranked_indices = sorted(range(len(runs)), key=lambda index: validation_losses[index])
    ranking: list[dict[str, Any]] = [
        {
            "rank": rank,
            "run": runs[index].id,
            "builder": runs[index].manifest.builder,
            f"validation_{loss_name}": validation_losses[index],
            f"test_{loss_name}": _compute_loss(test_errors[index], metric, is_scaled) if test_errors else None,
        }
        for rank, index in enumerate(ranked_indices, start=1)
    ]

    best_errors, *other_errors = [(test_errors or validation_errors)[index] for index in ranked_indices]
    max_lead = runs[0].saved_model.window_spec.max_lead
    comparisons = [run_diebold_mariano_test(errors, best_errors, metric, max_lead) for errors in other_errors]
    p_values = adjust_holm([comparison.p_value for comparison in comparisons])
    ranking[0] |= {"skill_against_best": None, "p_holm": None, "verdict": "best"}
    for row, comparison, p_value in zip(ranking[1:], comparisons, p_values, strict=True):
        row |= {"skill_against_best": comparison.skill, "p_holm": p_value, "verdict": _get_verdict(comparison, p_value)}
    return {
        "ranking": ranking,
        "shared_windows": {
            "validation": len(validation_errors[0].origins),
            "test": len(test_errors[0].origins) if test_errors else 0,
        },
        "tested_on": "test" if test_errors else "validation",
        "differences": _find_config_differences([runs[index] for index in ranked_indices]),
    }


def _compute_loss(errors: WindowErrors, metric: Metric, is_scaled: bool) -> float:
    if not is_scaled:
        errors = replace(errors, error_scale=np.ones((1, 1)))
    return errors.compute_mean_loss(metric)


def _get_verdict(comparison: Comparison, adjusted_p_value: float | None) -> str:
    if adjusted_p_value is None:
        return "too_short"
    return comparison.verdict if adjusted_p_value < SIGNIFICANCE_LEVEL else "no_different"


def compare_run_pair(
    run: OpenedRun, reference_run: OpenedRun, data: DataSource | None, split_name: SplitName
) -> Comparison:
    """Test `run` against `reference_run`, on their stored errors or, with `data`, after scoring both on it.

    If no test is possible, an error above `MAX_UNTESTED_INCREASE` of the reference's counts as `worse`.
    """
    runs = [run, reference_run]
    _validate_comparable(run, reference_run, require_same_data=data is None)
    if data is None:
        reject_inherited_scores(run.manifest.inherited_from)
        reject_inherited_scores(reference_run.manifest.inherited_from)
        shared_errors = _read_shared_errors(runs, split_name)
    else:
        evaluations = [RunEvaluation.from_run(run, data), RunEvaluation.from_run(reference_run, data)]
        shared_errors = _intersect_windows(
            [evaluation.score_split(split_name).model.windows for evaluation in evaluations],
            # Series indices refer to a run's training series, and steps to the timeline of the new data.
            [
                replace(evaluation.run.saved_model.history, timeline=evaluation.dataset.timeline)
                for evaluation in evaluations
            ],
        )
    if not shared_errors:
        raise InputError(
            f"{run.id} and {reference_run.id} share no {split_name} window. Score both on newer rows, with --data."
        )
    errors, reference_errors = shared_errors
    max_lead = run.saved_model.window_spec.max_lead
    comparison = run_diebold_mariano_test(errors, reference_errors, run.config.evaluate.metric, max_lead)
    if exceeds_untested_limit(comparison.verdict, comparison.skill):
        return replace(comparison, verdict="worse")
    return comparison


def _validate_comparable(first: OpenedRun, second: OpenedRun, require_same_data: bool) -> None:
    first_data, second_data = first.manifest.data, second.manifest.data
    first_spec, second_spec = first.saved_model.window_spec, second.saved_model.window_spec
    value_pairs = {
        "targets": (first_data.targets, second_data.targets),
        "frequency": (first_data.frequency, second_data.frequency),
        "lead": (first_spec.lead, second_spec.lead),
        "horizon": (first_spec.horizon, second_spec.horizon),
    }
    prefix = f"{first.id} and {second.id} cannot be compared, since they differ in"
    for name, (first_value, second_value) in value_pairs.items():
        if first_value != second_value:
            raise InputError(f"{prefix} {name}: {first_value} and {second_value}.")
    if require_same_data and first_data.target_hash != second_data.target_hash:
        raise InputError(
            f"{prefix} data: hash {first_data.target_hash:.12} and hash {second_data.target_hash:.12}.\n"
            "To test one against the other on one file: forecast evaluate RUN --against RUN --data FILE"
        )


def _read_shared_errors(runs: Sequence[OpenedRun], split_name: SplitName) -> list[WindowErrors]:
    """Return each run's stored errors on the windows of a split that all have, or an empty list if there are none."""
    run_errors = []
    for run in runs:
        errors = run.directory.read_window_errors(split_name)
        if errors is None:
            return []
        run_errors.append(errors)
    return _intersect_windows(run_errors, [run.saved_model.history for run in runs])


def _intersect_windows(run_errors: Sequence[WindowErrors], datasets: Sequence[Dataset]) -> list[WindowErrors]:
    """Return each run's errors on the windows that all have, in the same order and with the first run's error scale.

    Steps and series indices are relative to each run's dataset, so windows are paired by timestamp and series id.
    """
    # UTC distinguishes the two occurrences of a repeated hour, but only wall-clock times are common to all timelines.
    use_utc = all(dataset.timeline and dataset.timeline.is_zoned for dataset in datasets)
    run_times = [
        _get_origin_times(errors, dataset, use_utc) for errors, dataset in zip(run_errors, datasets, strict=True)
    ]
    all_times = np.unique(np.concatenate(run_times))
    all_ids = sorted({series_id for dataset in datasets for series_id in dataset.series})
    code_by_id = {series_id: code for code, series_id in enumerate(all_ids)}
    run_keys = []
    for errors, times, dataset in zip(run_errors, run_times, datasets, strict=True):
        series_codes = np.array([code_by_id[series_id] for series_id in dataset.series])
        run_keys.append(np.searchsorted(all_times, times) * len(all_ids) + series_codes[errors.series])
    shared_keys = reduce(np.intersect1d, run_keys)
    if not len(shared_keys):
        return []
    shared_errors = []
    for errors, keys in zip(run_errors, run_keys, strict=True):
        _, window_indices, _ = np.intersect1d(keys, shared_keys, return_indices=True)
        shared_errors.append(errors[window_indices])
    return [replace(errors, error_scale=shared_errors[0].error_scale) for errors in shared_errors]


def _get_origin_times(errors: WindowErrors, dataset: Dataset, use_utc: bool) -> np.ndarray:
    """Return each window's origin as seconds since 1970, as a step number, or as a table's row number."""
    if dataset.timeline is None:
        return errors.origins
    if use_utc:
        return dataset.timeline.to_ticks(errors.origins)
    return dataset.timeline.to_times(errors.origins).astype(np.int64)


def _find_config_differences(runs: Sequence[OpenedRun]) -> dict[str, dict[str, Any]]:
    """Return, for each dotted config key in which the runs differ, its value by run id."""
    configs = [dict(_flatten_config(run.config.to_mapping())) for run in runs]
    keys = dict.fromkeys(key for config in configs for key in config if key != "name")
    return {
        key: {run.id: config.get(key) for run, config in zip(runs, configs, strict=True)}
        for key in keys
        if any(config.get(key) != configs[0].get(key) for config in configs)
    }


def _flatten_config(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten_config(value, f"{prefix}{key}.")
        elif key == "members":
            yield prefix + key, [member["builder"] for member in value]
        else:
            yield prefix + key, value
