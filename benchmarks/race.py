"""Measure time to accuracy: the smallest budget at which `auto` comes within 1% of neuralforecast's test scores."""

import json
from typing import Any

from benchmarks.harness import (
    PEERS_DIRECTORY,
    get_example_data_paths,
    get_peers_python,
    measure_example_training,
    measure_process,
    publish_table,
)

PEER_MODELS_BY_CONFIG = {"etth1_96_auto": "DLinear", "m4_hourly_auto": "NHITS"}
BUDGET_SECONDS = (4, 8, 15, 30, 60, 120)
MAX_ERROR_RATIO = 1.01


def _format_result(scores: dict[str, float], seconds: float) -> str:
    return ", ".join(f"{metric} {score:.4g}" for metric, score in scores.items()) + f" in {seconds:.0f} s"


def measure_time_to_accuracy(config_name: str, peer_model: str) -> dict[str, Any]:
    """Train the peer once, then `auto` with increasing budgets, and return the table's row."""
    peer_arguments = [config_name.partition("_")[0], *get_example_data_paths(config_name)]
    peer_result = measure_process([get_peers_python(), PEERS_DIRECTORY / "torch_accuracy.py", *peer_arguments])
    peer_scores = json.loads(peer_result.stdout.splitlines()[-1])
    speedup = "not reached"
    for budget in BUDGET_SECONDS:
        our_result = measure_example_training(config_name, f"model.budget={budget}")
        test_metrics = our_result.read_run_json("metrics.json")["test"]["model"]
        our_scores = {metric: test_metrics[metric] for metric in peer_scores}
        if all(our_scores[metric] <= MAX_ERROR_RATIO * score for metric, score in peer_scores.items()):
            speedup = f"**{peer_result.seconds / our_result.seconds:.1f}**"
            break
    row = {
        "config": f"`{config_name}`",
        "neuralforecast": f"{_format_result(peer_scores, peer_result.seconds)} ({peer_model})",
        "ours": f"{_format_result(our_scores, our_result.seconds)} (budget {budget})",
        "×": speedup,
    }
    print(row, flush=True)
    return row


def main() -> None:
    rows = [measure_time_to_accuracy(name, peer_model) for name, peer_model in PEER_MODELS_BY_CONFIG.items()]
    publish_table("benchmarks.md", "race", rows)


if __name__ == "__main__":
    main()
