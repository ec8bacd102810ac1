"""The keys of a `Predictor` in model.json, and the stored form of its history."""

from typing import Any, Self

from pydantic import Field

from forecast_cli.data.dataset import Column, Dataset, FutureCovariates, Role
from forecast_cli.forecaster import ModelState
from forecast_cli.preprocessing.preprocessor import PreprocessorRecord
from forecast_cli.records import Record
from forecast_cli.timeline.timeline_record import TimelineRecord
from forecast_cli.windows.window_spec import WindowSpec


class WindowSpecRecord(Record):
    """A `WindowSpec` on disk."""

    lookback: int
    every: int
    lead: int
    horizon: int

    @classmethod
    def from_window_spec(cls, spec: WindowSpec) -> Self:
        return cls(lookback=spec.lookback, every=spec.every, lead=spec.lead, horizon=spec.horizon)

    def to_window_spec(self) -> WindowSpec:
        return WindowSpec(self.lookback, self.every, self.lead, self.horizon)


class ColumnRecord(Record):
    """A `Column` on disk."""

    name: str
    role: Role
    categories: tuple[str, ...] | None


class HistoryRecord(Record):
    """The schema of `Predictor.history`. Its rows are among the arrays."""

    columns: list[ColumnRecord]
    timeline: TimelineRecord | None
    season: int


class PredictorRecord(Record):
    """Everything about a `Predictor` that is not an array."""

    spec: dict[str, Any] = Field(alias="recipe")
    """A flat `ModelSpec`. It is validated only by `parse_stored_spec`, since that imports its builder."""
    window: WindowSpecRecord = Field(alias="geometry")
    preprocessor: PreprocessorRecord = Field(alias="encoder")
    levels: list[str]
    history: HistoryRecord = Field(alias="data")
    uses_model_quantiles: bool | None = None
    """See `ConformalCalibration`. Where the key is absent, only a single network's quantiles were calibrated."""


def save_history(history: Dataset) -> tuple[HistoryRecord, ModelState]:
    record = HistoryRecord(
        columns=[
            ColumnRecord(name=column.name, role=column.role, categories=column.categories) for column in history.columns
        ],
        timeline=history.timeline.to_record() if history.timeline else None,
        season=history.season,
    )
    state = {"tail/values": history.values, "tail/bounds": history.bounds, "tail/first_steps": history.first_steps}
    if future := history.future_covariates:
        state |= {"upcoming/series": future.series, "upcoming/steps": future.steps, "upcoming/values": future.values}
    return record, state


def load_history(record: PredictorRecord, state: ModelState) -> Dataset:
    """Invert `save_history`. This needs no model, and so executes no code."""
    from forecast_cli.timeline.timeline import Timeline

    schema, future = record.history, None
    if "upcoming/values" in state:
        future = FutureCovariates(state["upcoming/series"], state["upcoming/steps"], state["upcoming/values"])
    return Dataset(
        values=state["tail/values"],
        columns=tuple(Column(column.name, column.role, column.categories) for column in schema.columns),
        series=record.preprocessor.series,
        bounds=state["tail/bounds"],
        first_steps=state["tail/first_steps"],
        timeline=Timeline.from_record(schema.timeline) if schema.timeline else None,
        season=schema.season,
        future_covariates=future,
    )
