"""`forecast predict`: forecast from the end of the data, or from a given origin."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError, format_list
from forecast_cli.evaluation.stored_split import StoredTemporalSplit
from forecast_cli.runs.forecast_table import build_forecast_table
from forecast_cli.windows.inference_windows import truncate_at_origin
from forecast_cli.workflows.opened_run import DataSource, OpenedRun

if TYPE_CHECKING:
    import pyarrow as pa


def iter_forecast_tables(
    run: OpenedRun, data: DataSource | None, future: DataSource | None, origin: str | None
) -> Iterator[pa.Table]:
    """Forecast, and return the result as consecutive tables. `Run.predict` documents the parameters."""
    history = run.saved_model.history
    if history.is_table and (data is None or future is not None or origin):
        raise InputError(
            "this run has dataset.layout=table. Pass the rows to predict with --data, without --future or --origin."
        )
    if future is not None and not history.get_column_names("future"):
        raise InputError("this run has no future inputs (dataset.future), so --future would be ignored. Remove it.")
    dataset = history if data is None and origin is None else run.load_dataset(data)
    if future is not None:
        dataset = run.config.dataset.load_future(Path(future) if isinstance(future, str) else future, dataset)
    if origin is not None and dataset.timeline:
        dataset = _truncate_dataset(run, dataset, origin)
    prediction = run.predictor.predict(dataset)
    for warning in prediction.warnings:
        run.monitor.note(warning)
    return map(build_forecast_table, prediction.forecasts)


def _truncate_dataset(run: OpenedRun, dataset: Dataset, origin: str) -> Dataset:
    """Return `dataset` as it was known at `origin`. Resampled data ends with the last period that is complete then."""
    timeline, stored_split = dataset.timeline, run.saved_model.split
    assert timeline and isinstance(stored_split, StoredTemporalSplit)
    origin_step = containing_step = timeline.find_step_at_or_before(origin)
    if dataset.source_timeline:
        origin_step = timeline.find_last_complete_step(origin, dataset.source_timeline)
    if origin_step < containing_step:
        incomplete_period, last_period = timeline.format_iso([containing_step, origin_step])
        run.monitor.note(
            f"The period from {incomplete_period} is not over at {origin}, so the last one read is {last_period}."
        )
    truncated = truncate_at_origin(dataset, origin_step, run.predictor.window_spec.max_lead)
    if missing_ids := sorted(set(dataset.series) - set(truncated.series)):
        run.monitor.note(f"Not forecast, since they have no row at that origin: series {format_list(missing_ids)}.")
    if origin_step < stored_split.cutoffs.test.max() - 1:
        run.monitor.note("The model was fitted or selected on rows after this origin, so this forecast is in-sample.")
    return truncated
