"""`forecast train`: fit and score a config once, or once for each of several seeds."""

import statistics
from pathlib import Path

from forecast_cli.data.dataset import Dataset
from forecast_cli.execution.executors import open_executor
from forecast_cli.monitor import Monitor
from forecast_cli.reports.score_tables import Rows, summarize_metrics
from forecast_cli.runs.manifest import SeedStatistics
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.fitting import FitResult, fit_and_score
from forecast_cli.workflows.preparation import PreparedData, split_dataset
from forecast_cli.workflows.runner import RunRequest, start_run, write_results


def run_train(request: RunRequest) -> RunDirectory:
    """Fit and score the config, and return the finished run."""
    config, dataset = request.load_dataset()
    prepared = PreparedData.from_config(config, split_dataset(config, dataset))
    for warning in prepared.iter_warnings():
        request.monitor.note(warning)
    with start_run("train", request, config, dataset) as run:
        if request.arguments.seeds == 1 and not request.executor_options.cluster:
            fit = fit_and_score(prepared, request.monitor, run.checkpoint_directory)
            write_results(run, fit, fit.compute_metrics(), request.monitor)
        else:
            _train_seeds(run, request, config, dataset)
    return run


def _train_seeds(run: RunDirectory, request: RunRequest, config: Config, dataset: Dataset) -> None:
    """Fit every seed on the executor. The run gets the first seed's model and scores, and a table of all seeds."""
    seeds = [(config.seed + offset) % 2**32 for offset in range(request.arguments.seeds)]
    job_arguments = [(config.replace(seed=seed),) for seed in seeds]
    with open_executor(request.executor_options, request.monitor) as executor:
        fits = executor.map(_fit_seed, dataset, run.checkpoint_directory, job_arguments)
    seed_metrics = [fit.compute_metrics() for fit in fits]
    seed_rows = [
        {"seed": seed} | summarize_metrics(metrics, config.evaluate.metric)
        for seed, metrics in zip(seeds, seed_metrics, strict=True)
    ]
    run.manifest.seeds = _compute_column_statistics(seed_rows)
    statistics_rows: Rows = [
        {"seed": "mean", **{name: column.mean for name, column in run.manifest.seeds.items()}},
        {"seed": "std", **{name: column.std for name, column in run.manifest.seeds.items()}},
    ]
    request.monitor.table("Seeds", seed_rows + statistics_rows)
    write_results(run, fits[0], seed_metrics[0], request.monitor, {"seeds": seed_rows})


def _fit_seed(dataset: Dataset, monitor: Monitor, checkpoint_directory: Path | None, config: Config) -> FitResult:
    monitor.note(f"Seed {config.seed}")
    # The split of a table depends on the seed.
    prepared = PreparedData.from_config(config, split_dataset(config, dataset))
    return fit_and_score(prepared, monitor, checkpoint_directory)


def _compute_column_statistics(rows: Rows) -> dict[str, SeedStatistics]:
    """Return the statistics of each column that has a float in every row."""
    column_statistics = {}
    for name in rows[0]:
        values = [row[name] for row in rows if isinstance(row.get(name), float)]
        if len(values) == len(rows):
            std = statistics.stdev(values) if len(values) > 1 else None
            column_statistics[name] = SeedStatistics(mean=statistics.fmean(values), std=std)
    return column_statistics
