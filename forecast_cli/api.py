"""The Python API. Every command of the command line calls a function here or a method of `Run`.

Nothing here prints. Invalid arguments, configs and data raise `InputError`, and other failures `ForecastError`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forecast_cli.arguments import (
    DEFAULT_RUNS_DIRECTORY,
    MAX_SEEDS,
    to_path,
    to_text_list,
    validate_count,
    validate_type,
)
from forecast_cli.evaluation.metrics_record import RunMetrics
from forecast_cli.execution.executors import ExecutorOptions
from forecast_cli.monitor import Monitor
from forecast_cli.reports.score_tables import ScoreTables
from forecast_cli.reports.score_tables import format_cell as format_cell
from forecast_cli.reports.score_tables import format_rows as format_rows
from forecast_cli.run import Run, unwrap_run
from forecast_cli.runs.manifest import JobArguments
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.runs.store import RunStore
from forecast_cli.workflows.backtest import run_backtest
from forecast_cli.workflows.catalog import build_catalog as build_catalog
from forecast_cli.workflows.check import run_check
from forecast_cli.workflows.compare import compare_runs
from forecast_cli.workflows.config import ConfigSource, read_document
from forecast_cli.workflows.list_runs import summarize_runs
from forecast_cli.workflows.opened_run import DataSource, OpenedRun
from forecast_cli.workflows.refit import build_refit_request, run_refit
from forecast_cli.workflows.resume import Workflow, restore_job
from forecast_cli.workflows.runner import RunRequest
from forecast_cli.workflows.schema import build_config_reference as build_config_reference
from forecast_cli.workflows.schema import build_config_schema as build_config_schema
from forecast_cli.workflows.train import run_train
from forecast_cli.workflows.tune.workflow import run_tune

if TYPE_CHECKING:
    import pandas as pd

_SILENT_MONITOR = Monitor()


def init_config(
    file: str | Path | None = None,
    *,
    target: str | Sequence[str] = (),
    horizon: int | str | None = None,
    example: str | None = None,
    overrides: Sequence[str] = (),
    output: str | Path | None = None,
    force: bool = False,
) -> str:
    """Generate a config that is ready to train, from a data file or from an example.

    Args:
        file: A CSV, Excel or Parquet file.
        target: The columns to forecast. Default: inferred from the file.
        horizon: The number of steps to forecast, or a duration such as `"2w"`. Default: one season.
        example: The name of an example in `build_catalog()`, instead of `file`, `target` and `horizon`.
        overrides: Assignments of the form `"dotted.key=VALUE"`.
        output: A file in which to save the config as well.
        force: Whether `output` may replace an unrelated file.

    Returns:
        The config as commented YAML.
    """
    from forecast_cli.workflows.init.workflow import write_config

    return write_config(
        None if file is None else to_path("file", file),
        to_text_list("target", target),
        None if horizon is None else str(horizon),
        example,
        to_text_list("overrides", overrides),
        None if output is None else to_path("output", output),
        force,
    )


def check(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    overrides: Sequence[str] = (),
    monitor: Monitor = _SILENT_MONITOR,
) -> dict[str, Any]:
    """Validate a config and its data as `train` would, without fitting. `train` documents the parameters.

    Returns:
        A mapping with the keys `rows`, `series`, `frequency`, `season`, `columns` (names by role), `window` (in
        steps; None for a table), `parts` (the rows and windows of each split) and `repairs` (every warning).
    """
    return run_check(read_document(config, overrides), data, monitor)


def train(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    overrides: Sequence[str] = (),
    seeds: int = 1,
    jobs: int = 1,
    cluster: str | None = None,
    runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY,
    monitor: Monitor = _SILENT_MONITOR,
) -> Run:
    """Fit and score a config, and write a new run directory.

    Args:
        config: The path of a YAML config, or a mapping with the same keys.
        data: A DataFrame that replaces the file at `dataset.path`.
        overrides: Assignments of the form `"dotted.key=VALUE"`, as for `--set`.
        seeds: The number of consecutive seeds to fit. The saved model and scores are those of the first.
        jobs: The number of worker processes. With 1, everything runs in this process.
        cluster: The address of a Ray cluster on which to run the jobs.
        runs_dir: The directory that contains the runs.
        monitor: Receives notes and progress.

    Returns:
        The finished run.
    """
    arguments = JobArguments(seeds=validate_count("seeds", seeds, MAX_SEEDS))
    document, executor_options = read_document(config, overrides), ExecutorOptions(jobs, cluster)
    request = RunRequest(document, _open_store(runs_dir), monitor, data, executor_options, arguments)
    return _execute_workflow(run_train, request)


def backtest(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    overrides: Sequence[str] = (),
    jobs: int = 1,
    cluster: str | None = None,
    runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY,
    monitor: Monitor = _SILENT_MONITOR,
) -> Run:
    """Fit a config from scratch on each fold of its `backtest:` section. `train` documents the parameters.

    Returns:
        The finished run, with the test scores of all folds pooled, and the model of the last fold.
    """
    document, executor_options = read_document(config, overrides), ExecutorOptions(jobs, cluster)
    return _execute_workflow(run_backtest, RunRequest(document, _open_store(runs_dir), monitor, data, executor_options))


def tune(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    overrides: Sequence[str] = (),
    jobs: int = 1,
    cluster: str | None = None,
    runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY,
    monitor: Monitor = _SILENT_MONITOR,
) -> Run:
    """Search a config's `tune:` block on the validation split. `train` documents the parameters.

    Returns:
        The finished run, with the config, the model and the scores of the best trial.
    """
    document, executor_options = read_document(config, overrides), ExecutorOptions(jobs, cluster)
    return _execute_workflow(run_tune, RunRequest(document, _open_store(runs_dir), monitor, data, executor_options))


def refit(run: Run, data: DataSource | None = None, *, runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY) -> Run:
    """Train a run's model again on all rows, with every choice frozen.

    Args:
        run: The parent run.
        data: A file or a DataFrame with the same targets and frequency. Default: the parent's data.
        runs_dir: The directory in which to create the new run.

    Returns:
        A new run, which inherits the parent's calibration and its validation and test scores.
    """
    return _execute_workflow(run_refit, build_refit_request(unwrap_run("run", run), data, _open_store(runs_dir)))


def resume(
    run: str | Path,
    data: pd.DataFrame | None = None,
    *,
    jobs: int = 1,
    cluster: str | None = None,
    runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY,
    trust_code: bool = False,
    monitor: Monitor = _SILENT_MONITOR,
) -> Run:
    """Finish an interrupted run from its checkpoints. `train` and `open_run` document the other parameters.

    Args:
        run: A path, an id, or `"latest"` for the newest unfinished run.
        data: The same DataFrame, if the run was started on one.

    Returns:
        The finished run.
    """
    directory = _find_run(run, runs_dir, finished=False)
    if directory.manifest.status == "finished":
        monitor.note(f"{directory.path} has already finished.")
        return Run(OpenedRun(directory, trust_code, monitor))
    workflow, document = restore_job(directory, trust_code)
    arguments = directory.manifest.job.arguments
    request = RunRequest(document, directory, monitor, data, ExecutorOptions(jobs, cluster), arguments)
    return _execute_workflow(workflow, request)


def open_run(
    run: str | Path,
    *,
    runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY,
    trust_code: bool = False,
    monitor: Monitor = _SILENT_MONITOR,
) -> Run:
    """Open a finished run.

    Args:
        run: A path, an id, or `"latest"` for the run that finished last.
        runs_dir: The directory in which to look for an id or the latest run.
        trust_code: Whether the run may execute the Python builder that it was trained with.
        monitor: Receives the notes of the run's methods.

    Returns:
        The run. Its model is loaded on first use.
    """
    directory = _find_run(run, runs_dir, finished=True)
    directory.validate_finished()
    return Run(OpenedRun(directory, trust_code, monitor))


def list_runs(runs_dir: str | Path = DEFAULT_RUNS_DIRECTORY) -> list[dict[str, Any]]:
    """List the runs in the directory `runs_dir`, oldest first.

    Returns:
        For each run, its id as `run`, and its `status`. A readable run also has `command` and `builder`, and a
        finished one `test_mae`, `skill` and `verdict`.
    """
    return summarize_runs(_open_store(runs_dir))


def compare(runs: Sequence[Run]) -> dict[str, Any]:
    """Rank runs on the validation windows that they share, and test each against the best.

    Args:
        runs: Two or more runs with the same target data, lead and horizon.

    Returns:
        A mapping with the keys `ranking` (one row for each run, best first), `shared_windows` (a count for each split),
        `tested_on` (a split name) and `differences` (for each config key that differs, its value in each run).
    """
    validate_type("runs", runs, Sequence, "a list of Run objects")
    return compare_runs([unwrap_run("each of runs", run) for run in runs])


def tabulate_scores(metrics: Mapping[str, Any]) -> ScoreTables:
    """Arrange scores as the tables and the verdict sentence that the commands and the HTML report show.

    Args:
        metrics: The value of `Run.metrics`, or a result of `Run.evaluate`.

    Returns:
        The tables, as lists of rows that `format_rows` or `pandas.DataFrame` accept.
    """
    validate_type("metrics", metrics, Mapping, "a mapping, such as Run.metrics")
    return ScoreTables.from_metrics(RunMetrics.model_validate(metrics))


def _open_store(runs_dir: str | Path) -> RunStore:
    return RunStore(to_path("runs_dir", runs_dir))


def _find_run(run: str | Path, runs_dir: str | Path, finished: bool) -> RunDirectory:
    validate_type("run", run, (str, os.PathLike), 'a path, an id or "latest"')
    return _open_store(runs_dir).find_run(run, finished)


def _execute_workflow(workflow: Workflow, request: RunRequest) -> Run:
    with request.document.add_error_location():
        directory = workflow(request)
    # Any Python builder has just been executed, so it is trusted.
    return Run(OpenedRun(directory, trust_code=True, monitor=request.monitor, frame=request.frame))
