"""Shared code of the benchmarks: timing a process, locating the data, and writing a table into the docs."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT_ROOT = Path(__file__).resolve().parent.parent
PEERS_DIRECTORY = PROJECT_ROOT / "benchmarks/peers"
FORECAST_COMMAND = [sys.executable, "-m", "forecast_cli"]
_temporary_directory = tempfile.TemporaryDirectory(prefix="forecast-benchmark-")  # deleted at exit
WORKING_DIRECTORY = Path(_temporary_directory.name)

_DATA_FILES_BY_CONFIG_PREFIX = {
    "jena": ["jena/jena_hourly_2009_2016.csv"],
    "energy": ["enb2012/ENB2012_data.xlsx"],
    "etth1": ["ett/ETTh1.csv"],
    "m4": ["m4/Hourly-train.csv", "m4/Hourly-test.csv"],
    "bike": ["bike/hour.csv"],
}


@dataclass(frozen=True)
class Measurement:
    """The wall-clock time, peak resident memory and standard output of a process."""

    seconds: float
    peak_memory_gb: float
    stdout: str
    working_directory: Path

    @property
    def run_path(self) -> Path:
        """The run directory, for a command that prints one."""
        return self.working_directory / self.stdout

    def read_run_json(self, file_name: str) -> Any:
        return json.loads((self.run_path / file_name).read_text())

    def format_time_and_memory(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_memory_gb:.2f} GB"


def measure_process(
    command: list[Any],
    expected_status: int = 0,
    environment: dict[str, str] | None = None,
    working_directory: Path = WORKING_DIRECTORY,
) -> Measurement:
    """Run `command` with the extra variables in `environment`. Exit if it does not return `expected_status`."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=working_directory,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | (environment or {}),
        )
        _, wait_status, resource_usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode != expected_status:
            sys.exit(f"{command} exited with {process.returncode}:\n{stderr.read()[-3000:]}")
        return Measurement(seconds, resource_usage.ru_maxrss / 1e6, stdout.read().strip(), working_directory)


def measure_example_training(config_name: str, *overrides: str) -> Measurement:
    """Run `forecast train` on an example config and its real data."""
    return measure_process([*FORECAST_COMMAND, "train", *build_example_arguments(config_name, *overrides)])


def get_real_data_path(relative_path: str) -> Path:
    if "FORECAST_REAL_DATA" not in os.environ:
        sys.exit("Set FORECAST_REAL_DATA to the directory of real data; docs/benchmarks.md lists its files.")
    return Path(os.environ["FORECAST_REAL_DATA"]).resolve() / relative_path


def get_example_data_paths(config_name: str) -> list[str]:
    """Return the real data files of an example config. There are none if its data is bundled or generated."""
    relative_paths = _DATA_FILES_BY_CONFIG_PREFIX.get(config_name.partition("_")[0], [])
    return [str(get_real_data_path(path)) for path in relative_paths]


def build_set_arguments(*overrides: str) -> list[str]:
    """Return `--set OVERRIDE` for each `dotted.key=VALUE`."""
    return [argument for override in overrides for argument in ("--set", override)]


def build_example_arguments(config_name: str, *overrides: str) -> list[Any]:
    """Return the path of an example config, the `--set` arguments that select its real data, and `overrides`."""
    data_overrides = []
    if data_paths := get_example_data_paths(config_name):
        data_overrides.append(f"dataset.path={json.dumps(data_paths)}")
    if config_name.startswith("jena"):
        data_overrides.append("dataset.frequency=1h")
    return [PROJECT_ROOT / f"configs/{config_name}.yaml", *build_set_arguments(*data_overrides, *overrides)]


def get_peers_python() -> Path:
    """Return the interpreter of the environment that has PyTorch, darts and neuralforecast."""
    python = Path(os.environ.get("FORECAST_PEERS", PROJECT_ROOT / ".venv-peers")) / "bin/python"
    if not python.exists():
        sys.exit(f"{python} does not exist. To install the peer libraries, run: make peers")
    return python


def format_markdown_table(rows: list[dict[str, Any]]) -> str:
    """Format rows that have the same keys. A value of None is shown as a dash."""
    header = list(rows[0])
    body = [["-" if value is None else str(value) for value in row.values()] for row in rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *body])


def publish_table(page_name: str, marker_name: str, rows: list[dict[str, Any]]) -> None:
    """Print a table, and write it between the two `<!-- marker_name -->` lines of a page in `docs/`."""
    table = format_markdown_table(rows)
    print(table, flush=True)
    path, marker = PROJECT_ROOT / "docs" / page_name, f"<!-- {marker_name} -->\n"
    text, match_count = re.subn(f"(?s){marker}.*?{marker}", lambda _: f"{marker}\n{table}\n{marker}", path.read_text())
    if not match_count:
        sys.exit(f"{path} has no pair of {marker}")
    path.write_text(text)
