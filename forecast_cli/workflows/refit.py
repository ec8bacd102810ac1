"""`forecast refit`: train a run's model again on all rows, with every choice frozen."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from forecast_cli.config.document import ConfigDocument
from forecast_cli.errors import InputError
from forecast_cli.evaluation.metrics_record import RunMetrics
from forecast_cli.forecasting.code_trust import parse_stored_spec
from forecast_cli.runs.manifest import JobArguments
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.runs.store import RunStore
from forecast_cli.workflows.fitting import fit_and_score
from forecast_cli.workflows.opened_run import DataSource, OpenedRun
from forecast_cli.workflows.preparation import PreparedData, split_dataset
from forecast_cli.workflows.runner import RunRequest, start_run, write_results


def build_refit_request(parent: OpenedRun, data: DataSource | None, store: RunStore) -> RunRequest:
    """Return the request for `run_refit`: the parent's config with its fitted model spec, and nothing held out."""
    config, parent_path = parent.config, parent.path.resolve()
    stored_spec = _rewrite_builder_paths(parent.saved_model.record.spec, parent_path / "model")
    spec = parse_stored_spec(stored_spec, parent.trust_code)
    if isinstance(data, str | Path):
        loader, frame = config.dataset.replace(path=[Path(data).resolve()], end=None), None
    else:
        loader, frame = config.dataset, parent.frame if data is None else data
    refit_config = config.replace(
        name=f"{config.name}_refit",
        dataset=loader,
        window=config.window.replace(lookback=spec.lookback) if config.window else None,
        split=config.split.replace(validation=0, test=0),
        transform=spec.transform,
        model=spec.model,
        train=(spec.train or config.train).replace(include_validation=False),
        evaluate=config.evaluate.replace(require=[]),
        backtest=None,
    )
    document = ConfigDocument(refit_config.to_mapping(), {(): str(parent.directory.config_path)})
    return RunRequest(document, store, parent.monitor, frame, arguments=JobArguments(parent=str(parent_path)))


def _rewrite_builder_paths(spec: dict[str, Any], model_directory: Path) -> dict[str, Any]:
    """Point every Python builder in `spec` at the run's copy, since the original file may have changed or gone."""
    if ".py:" in spec["builder"]:
        function_name = spec["builder"].rpartition(":")[2]
        return spec | {"builder": f"{model_directory / 'builder.py'}:{function_name}"}
    if not spec.get("members"):
        return spec
    members = [
        _rewrite_builder_paths(member, model_directory / str(index)) for index, member in enumerate(spec["members"])
    ]
    return spec | {"members": members}


def run_refit(request: RunRequest) -> RunDirectory:
    """Fit on all rows, and return a finished run that inherits the parent's calibration and held-out scores."""
    config, dataset = request.load_dataset()
    parent = RunDirectory(Path(request.arguments.parent))
    parent_model, parent_metrics, parent_data = parent.model, parent.metrics, parent.manifest.data
    targets, frequency = dataset.get_column_names("target"), dataset.timeline.label if dataset.timeline else None
    if (targets, frequency) != (parent_data.targets, parent_data.frequency):
        raise InputError(
            f"this data has targets {targets} and frequency {frequency}, but {parent.path} has "
            f"{parent_data.targets} and {parent_data.frequency}. Train a new run."
        )
    prepared = PreparedData.from_config(config, split_dataset(config, dataset))

    with start_run("refit", request, config, dataset) as run:
        fit = fit_and_score(prepared, request.monitor, run.checkpoint_directory)
        model = fit.model.inherit_calibration(parent_model)
        fit = replace(fit, model=model, baseline=model.record.evaluator.baseline)
        run.manifest.inherited_from = parent.id
        metrics = _inherit_held_out_metrics(fit.compute_metrics(), parent_metrics, parent.id)
        write_results(run, fit, metrics, request.monitor)
    return run


def _inherit_held_out_metrics(metrics: RunMetrics, parent_metrics: RunMetrics, parent_id: str) -> RunMetrics:
    splits = metrics.splits
    for split_name, parent_split in parent_metrics.splits.items():
        if split_name != "train":
            # If the parent is itself a refit, the scores keep the id of the run on which they were measured.
            source_id = parent_split.inherited_from or parent_id
            splits[split_name] = parent_split.model_copy(update={"inherited_from": source_id})
    return RunMetrics.from_splits(splits)
