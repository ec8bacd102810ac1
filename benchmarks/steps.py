"""Time the training step and prediction of recurrent networks, alternating between the implementations."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from benchmarks.harness import PEERS_DIRECTORY, WORKING_DIRECTORY, get_peers_python, publish_table

ROUND_COUNT = 4
# Each case overrides the defaults of `StepCase` in peers/step_server.py.
MAIN_CASES = {
    "GRU": {},
    "GRU, dropout 0.2": {"dropout": 0.2},
    "LSTM": {"cell": "lstm"},
    "GRU, predicting 1,024": {"is_inference": True, "batch_size": 1_024, "batch_count": 10},
    "LSTM, predicting 1,024": {"cell": "lstm", "is_inference": True, "batch_size": 1_024, "batch_count": 10},
}
SIZE_CASES = {
    "GRU 8, 16 × 12": {"units": [8], "lookback": 12, "batch_size": 16, "batch_count": 300},
    "GRU 8, 1,024 × 12": {"units": [8], "lookback": 12, "batch_size": 1_024, "batch_count": 100},
    "GRU 32, 16 × 720": {"lookback": 720, "batch_size": 16, "batch_count": 10},
    "GRU 256, 128 × 48": {"units": [256], "lookback": 48, "batch_count": 10},
    "LSTM 256, 16 × 12": {"cell": "lstm", "units": [256], "lookback": 12, "batch_size": 16, "batch_count": 100},
    "LSTM 64, 1,024 × 48": {"cell": "lstm", "units": [64], "lookback": 48, "batch_size": 1_024, "batch_count": 10},
    "GRU 32 then 64, 128 × 240": {"units": [32, 64], "batch_count": 5},
    "Bidirectional LSTM 32, 128 × 240": {"cell": "lstm", "is_bidirectional": True, "batch_count": 10},
}
SCRIPTS_BY_IMPLEMENTATION = {
    "ours": "our_steps.py",
    "Keras": "keras_steps.py",
    "Keras XLA": "keras_steps.py",
    "PyTorch": "torch_steps.py",
    "darts": "torch_steps.py",
    "neuralforecast": "torch_steps.py",
}
ALL_IMPLEMENTATIONS = list(SCRIPTS_BY_IMPLEMENTATION)
GENERAL_IMPLEMENTATIONS = ["ours", "Keras", "Keras XLA", "PyTorch"]
"""Those that support every case. The others time only `BASIC_CASE_NAMES`."""
BASIC_CASE_NAMES = ("GRU", "LSTM")

Servers = dict[str, Any]
"""The running process of each script."""


@contextmanager
def start_servers() -> Iterator[Servers]:
    with ExitStack() as stack:
        servers = {}
        for script in set(SCRIPTS_BY_IMPLEMENTATION.values()):
            python = get_peers_python() if script == "torch_steps.py" else sys.executable
            process = subprocess.Popen(
                [python, PEERS_DIRECTORY / script],
                cwd=WORKING_DIRECTORY,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            servers[script] = stack.enter_context(process)
        yield servers


def measure_case(servers: Servers, case: dict[str, Any], implementations: list[str]) -> dict[str, float]:
    """Return the milliseconds per batch of each implementation, in its fastest round."""
    milliseconds: dict[str, list[float]] = {implementation: [] for implementation in implementations}
    for _ in range(ROUND_COUNT):
        for implementation in implementations:
            server = servers[SCRIPTS_BY_IMPLEMENTATION[implementation]]
            time.sleep(0.5)  # The OpenMP threads of the previous implementation spin for a while after their work.
            print(json.dumps(case | {"implementation": implementation}), file=server.stdin, flush=True)
            milliseconds[implementation].append(1_000 * float(server.stdout.readline()))
    return {implementation: min(values) for implementation, values in milliseconds.items()}


def _make_row(case_name: str, milliseconds: dict[str, float], column_names: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {"milliseconds": case_name} | dict.fromkeys(column_names)
    for implementation, value in milliseconds.items():
        row[implementation] = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    fastest_peer = min(value for implementation, value in milliseconds.items() if implementation != "ours")
    row["× Keras"] = f"**{milliseconds['Keras'] / milliseconds['ours']:.1f}**"
    row["× fastest peer"] = f"**{fastest_peer / milliseconds['ours']:.1f}**"
    return row


def main() -> None:
    with start_servers() as servers:
        main_rows = []
        for name, case in MAIN_CASES.items():
            implementations = ALL_IMPLEMENTATIONS if name in BASIC_CASE_NAMES else GENERAL_IMPLEMENTATIONS
            main_rows.append(_make_row(name, measure_case(servers, case, implementations), ALL_IMPLEMENTATIONS))
        publish_table("benchmarks.md", "steps", main_rows)
        size_rows = [
            _make_row(name, measure_case(servers, case, GENERAL_IMPLEMENTATIONS), GENERAL_IMPLEMENTATIONS)
            for name, case in SIZE_CASES.items()
        ]
        publish_table("benchmarks.md", "sizes", size_rows)


if __name__ == "__main__":
    main()
