"""Time whole training processes, from start to exit, against the same network in a peer library."""

import sys
from typing import Any, NamedTuple

from benchmarks.harness import (
    FORECAST_COMMAND,
    PEERS_DIRECTORY,
    PROJECT_ROOT,
    WORKING_DIRECTORY,
    Measurement,
    build_set_arguments,
    get_peers_python,
    get_real_data_path,
    measure_example_training,
    measure_process,
    publish_table,
)
from tests.loaders.synthetic_jena import write_synthetic_jena


class Case(NamedTuple):
    """A network to train on ETTh1. `model_yaml` is the value of the config key `model`."""

    network_name: str
    model_yaml: str
    peer_name: str
    step_count: int


CASES = [
    Case("dense", "{builder: dense, units: [256, 256]}", "PyTorch", 10_000),
    Case("conv", "conv", "PyTorch", 3_000),
    Case("nhits", "nhits", "neuralforecast", 2_000),
    Case("patchtst", "patchtst", "neuralforecast", 300),
    Case("patchtst", "patchtst", "neuralforecast", 1_000),
]
ROUND_COUNT = 3


def _make_row(description: str, peer_name: str, our_result: Measurement, peer_result: Measurement) -> dict[str, Any]:
    row = {
        "work": description,
        "ours": our_result.format_time_and_memory(),
        "peer": f"{peer_result.format_time_and_memory()} ({peer_name})",
        "×": f"**{peer_result.seconds / our_result.seconds:.1f}**",
    }
    print(row, flush=True)
    return row


def measure_etth1_case(case: Case) -> dict[str, Any]:
    """Run both implementations in turn, and return a row with the fastest round of each."""
    overrides = [
        f"model={case.model_yaml}",
        f"train={{epochs: 1, steps_per_epoch: {case.step_count}}}",
        "dataset.target=OT",
        "window.lookback=336",
    ]
    peer_arguments = [case.network_name, get_real_data_path("ett/ETTh1.csv"), case.step_count]
    peer_command = [get_peers_python(), PEERS_DIRECTORY / "torch_process.py", *peer_arguments]
    our_results, peer_results = [], []
    for _ in range(ROUND_COUNT):
        our_results.append(measure_example_training("etth1_96_auto", *overrides))
        peer_results.append(measure_process(peer_command))
    return _make_row(
        f"`{case.network_name}`, ETTh1 336 → 96, {case.step_count:,} steps of 128",
        case.peer_name,
        min(our_results, key=lambda result: result.seconds),
        min(peer_results, key=lambda result: result.seconds),
    )


def measure_jena_gru() -> dict[str, Any]:
    """Train `jena_gru` and its plain Keras equivalent once, on generated data of the published file's size."""
    data_path = WORKING_DIRECTORY / "jena.csv"
    write_synthetic_jena(data_path)
    overrides = build_set_arguments(f"dataset.path={data_path}", "train.epochs=5")
    our_result = measure_process([*FORECAST_COMMAND, "train", PROJECT_ROOT / "configs/jena_gru.yaml", *overrides])
    peer_result = measure_process([sys.executable, PEERS_DIRECTORY / "keras_jena.py", data_path])
    return _make_row("`jena_gru`, 5 epochs, on synthetic data of 420,551 × 14", "Keras", our_result, peer_result)


def main() -> None:
    publish_table("benchmarks.md", "processes", [*map(measure_etth1_case, CASES), measure_jena_gru()])


if __name__ == "__main__":
    main()
