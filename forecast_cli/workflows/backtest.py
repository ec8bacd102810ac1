"""`forecast backtest`: consecutive test periods, each scored with a model fitted from scratch on earlier rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from forecast_cli.errors import InputError
from forecast_cli.evaluation.evaluator import compute_reference_mean
from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.execution.executors import open_executor
from forecast_cli.monitor import Monitor
from forecast_cli.reports.score_tables import Rows, summarize_metrics
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.splits.data_split import TemporalSplit
from forecast_cli.splits.folds import Fold
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.fitting import FitResult, fit_and_score
from forecast_cli.workflows.preparation import PreparedData, split_dataset
from forecast_cli.workflows.runner import RunRequest, start_run, write_results
from forecast_cli.workflows.search_options import BacktestOptions


def run_backtest(request: RunRequest) -> RunDirectory:
    """Fit and score every fold, and return a finished run with the pooled test scores and the last fold's model."""
    config, dataset = request.load_dataset()
    data_split = split_dataset(config, dataset)
    if not isinstance(data_split, TemporalSplit):
        raise InputError(
            "backtest requires time-series data, but dataset.layout=table.\n"
            "For repeated random splits, run: forecast train --seeds 5"
        )
    options = config.backtest or BacktestOptions()
    config = config.replace(backtest=options)
    folds = _generate_folds(data_split, options)
    reference_mean = _check_first_fold(config, data_split.slice_to_fold(folds[0]), request.monitor)

    with start_run("backtest", request, config, dataset) as run:
        job_arguments = [(config, number, fold, reference_mean) for number, fold in enumerate(folds, start=1)]
        with open_executor(request.executor_options, request.monitor) as executor:
            fits = executor.map(_fit_fold, data_split, run.checkpoint_directory, job_arguments)
        fold_rows = _build_fold_rows(fits, config.evaluate.metric)
        request.monitor.table("Folds", fold_rows)
        pooled_fit = _pool_folds(fits, config)
        run.write_fold_models([fit.model for fit in fits[:-1]])
        write_results(run, pooled_fit, pooled_fit.compute_metrics(), request.monitor, {"folds": fold_rows})
    return run


def _generate_folds(data_split: TemporalSplit, options: BacktestOptions) -> list[Fold]:
    timeline, max_lead = data_split.dataset.timeline, data_split.window_spec.max_lead
    assert timeline
    size = None if options.size is None else timeline.duration_to_steps(options.size, "backtest.size")
    if size is not None and size < max_lead:
        raise InputError(f"backtest.size is {size} steps, but one window needs {max_lead}.", "backtest.size")
    folds = data_split.generate_test_folds(options.folds, size, is_sliding=options.window == "sliding")
    first_split = data_split.slice_to_fold(folds[0])
    training_row_count = first_split.cutoffs.count_max_rows(first_split.dataset, "train")
    if training_row_count <= max_lead:
        fold_size = (folds[0].stop - folds[0].cutoff).max()
        raise InputError(
            f"{options.folds} folds of {fold_size:,} steps leave the first one {training_row_count:,} training rows.\n"
            "Use fewer --folds, or a smaller split.validation."
        )
    return folds


def _check_first_fold(config: Config, first_split: TemporalSplit, monitor: Monitor) -> np.ndarray:
    """Report the errors and warnings of the fold with the least data, and return the reference mean for all folds."""
    prepared = PreparedData.from_config(config, first_split)
    for warning in prepared.iter_warnings():
        monitor.note(warning)
    return compute_reference_mean(prepared.preprocessor.statistics.mean)


def _fit_fold(
    data_split: TemporalSplit,
    monitor: Monitor,
    checkpoint_directory: Path | None,
    config: Config,
    fold_number: int,
    fold: Fold,
    reference_mean: np.ndarray,
) -> FitResult:
    monitor.note(f"Fold {fold_number}")
    prepared = PreparedData.from_config(config, data_split.slice_to_fold(fold))
    return fit_and_score(prepared, monitor, checkpoint_directory, reference_mean)


def _build_fold_rows(fits: list[FitResult], metric: str) -> Rows:
    return [
        {"fold": number, "first": fit.split["test"].get("first"), "last": fit.split["test"].get("last")}
        | summarize_metrics(fit.compute_metrics(), metric)
        | {"baseline": fit.baseline}
        for number, fit in enumerate(fits, start=1)
    ]


def _pool_folds(fits: list[FitResult], config: Config) -> FitResult:
    """Return the last fold's result, with the test scores of all folds."""
    scores = dict(fits[-1].scores)
    if test_scores := [fit.scores["test"] for fit in fits if "test" in fit.scores]:
        scores["test"] = SplitScores.from_folds(test_scores)
    # Later folds validate on the test periods of earlier ones, so only the first may select the reference baseline.
    baseline = fits[0].baseline
    if any(baseline not in split_scores.baselines for split_scores in scores.values()):
        baseline = "naive"
    return replace(fits[-1], config=config, scores=scores, baseline=baseline)
