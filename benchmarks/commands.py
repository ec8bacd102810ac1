"""Time every command on a small file, and the main ones on large files, by command line and from Python.

Without arguments, this writes the two command tables of docs/benchmarks.md. Given another checkout, it runs each
command in both checkouts in turn, prints the ratio of their times, and does not change the docs.
"""

import argparse
import json
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import (
    FORECAST_COMMAND,
    PROJECT_ROOT,
    WORKING_DIRECTORY,
    Measurement,
    build_example_arguments,
    build_set_arguments,
    format_markdown_table,
    get_real_data_path,
    measure_process,
    publish_table,
)


class DataSize(NamedTuple):
    """The dimensions of a generated dataset, and the horizon to forecast."""

    series_count: int
    rows_per_series: int
    covariate_count: int
    horizon: int

    @property
    def label(self) -> str:
        return f"{self.series_count:,} × {self.rows_per_series:,} × {self.covariate_count}, {self.horizon}"


LARGE_DATA_SIZES = [
    DataSize(1_000, 1_000, 0, 14),
    DataSize(10_000, 1_000, 0, 14),
    DataSize(100_000, 100, 0, 7),
    DataSize(1, 20_000, 300, 24),
    DataSize(1, 100_000, 0, 720),
]
CONFIG_COMMANDS = ("check", "backtest", "train")
RUN_COMMANDS = ("evaluate", "predict", "explain")
LARGE_DATA_COMMANDS = ("check", "train", "evaluate", "predict")
ROUND_COUNT = 3


@dataclass
class Checkout:
    """A source tree to time, and its results by label. Each has a working directory, so it reads only its own runs."""

    source_directory: Path
    working_directory: Path
    cli_measurements: dict[str, Measurement] = field(default_factory=dict)
    api_seconds: dict[str, float] = field(default_factory=dict)

    def measure_cli(
        self, label: str, arguments: list[Any], expected_status: int = 0, use_private_kernel_cache: bool = False
    ) -> None:
        """Run `forecast` once, and keep the result if it is the fastest for `label`."""
        environment = {"PYTHONPATH": str(self.source_directory)}
        if use_private_kernel_cache:
            environment["FORECAST_KERNEL_CACHE"] = str(self.working_directory / "kernels")
        command = [*FORECAST_COMMAND, *arguments]
        measurement = measure_process(command, expected_status, environment, self.working_directory)
        if label not in self.cli_measurements or measurement.seconds < self.cli_measurements[label].seconds:
            self.cli_measurements[label] = measurement

    def measure_api(self, config: Path | str, data_path: Path, labels: dict[str, str], round_count: int) -> None:
        """Time the Python API. `labels` maps each command to the label of its result."""
        command = [sys.executable, PROJECT_ROOT / "benchmarks/api_timer.py", config, data_path, round_count, *labels]
        environment = {"PYTHONPATH": str(self.source_directory)}
        measurement = measure_process(command, environment=environment, working_directory=self.working_directory)
        for name, seconds in json.loads(measurement.stdout).items():
            self.api_seconds[labels[name]] = seconds


def _build_command_arguments(command: str, config: Path | str) -> list[Any]:
    if command in CONFIG_COMMANDS:
        return [command, config, *build_set_arguments("model=linear")]
    return [command, "latest"]


def _measure_interleaved(
    checkouts: list[Checkout],
    label: str,
    arguments: list[Any] | Callable[[Checkout], list[Any]],
    round_count: int = ROUND_COUNT,
    **options: Any,
) -> None:
    """Alternate between the checkouts, so that a change in the machine's speed affects them equally."""
    for _ in range(round_count):
        for checkout in checkouts:
            checkout.measure_cli(label, arguments(checkout) if callable(arguments) else arguments, **options)
    seconds = ", ".join(f"{checkout.cli_measurements[label].seconds:.2f} s" for checkout in checkouts)
    print(f"{label}: {seconds}", flush=True)


def measure_small_data(checkouts: list[Checkout]) -> list[dict[str, Any]]:
    """Time every command on the Seattle weather data. Return the table's rows for the first checkout."""
    data_path, config = get_real_data_path("seattle/seattle-weather.csv"), "small.yaml"
    api_commands = (*CONFIG_COMMANDS, *RUN_COMMANDS)
    _measure_interleaved(checkouts, "--help", ["--help"])
    init_arguments = ["init", data_path, "--target", "temp_max", "--horizon", 7, "--output", config, "--force"]
    _measure_interleaved(checkouts, "init", init_arguments)
    invalid_arguments = ["train", config, *build_set_arguments("model.buget=3")]
    _measure_interleaved(checkouts, "train, with a config error", invalid_arguments, expected_status=2)
    for command in api_commands:
        _measure_interleaved(checkouts, command, _build_command_arguments(command, config))
    _measure_interleaved(checkouts, "runs", ["runs"])
    _measure_interleaved(checkouts, "refit", ["refit", "latest"])
    _measure_interleaved(
        checkouts, "compare", lambda checkout: ["compare", *checkout.working_directory.glob("runs/*-small")]
    )
    _measure_interleaved(checkouts, "train, auto", ["train", config], round_count=1)
    for checkout in checkouts:
        checkout.measure_api(config, data_path, {command: command for command in api_commands}, ROUND_COUNT)

    cached_label = "train multivariate_gru, kernels cached"
    for label in ("train multivariate_gru, nothing compiled yet", cached_label):
        gru_arguments = ["train", *build_example_arguments("multivariate_gru")]
        _measure_interleaved(checkouts, label, gru_arguments, round_count=1, use_private_kernel_cache=True)
    for command in ("predict", "export"):
        _measure_interleaved(checkouts, f"{command}, gru", [command, "latest"])

    rows = []
    for label, measurement in checkouts[0].cli_measurements.items():
        rows.append(_make_small_data_row(label, measurement.seconds, checkouts[0].api_seconds.get(label)))
        if label == cached_label:
            overhead_seconds = measurement.seconds - measurement.read_run_json("run.json")["timings"]["fit"]
            rows.append(_make_small_data_row("of that, outside importing Keras and fitting", overhead_seconds))
    return rows


def _make_small_data_row(label: str, cli_seconds: float, api_seconds: float | None = None) -> dict[str, Any]:
    api_cell = None if api_seconds is None else f"{api_seconds:.2f}"
    return {"seconds": label, "command line": f"{cli_seconds:.2f}", "Python": api_cell}


def _write_generated_data(size: DataSize, path: Path) -> None:
    generator = np.random.default_rng(0)
    steps = np.tile(np.arange(size.rows_per_series), size.series_count)
    scales = np.repeat(generator.uniform(10, 1_000, size.series_count), size.rows_per_series)
    columns = {
        "id": np.repeat(np.arange(size.series_count), size.rows_per_series),
        "time": np.datetime64("2020-01-01T00:00:00") + steps * np.timedelta64(1, "h"),
        "y": (scales * (2 + np.sin(steps * np.pi / 12) + generator.normal(0, 0.1, len(steps)))).round(2),
    }
    for index in range(size.covariate_count):
        columns[f"x{index}"] = generator.normal(size=len(steps)).round(3)
    pyarrow.csv.write_csv(pa.table(columns), path)


def measure_large_data(checkouts: list[Checkout], size: DataSize) -> dict[str, Any]:
    """Time the main commands on generated hourly series. Return the table's row for the first checkout."""
    data_path, config_path = WORKING_DIRECTORY / "large.csv", WORKING_DIRECTORY / "large.yaml"
    # Generate it in a child process, because the peak memory of each later child starts from this process's.
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        pool.submit(_write_generated_data, size, data_path).result()
    dataset = "{path: large.csv, time: time, series: id, target: y, past: all}"
    config_path.write_text(f"dataset: {dataset}\nwindow: {{horizon: {size.horizon}}}\n")

    labels = {command: f"{command}, {size.label}" for command in LARGE_DATA_COMMANDS}
    for command, label in labels.items():
        _measure_interleaved(checkouts, label, _build_command_arguments(command, config_path), round_count=1)
    for checkout in checkouts:
        checkout.measure_api(config_path, data_path, labels, round_count=1)

    row = {"series × rows × inputs, horizon": size.label}
    for command, label in labels.items():
        row[command] = checkouts[0].cli_measurements[label].format_time_and_memory()
    row["the four from Python"] = (
        ", ".join(f"{checkouts[0].api_seconds[label]:.1f}" for label in labels.values()) + " s"
    )
    return row


def build_comparison_rows(current: Checkout, other: Checkout) -> list[dict[str, str]]:
    """Return a row for each command. A ratio above 1 means that `current` is slower than `other`."""
    timings = [
        (label, measurement.seconds, other.cli_measurements[label].seconds)
        for label, measurement in current.cli_measurements.items()
    ]
    timings += [
        (f"{label} (Python)", seconds, other.api_seconds[label]) for label, seconds in current.api_seconds.items()
    ]
    return [
        {
            "seconds": label,
            "this checkout": f"{seconds:.3f}",
            "other checkout": f"{other_seconds:.3f}",
            "ratio": f"{seconds / other_seconds:.2f}",
        }
        for label, seconds, other_seconds in timings
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("other_checkout", nargs="?", type=Path, help="the root directory of a checkout to compare with")
    parser.add_argument("--data", choices=["small", "large", "all"], default="all", help="which timings to run")
    arguments = parser.parse_args()

    checkouts = [Checkout(PROJECT_ROOT, WORKING_DIRECTORY / "current")]
    if arguments.other_checkout is not None:
        # Without this check, Python would silently import the installed package instead.
        if not (arguments.other_checkout / "forecast_cli/__main__.py").is_file():
            parser.error(f"other_checkout={arguments.other_checkout} does not contain the package forecast_cli")
        checkouts.append(Checkout(arguments.other_checkout.resolve(), WORKING_DIRECTORY / "other"))
    for checkout in checkouts:
        checkout.working_directory.mkdir()

    if arguments.data in ("small", "all"):
        rows = measure_small_data(checkouts)
        if arguments.other_checkout is None:
            publish_table("benchmarks.md", "commands", rows)
    if arguments.data in ("large", "all"):
        rows = [measure_large_data(checkouts, size) for size in LARGE_DATA_SIZES]
        if arguments.other_checkout is None:
            publish_table("benchmarks.md", "scale", rows)
    if arguments.other_checkout is not None:
        print(format_markdown_table(build_comparison_rows(*checkouts)))


if __name__ == "__main__":
    main()
