"""The steps that `train`, `backtest`, `tune` and `refit` share: loading the data, then starting and writing a run."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from forecast_cli.atomic import write_text
from forecast_cli.config.document import ConfigDocument
from forecast_cli.config.yaml_io import dump_yaml
from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError
from forecast_cli.evaluation.metrics_record import RunMetrics
from forecast_cli.evaluation.scores import GroupKey, SplitScores
from forecast_cli.execution.executors import ExecutorOptions
from forecast_cli.io.table_writers import build_table, write_rows, write_table
from forecast_cli.monitor import Monitor
from forecast_cli.reports import plot_selection
from forecast_cli.reports.score_tables import Rows
from forecast_cli.runs.manifest import FitSummary, Job, JobArguments, SplitSummary, Timings
from forecast_cli.runs.provenance import summarize_dataset
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.runs.status import track_run_status
from forecast_cli.runs.store import RunStore
from forecast_cli.splits.options import SplitName
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.fitting import FitResult
from forecast_cli.workflows.preparation import load_dataset

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RunRequest:
    """The inputs of a workflow that writes a run."""

    document: ConfigDocument
    destination: RunStore | RunDirectory
    """The store in which to create a run, or an unfinished run to resume."""
    monitor: Monitor
    frame: pd.DataFrame | None = None
    """Data that replaces the file at `dataset.path`."""
    executor_options: ExecutorOptions = field(default_factory=ExecutorOptions)
    arguments: JobArguments = field(default_factory=JobArguments)
    start_time: float = field(default_factory=time.perf_counter)

    def load_dataset(self) -> tuple[Config, Dataset]:
        """Validate the config and load its data. The returned config includes what the loader inferred."""
        return load_dataset(self.document.validate(Config), self.monitor, self.frame)


@contextmanager
def start_run(command: str, request: RunRequest, config: Config, dataset: Dataset) -> Iterator[RunDirectory]:
    """Create the run directory, or reopen the one to resume, and mark it finished if the block succeeds.

    Changes that the block makes to the run's manifest are written when it ends.
    """
    data_summary = summarize_dataset(dataset, in_memory=request.frame is not None)
    if isinstance(request.destination, RunStore):
        job = Job(command=command, arguments=request.arguments, config=request.document.values)
        run = request.destination.create_run(config.name, job, config.model.builder, data_summary, [*dataset.repairs])
    else:
        run = request.destination
        if run.manifest.data.hash != data_summary.hash:
            raise InputError(f"the data has changed since {run.path} was started. Restore it, or train a new run.")
    load_seconds = _get_elapsed_seconds(request.start_time)
    with track_run_status(run, request.monitor, is_new=run is not request.destination):
        yield run
        if timings := run.manifest.timings:
            timings.load, timings.total = load_seconds, _get_elapsed_seconds(request.start_time)


def write_results(
    run: RunDirectory, fit: FitResult, metrics: RunMetrics, monitor: Monitor, tables: dict[str, Rows] | None = None
) -> None:
    """Write the resolved config, the model, the scores, the plots and the report into `run`.

    `tables` has further CSV files to write, by name: `folds`, `seeds` or `trials`.
    """
    fit_metadata, tables = dict(fit.metadata), dict(tables or {})
    history_rows = fit_metadata.pop("epochs", [])
    if "leaderboard" in fit_metadata:
        tables["leaderboard"] = fit_metadata.pop("leaderboard")

    write_text(run.config_path, dump_yaml(fit.config.to_mapping()))
    run.write_model(fit.model)
    run.write_metrics(metrics)
    write_rows(history_rows, run.path / "history.csv", header=["epoch", "loss"])
    for name, rows in tables.items():
        write_rows(rows, run.path / f"{name}.csv")
    for split_name, scores in fit.scores.items():
        if split_name != "train":
            _write_split_scores(run, split_name, scores, fit.baseline)
    run.manifest.split = {name: SplitSummary.model_validate(summary) for name, summary in fit.split.items()}
    run.manifest.model = FitSummary.model_validate(fit_metadata)

    report_start_time = time.perf_counter()
    _write_report(run, fit, metrics, tables, monitor)
    run.manifest.timings = Timings(
        fit=round(fit.timings["fit"], 2),
        score=round(fit.timings["score"], 2),
        report=_get_elapsed_seconds(report_start_time),
    )


def _write_split_scores(run: RunDirectory, split_name: SplitName, scores: SplitScores, baseline: str) -> None:
    run.write_window_errors(split_name, scores.model.windows)
    group_keys: list[GroupKey] = []
    if scores.max_lead:
        group_keys.append("step")
    if len(scores.series) > 1:
        group_keys.append("series")
    for group_key in group_keys:
        table = build_table(scores.to_grouped_columns(group_key, baseline))
        write_table([table], run.path / "scores" / f"{split_name}_by_{group_key}.csv")


def _write_report(
    run: RunDirectory, fit: FitResult, metrics: RunMetrics, tables: dict[str, Rows], monitor: Monitor
) -> None:
    plot_paths = []
    with plot_selection.tolerate_failure("the plots", monitor):
        plot_paths = plot_selection.draw_plots(
            run, fit.plot_data, fit.scores, fit.baseline, fit.metadata, fit.config.train.loss, tables, monitor
        )
    with plot_selection.tolerate_failure("report.html", monitor):
        from forecast_cli.reports.html_report import write_html_report

        write_html_report(run, metrics, fit.scores, fit.baseline, plot_paths, tables)


def _get_elapsed_seconds(start_time: float) -> float:
    return round(time.perf_counter() - start_time, 2)
