"""`forecast check`: validate a config against its data, without fitting or writing anything."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from forecast_cli.config.document import ConfigDocument
from forecast_cli.monitor import Monitor
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.preparation import PreparedData, load_dataset, split_dataset

if TYPE_CHECKING:
    import pandas as pd


def run_check(document: ConfigDocument, frame: pd.DataFrame | None, monitor: Monitor) -> dict[str, Any]:
    """Raise the `InputError` that `train` would, or else return a description of the data, windows and splits."""
    with document.add_error_location():
        config, dataset = load_dataset(document.validate(Config), monitor, frame)
        prepared = PreparedData.from_config(config, split_dataset(config, dataset))
        prepared.validate_models()
    train_windows, validation_windows = prepared.fit_windows
    warnings = list(prepared.iter_warnings())  # Before `build_test_windows` drops the cached `fit_windows`.
    window_counts = {
        "train": len(config.model_spec.select_training_windows(train_windows)),
        "validation": len(validation_windows),
        "test": len(prepared.build_test_windows()),
    }
    for warning in warnings:
        monitor.note(warning)
    return {
        "rows": len(dataset.values),
        "series": len(dataset.series),
        "frequency": dataset.timeline.label if dataset.timeline else None,
        "season": dataset.season,
        "columns": {role: dataset.get_column_names(role) for role in ("target", "past", "future", "static")},
        "window": None if dataset.is_table else _describe_window(prepared.data_split.window_spec),
        "parts": {
            split_name: summary | {"windows": window_counts[split_name]}
            for split_name, summary in prepared.describe_split().items()
        },
        "repairs": [*dataset.repairs, *warnings],
    }


def _describe_window(spec: WindowSpec) -> dict[str, int]:
    return {"lookback": spec.lookback, "every": spec.every, "lead": spec.lead, "horizon": spec.horizon}
