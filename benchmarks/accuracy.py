"""Write the accuracy table of docs/benchmarks.md: the test scores of `builder: auto` with its defaults."""

from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.harness import measure_example_training, publish_table


class Task(NamedTuple):
    """An example config, with an upper limit (`targets`) and a stricter goal for each of its scores."""

    config_name: str
    metrics: list[str]
    targets: list[float]
    goals: list[float]
    reference_scores: str
    is_table: bool = False
    """A table is scored for each target column, and averaged over `TABLE_SPLIT_COUNT` random splits."""


TASKS = [
    Task("etth1_96_auto", ["scaled_mse"], [0.380], [0.355], "PatchTST 0.385; best published 0.369"),
    Task("etth1_720_auto", ["scaled_mse"], [0.435], [0.405], "PatchTST 0.456; best published 0.424"),
    Task(
        "m4_hourly_auto", ["smape", "mase"], [9.9, 0.90], [8.0, 0.75], "M4's winner 9.328, 0.893; Chronos-2 8.22, 0.811"
    ),
    Task("jena_auto", ["mae"], [2.36], [2.25], "best textbook network 2.39"),
    Task("bike_auto", ["mae"], [40], [32], "Chronos-2 34.5; NHITS 47.2"),
    Task("mackey_glass_auto", ["mse"], [1e-6], [1e-10], "tutorial network 0.0119"),
    Task("energy_efficiency_auto", ["mae"], [0.30, 0.55], [0.19, 0.35], "original paper 0.51, 1.42", is_table=True),
]
TABLE_SPLIT_COUNT = 5


def _get_scores(task: Task, test_metrics: dict[str, Any]) -> list[float]:
    metric_sets = test_metrics["targets"].values() if task.is_table else [test_metrics["model"]]
    return [metric_set[metric] for metric_set in metric_sets for metric in task.metrics]


def _format_limits(limits: list[float], scores: list[float], failure_label: str) -> str:
    is_met = all(score <= limit for score, limit in zip(scores, limits, strict=True))
    return f"{', '.join(map(str, limits))} {'met' if is_met else failure_label}"


def measure_task(task: Task) -> dict[str, Any]:
    """Train the task's config, and return its row of the table."""
    seeds = range(TABLE_SPLIT_COUNT if task.is_table else 1)
    measurements = [measure_example_training(task.config_name, f"seed={seed}") for seed in seeds]
    metrics_by_seed = [measurement.read_run_json("metrics.json")["test"] for measurement in measurements]
    scores_by_seed = [_get_scores(task, metrics) for metrics in metrics_by_seed]
    scores = [fmean(values) for values in zip(*scores_by_seed, strict=True)]
    coverages = [fmean(metrics["model"][f"coverage_{level}"] for metrics in metrics_by_seed) for level in (80, 95)]
    row = {
        "config": f"`{task.config_name}`",
        "test metric": ", ".join(task.metrics),
        "ours": "**" + ", ".join(f"{score:.4g}" for score in scores) + "**",
        "target": _format_limits(task.targets, scores, "**missed**"),
        "goal": _format_limits(task.goals, scores, "missed"),
        "elsewhere": task.reference_scores,
        "80% and 95% cover": ", ".join(f"{coverage:.0%}" for coverage in coverages),
        "seconds": round(sum(measurement.seconds for measurement in measurements)),
    }
    manifest = measurements[0].read_run_json("run.json")
    print(row, manifest["timings"], manifest["model"], flush=True)
    return row


def main() -> None:
    publish_table("benchmarks.md", "accuracy", [measure_task(task) for task in TASKS])


if __name__ == "__main__":
    main()
