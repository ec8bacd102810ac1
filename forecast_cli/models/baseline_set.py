"""The set of baselines that every model is scored against."""

from dataclasses import replace

from forecast_cli.data.seasonal_periods import get_seasonal_periods
from forecast_cli.forecaster import FitTask
from forecast_cli.models.model_spec import FittedModel, ModelSpec
from forecast_cli.windows.transform import Transform
from forecast_cli.windows.windows import Windows


def get_baseline_specs(train: Windows) -> dict[str, ModelSpec]:
    """Return the baselines that suit the data, simplest first, by their names in metrics.json."""
    options: dict[str, dict[str, object]]
    if train.dataset.is_table:
        options = {"mean": {"builder": "mean"}, "linear": {"builder": "linear"}}
    else:
        max_row_count = int(train.row_offsets.max(initial=0)) + train.window_spec.max_lead + 1
        periods = get_seasonal_periods(train.dataset, max_row_count)
        options = {"naive": {"builder": "naive"}}
        for period in periods:
            options[f"seasonal_naive_{period}"] = {"builder": "seasonal_naive", "season": period}
        options["drift"] = {"builder": "drift"}
        for period in periods or [1]:
            options[f"seasonal_mean_{period}"] = {"builder": "seasonal_mean", "season": period}
    return {name: ModelSpec.model_validate(mapping) for name, mapping in options.items()}


def fit_baselines(task: FitTask) -> dict[str, FittedModel]:
    """Fit every baseline on the untransformed targets."""
    task = replace(task, checkpoint_directory=None)
    specs = get_baseline_specs(task.train)
    return {name: spec.replace(transform=Transform()).fit(task) for name, spec in specs.items()}


def format_baseline_name(name: str) -> str:
    """Return a baseline's name for use in a sentence: "seasonal naive at lag 24" for `seasonal_naive_24`."""
    builder, _, period = name.rpartition("_")
    if not period.isdecimal():
        return {"mean": "the mean", "linear": "linear regression"}.get(name, name)
    return "the recent mean" if period == "1" else f"{builder.replace('_', ' ')} at lag {period}"
