"""`forecast explain`: the permutation importance of a run's inputs and lags."""

from __future__ import annotations

from pathlib import Path

from forecast_cli.errors import InputError
from forecast_cli.evaluation.importance import compute_permutation_importance
from forecast_cli.io.output_guard import PNG_OUTPUT, guard_output
from forecast_cli.reports.score_tables import Rows
from forecast_cli.workflows.evaluate import RunEvaluation
from forecast_cli.workflows.opened_run import DataSource, OpenedRun


def compute_importance(run: OpenedRun, data: DataSource | None) -> Rows:
    """Return the increase in validation error when each input, or each range of lags, is shuffled."""
    windows = RunEvaluation.from_run(run, data).build_windows("validation")
    if len(windows) < 2:
        raise InputError(f"explain needs at least 2 validation windows to shuffle, but {run.path} has {len(windows)}.")
    if run.config.includes_validation:
        run.monitor.note("This model was also fitted on its validation rows, so the importances are in-sample.")
    return compute_permutation_importance(run.predictor.model, windows, run.config.evaluate.metric)


def write_importance_plot(run: OpenedRun, rows: Rows, path: Path, data: DataSource | None, force: bool) -> None:
    """Draw the result of `compute_importance(run, data)` as a PNG file."""
    from forecast_cli.reports.fitting_plots import plot_importance

    with guard_output(path, PNG_OUTPUT, run.get_input_paths(data), force):
        plot_importance(path, rows, run.config.evaluate.metric)
