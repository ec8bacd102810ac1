"""Write the table of docs/experiments.md: the example configs that reproduce published tutorials."""

from typing import Any, NamedTuple

from benchmarks.harness import measure_example_training, publish_table


class Experiment(NamedTuple):
    """An example config, and the split and metric for which its tutorial published a score."""

    config_name: str
    data_description: str
    split_name: str
    metric: str
    published_score: str


JENA = "Jena hourly, 6 variables"
SEATTLE = "Seattle 2012–2015"
ENERGY = "768 buildings"
EXPERIMENTS = [
    Experiment("jena_dense", JENA, "validation", "scaled_mae", "0.299 (naive 0.290)"),
    Experiment("jena_gru", JENA, "validation", "scaled_mae", "0.264"),
    Experiment("jena_gru_dropout", JENA, "validation", "scaled_mae", "0.262"),
    Experiment("jena_gru_stacked", JENA, "validation", "scaled_mae", "0.263"),
    Experiment("jena_gru_bidirectional", JENA, "validation", "scaled_mae", "0.262"),
    Experiment("jena_lstm", JENA, "validation", "mae", "2.27 (naive 2.44)"),
    Experiment("daily_temperature_mlp", SEATTLE, "train", "mse", "7.998, on other data"),
    Experiment("mackey_glass_cnn", "generated", "test", "mse", "none; 0.0119 in plain Keras"),
    Experiment("energy_efficiency_mlp", ENERGY, "test", "r2", "none"),
    Experiment("energy_efficiency_small", ENERGY, "test", "r2", "none"),
    Experiment("multivariate_gru", SEATTLE, "test", "scaled_mse", "0.063, on other data"),
]


def _format_scores(scores: dict[str, Any], metric: str) -> str:
    """Format `metric` for each target if `scores` has per-target values, or else its single value."""
    metric_sets = scores["targets"].values() if "targets" in scores else [scores]
    return ", ".join(f"{metric_set[metric]:.3g}" for metric_set in metric_sets)


def measure_experiment(experiment: Experiment) -> dict[str, Any]:
    """Train the experiment's config, and return its row of the table."""
    measurement = measure_example_training(experiment.config_name)
    metrics = measurement.read_run_json("metrics.json")
    scores = metrics[experiment.split_name]
    baseline = scores["baseline"]
    baseline_scores = scores["baselines"][baseline]
    if experiment.metric not in baseline_scores:  # A run stores only the basic metrics of its baselines.
        baseline_measurement = measure_example_training(experiment.config_name, f"model={baseline}")
        baseline_scores = baseline_measurement.read_run_json("metrics.json")[experiment.split_name]
    row = {
        "config": f"`{experiment.config_name}`",
        "figure": f"{experiment.split_name} {experiment.metric}",
        "published": experiment.published_score,
        "ours": _format_scores(scores, experiment.metric),
        "baseline": f"{_format_scores(baseline_scores, experiment.metric)} ({baseline})",
        "skill on test": f"{metrics['test']['skill']:.0%}, {metrics['test']['verdict'].replace('_', ' ')}",
        "seconds": round(measurement.seconds),
        "data": experiment.data_description,
    }
    print(row, flush=True)
    return row


def main() -> None:
    publish_table("experiments.md", "experiments", [measure_experiment(experiment) for experiment in EXPERIMENTS])


if __name__ == "__main__":
    main()
