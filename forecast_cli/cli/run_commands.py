"""The commands that read runs."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import forecast_cli as api
from forecast_cli.arguments import DEFAULT_RUNS_DIRECTORY
from forecast_cli.cli.options import (
    AsJson,
    AsMarkdown,
    DataFile,
    Force,
    Requirements,
    RunName,
    RunsDirectory,
    TrustCode,
)
from forecast_cli.cli.output import format_markdown_table, get_data_stream, print_result, print_stderr
from forecast_cli.cli.terminal import TERMINAL, exit_on_gate_failures
from forecast_cli.errors import ForecastError


class HeldOutSplit(StrEnum):
    """The values of `--part`."""

    validation = "validation"
    test = "test"


class ExportFormat(StrEnum):
    """The values of `--format`."""

    keras = "keras"
    onnx = "onnx"


def evaluate_run(
    run_name: RunName,
    data: DataFile = None,
    part: Annotated[HeldOutSplit | None, Option(help="Score only this split.")] = None,
    forecasts: Annotated[
        Path | None, Option(metavar="FILE", help="Write every scored forecast: .csv, .parquet or .json.")
    ] = None,
    require: Requirements = None,
    against: Annotated[str | None, Option(metavar="RUN", help="Exit with status 3 if worse than this run.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    as_markdown: AsMarkdown = False,
    trust_code: TrustCode = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Score a saved model again, on the run's data or on newer rows."""
    run = api.open_run(run_name, runs_dir=runs_dir, trust_code=trust_code, monitor=TERMINAL)
    reference_run = None if against is None else api.open_run(against, runs_dir=runs_dir, trust_code=trust_code)
    metrics, failures = run.evaluate_gates(
        data, part.value if part else None, require=require, against=reference_run, forecasts=forecasts, force=force
    )
    scores = api.tabulate_scores(metrics)
    tables = [
        ("The model", scores.metric_rows),
        (f"Against the baselines, on {scores.split_name} (* sets skill)", scores.baseline_rows),
        (f"Each target, on {scores.split_name}", scores.target_rows),
    ]
    print_result(metrics, tables, as_json, as_markdown, footer=scores.verdict_sentence)
    exit_on_gate_failures(failures)


def predict_with_run(
    run_name: RunName,
    data: DataFile = None,
    future: Annotated[Path | None, Option(metavar="FILE", help="The future inputs for the forecast times.")] = None,
    origin: Annotated[
        str | None, Option(metavar="TIME", help="Forecast from this time, reading nothing later.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write a .csv, .parquet or .json file instead.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    as_markdown: AsMarkdown = False,
    trust_code: TrustCode = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Forecast past the end of the data, as CSV."""
    run = api.open_run(run_name, runs_dir=runs_dir, trust_code=trust_code, monitor=TERMINAL)
    if output:
        run.write_predictions(output, data, future, origin, force=force)
    elif as_markdown:
        rows = [row for table in run.iter_predictions(data, future, origin) for row in table.to_pylist()]
        print(format_markdown_table("", rows))
    else:
        run.stream_predictions(get_data_stream(), data, future, origin, format="json" if as_json else "csv")


def list_runs(
    as_json: AsJson = False, as_markdown: AsMarkdown = False, runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY
) -> None:
    """List the runs, oldest first."""
    rows = api.list_runs(runs_dir)
    print_result(rows, [("", rows)], as_json, as_markdown)
    if not rows:
        print_stderr(f"There are no runs in {runs_dir}.")


def compare_runs(
    run_names: Annotated[list[str], Argument(metavar="RUN...", help="Two or more runs.", show_default=False)],
    as_json: AsJson = False,
    as_markdown: AsMarkdown = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Rank runs on the windows that they share, and test each against the best."""
    result = api.compare([api.open_run(name, runs_dir=runs_dir) for name in run_names])
    window_counts, tested_split = result["shared_windows"], result["tested_on"]
    difference_rows = [
        {"key": key} | {f"rank {rank}": value for rank, value in enumerate(values.values(), start=1)}
        for key, values in result["differences"].items()
    ]
    tables = [("Ranking", result["ranking"]), ("How the configs differ", difference_rows)]
    footer = (
        f"Ranked on {window_counts['validation']:,} shared validation windows. Tested against the best on "
        f"{window_counts[tested_split]:,} {tested_split} windows, with Holm's correction."
    )
    print_result(result, tables, as_json, as_markdown, footer)


def explain_run(
    run_name: RunName,
    data: DataFile = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Default: plots/importance.png in the run.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    as_markdown: AsMarkdown = False,
    trust_code: TrustCode = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Show which inputs and lags matter, by shuffling them on validation."""
    run = api.open_run(run_name, runs_dir=runs_dir, trust_code=trust_code, monitor=TERMINAL)
    rows = run.explain(data)
    plot_path = plot or run.path / "plots" / "importance.png"
    try:
        run.plot_importance(rows, plot_path, data, force)
        message = f"Plot: {plot_path}"
    except ForecastError as error:
        # The default plot is optional, so that a read-only run can be explained.
        if plot:
            raise
        message = f"No plot was written: {error} To write it elsewhere, use --plot."
    print_result(rows, [("Relative increase in validation error when shuffled", rows)], as_json, as_markdown)
    print_stderr(message)


def export_run(
    run_name: RunName,
    format: Annotated[ExportFormat | None, Option(help="Default: by the extension of --output, else keras.")] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Default: the run's id, in the working directory.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    as_markdown: AsMarkdown = False,
    trust_code: TrustCode = False,
    runs_dir: RunsDirectory = DEFAULT_RUNS_DIRECTORY,
) -> None:
    """Write the model as one file that maps raw values to forecasts."""
    run = api.open_run(run_name, runs_dir=runs_dir, trust_code=trust_code, monitor=TERMINAL)
    format_name = format.value if format else None
    signature = run.export(output or f"{run.id}.{format_name or 'keras'}", format_name, force=force)
    tables = [("Inputs", signature["inputs"]), ("Output", [signature["output"]])]
    print_result(signature, tables, as_json, as_markdown, footer=f"Wrote {signature['file']}")
