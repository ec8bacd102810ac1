"""The commands that write a run directory and print its path."""

from __future__ import annotations

import json
from typing import Annotated

from typer import Option

import forecast_cli as api
from forecast_cli.arguments import DEFAULT_RUNS_DIRECTORY, MAX_SEEDS
from forecast_cli.cli.options import (
    Cluster,
    ConfigFile,
    DataFile,
    Jobs,
    Overrides,
    Requirements,
    RunName,
    RunsDirectory,
    TrustCode,
)
from forecast_cli.cli.terminal import TERMINAL, exit_on_gate_failures

MAX_TARGET_ROWS = 20


def train_config(
    config: ConfigFile,
    overrides: Overrides = None,
    seeds: Annotated[
        int,
        Option(min=1, max=MAX_SEEDS, metavar="N", help="Fit with N seeds, and report the mean and standard deviation."),
    ] = 1,
    require: Requirements = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Fit, evaluate and plot a config, into a new run directory."""
    overrides = _collect_overrides(overrides, require, {})
    run = api.train(
        config, overrides=overrides, seeds=seeds, jobs=jobs, cluster=cluster, runs_dir=runs_dir, monitor=TERMINAL
    )
    _report_run(run)


def backtest_config(
    config: ConfigFile,
    overrides: Overrides = None,
    folds: Annotated[int | None, Option(min=1, metavar="N", help="The number of test periods. Default: 5.")] = None,
    sliding: Annotated[bool, Option("--sliding", help="Train every fold on the same number of rows.")] = False,
    require: Requirements = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Train from scratch at several cutoffs, and pool the scores."""
    option_values = {"backtest.folds": folds, "backtest.window": "sliding" if sliding else None}
    overrides = _collect_overrides(overrides, require, option_values)
    run = api.backtest(config, overrides=overrides, jobs=jobs, cluster=cluster, runs_dir=runs_dir, monitor=TERMINAL)
    _report_run(run)


def tune_config(
    config: ConfigFile,
    overrides: Overrides = None,
    trials: Annotated[int | None, Option(min=1, metavar="N", help="The maximum number of trials.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="grid, random or tpe.")] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Start no trial after this long: 600, 10min.")
    ] = None,
    require: Requirements = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Search the config's tune: block, and score the best trial."""
    option_values = {"search.trials": trials, "search.method": method, "search.time_limit": time_limit}
    overrides = _collect_overrides(overrides, require, option_values)
    run = api.tune(config, overrides=overrides, jobs=jobs, cluster=cluster, runs_dir=runs_dir, monitor=TERMINAL)
    _report_run(run)


def resume_run(
    run_name: RunName,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    trust_code: TrustCode = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Finish an interrupted run."""
    run = api.resume(run_name, jobs=jobs, cluster=cluster, trust_code=trust_code, runs_dir=runs_dir, monitor=TERMINAL)
    _report_run(run)


def refit_run(
    run_name: RunName,
    data: DataFile = None,
    trust_code: TrustCode = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Train a run's model again on all rows, as a new run."""
    parent = api.open_run(run_name, runs_dir=runs_dir, trust_code=trust_code, monitor=TERMINAL)
    _report_run(api.refit(parent, data, runs_dir=runs_dir))


def _collect_overrides(
    overrides: list[str] | None, requirements: list[str] | None, option_values: dict[str, int | str | None]
) -> list[str]:
    """Return the `--set` assignments, then those that `--require` and the options in `option_values` stand for."""
    return [
        *(overrides or []),
        *(f"evaluate.require+={json.dumps(text, ensure_ascii=False)}" for text in requirements or []),
        *(f"{key}={value}" for key, value in option_values.items() if value is not None),
    ]


def _report_run(run: api.Run) -> None:
    """Print the scores on standard error and the path on standard output, then apply the config's requirements."""
    scores = api.tabulate_scores(run.metrics)
    if scores.split_name:
        TERMINAL.table(f"{scores.split_name.capitalize()}, {scores.window_count:,} windows", scores.baseline_rows)
    if scores.target_rows:
        TERMINAL.table("", scores.target_rows[:MAX_TARGET_ROWS])
    TERMINAL.note(scores.verdict_sentence)
    print(run.path)
    exit_on_gate_failures(run.unmet())
