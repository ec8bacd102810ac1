"""Selects the plots that apply to a run, and draws them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.monitor import Monitor
from forecast_cli.reports.plot_data import PlotData
from forecast_cli.reports.score_tables import Rows
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.splits.options import SplitName


@contextmanager
def tolerate_failure(description: str, monitor: Monitor) -> Iterator[None]:
    """Report an error in the block as a note and continue, so that a failed plot or report does not lose a model."""
    try:
        yield
    except Exception as error:
        if monitor.interrupted:
            raise
        monitor.note(
            f"Could not write {description} ({type(error).__name__}: {error}). The model and scores are saved."
        )


def draw_plots(
    run: RunDirectory,
    plot_data: dict[SplitName, PlotData],
    scores: dict[SplitName, SplitScores],
    baseline: str,
    fit_metadata: dict[str, Any],
    loss_name: str,
    tables: dict[str, Rows],
    monitor: Monitor,
) -> list[Path]:
    """Draw the plots into `run`, and return the paths of those that succeeded, in the order of the report.

    Every split gets a forecast plot. Only the last scored split gets examples and error plots.
    """
    # These import matplotlib.
    from forecast_cli.reports import error_plots, fitting_plots, forecast_plots

    plot_paths: list[Path] = []

    def draw_plot(name: str, plot_function: Callable[..., None], *arguments: Any) -> None:
        path = run.path / "plots" / f"{name}.png"
        with tolerate_failure(f"plots/{name}.png", monitor):
            plot_function(path, *arguments)
            plot_paths.append(path)

    for index, (split_name, data) in enumerate(reversed(plot_data.items())):
        if data.first_series:
            draw_plot(f"forecast_{split_name}", forecast_plots.plot_forecast, data, split_name)
        if index > 0 or not data.actual.size:
            continue
        split_scores = scores[split_name]
        if len(data.examples) > 1:
            draw_plot("examples", forecast_plots.plot_examples, data, split_name)
        if data.horizon > 1:
            draw_plot("error_by_step", error_plots.plot_error_by_step, data, split_scores, baseline, split_name)
        draw_plot("predicted_against_actual", error_plots.plot_predicted_vs_actual, data, split_scores, split_name)
        draw_plot("residuals", error_plots.plot_residuals, data, split_name)
    if "epochs" in fit_metadata:
        draw_plot("loss", fitting_plots.plot_loss_curves, fit_metadata, loss_name, baseline)
    if run.manifest.search:
        draw_plot("search", fitting_plots.plot_search, tables["trials"], run.manifest.search.importance)
    return plot_paths
