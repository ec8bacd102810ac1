"""`Predictor`: preprocessing, a fitted model and its calibration, which is all that inference needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.data.shards import iter_series_shards
from forecast_cli.errors import ForecastError, InputError
from forecast_cli.forecaster import ForecastBatch, ModelState, add_key_prefix, strip_key_prefix
from forecast_cli.forecasting.code_trust import parse_stored_spec
from forecast_cli.forecasting.conformal import ConformalCalibration
from forecast_cli.forecasting.data_checks import validate_data
from forecast_cli.forecasting.input_diagnostics import InputDiagnostics
from forecast_cli.forecasting.predictor_record import PredictorRecord, WindowSpecRecord, load_history, save_history
from forecast_cli.forecasting.rolling_statistics import get_rolling_window_size
from forecast_cli.metrics.pointwise import Intervals
from forecast_cli.models.model_spec import FittedModel
from forecast_cli.parallel import map_threaded
from forecast_cli.preprocessing.preprocessor import Preprocessor
from forecast_cli.windows.inference_windows import build_inference_windows, take_last_rows
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows

POINTS_PER_BATCH = 200_000
"""Scoring makes dozens of passes over a batch. A larger one outgrows the cache; with a smaller one, threads contend."""
MIN_POINTS_PER_WINDOW = 24
"""The sums of a window take as much memory as this many points, however short its horizon."""


@dataclass(frozen=True)
class Forecast:
    """Calibrated forecasts in original units, with the windows that identify their series and times."""

    windows: Windows
    batch: ForecastBatch
    levels: list[str]
    """The interval levels in percent, whose bounds are the quantiles of `batch`."""

    @property
    def point(self) -> np.ndarray:
        return self.batch.point

    @property
    def intervals(self) -> Intervals:
        return self.batch.get_intervals(self.levels)


@dataclass(frozen=True)
class Prediction:
    """The result of `Predictor.predict`."""

    forecasts: list[Forecast]
    """Consecutive batches, with one window for each series, or for each row of a table."""
    warnings: list[str]


@dataclass(frozen=True)
class Predictor:
    """Maps a `Dataset` to calibrated forecasts."""

    preprocessor: Preprocessor
    window_spec: WindowSpec
    model: FittedModel
    calibration: ConformalCalibration
    history: Dataset
    """The data that the predictor was made from. After `load`, only the last rows that a forecast reads."""

    @property
    def context_length(self) -> int:
        """The number of rows, up to and including the origin, that a forecast and its intervals read."""
        season = self.history.season
        rolling_rows = get_rolling_window_size(self.window_spec, season) + season
        return max(self.model.get_context_length(self.window_spec), rolling_rows)

    @property
    def min_context_length(self) -> int:
        """The least number of rows, up to and including the origin, that the model needs without padding."""
        return self.model.get_min_context_length(self.window_spec)

    def predict(self, data: Dataset | Iterable[Dataset]) -> Prediction:
        """Forecast the steps after the last row of each series, or the targets of each row of a table.

        Args:
            data: A dataset with the columns and timeline of `history`, or shards of one. No forecast depends on
                which other series are given, or on how they are sharded.

        Raises:
            InputError: If every series is too short, a future covariate is missing, or a value is invalid.
        """
        diagnostics = InputDiagnostics(self.preprocessor, min(self.min_context_length, self.history.lengths.max()))
        shards = []
        for shard in iter_series_shards(data) if isinstance(data, Dataset) else data:
            diagnostics.inspect_shard(shard)
            if not shard.is_table:
                shard = take_last_rows(shard, self.context_length)
                first_rows = shard.lengths - self.model.get_context_length(self.window_spec)
                self.validate_new_rows(shard, first_rows, self.window_spec.max_lead)
            shards.append(shard)
        diagnostics.validate_history_length()
        forecasts: list[Forecast] = []
        for shard in shards:
            windows = build_inference_windows(shard, self.align_preprocessor(shard), self.window_spec)
            forecasts.extend(self.iter_forecasts(windows))
        return Prediction(forecasts, list(diagnostics.iter_warnings()))

    def predict_batch(self, windows: Windows) -> Forecast:
        """Forecast all `windows` at once. They may not be empty."""
        batch = self.calibration.calibrate_forecast(windows, self.model.predict(windows))
        validate_finite(batch.point)
        return Forecast(windows, batch, self.calibration.levels)

    def iter_forecasts(self, windows: Windows) -> Iterator[Forecast]:
        """Forecast any number of `windows`, in batches of bounded size."""
        return map_threaded(self.predict_batch, iter_scoring_batches(windows))

    def align_preprocessor(self, dataset: Dataset) -> Preprocessor:
        """Return the preprocessor for the series of `dataset`."""
        return self.preprocessor.align_to_series(dataset, reference=self.history)

    def filter_min_context(self, windows: Windows) -> Windows:
        """Return the windows that the model can forecast without padding, or all of them if there are none."""
        complete = windows[windows.row_offsets >= self.min_context_length - 1]
        return complete if len(complete) else windows

    def validate_new_rows(self, dataset: Dataset, first_rows: np.ndarray, steps_ahead: int = 0) -> None:
        """Apply `validate_data` to each series of `dataset`, from its row `first_rows[i]`."""
        transform, holidays = self.model.spec.transform, self.preprocessor.holidays
        takes_log = bool(transform and transform.log)
        if not (takes_log or holidays):
            return
        try:
            validate_data(self.history, takes_log, holidays)
        except InputError:
            return  # A stored run whose own rows fail the check must stay usable.
        validate_data(dataset.slice_rows(first_rows, dataset.lengths), takes_log, holidays, steps_ahead)

    def save(self) -> tuple[PredictorRecord, ModelState]:
        """Return the record and the state, by its keys on disk, that `load` restores this predictor from."""
        history = self.history
        history = history.slice_rows(0, 0) if history.is_table else take_last_rows(history, self.context_length)
        history_record, state = save_history(history)
        preprocessor_record, preprocessor_arrays = self.preprocessor.save()
        record = PredictorRecord(
            recipe=self.model.spec.model_dump(),
            geometry=WindowSpecRecord.from_window_spec(self.window_spec),
            encoder=preprocessor_record,
            levels=self.calibration.levels,
            data=history_record,
            uses_model_quantiles=self.calibration.uses_model_quantiles,
        )
        state |= add_key_prefix("model", self.model.get_state()) | add_key_prefix("scaling", preprocessor_arrays)
        return record, state | {"calibration": self.calibration.multipliers}

    @classmethod
    def load(cls, record: PredictorRecord, state: ModelState, trust_code: bool) -> Predictor:
        """Invert `save`. Raises `InputError` if that would execute a user's builder without `trust_code`."""
        return cls(
            preprocessor=Preprocessor.load(record.preprocessor, strip_key_prefix("scaling", state)),
            window_spec=record.window.to_window_spec(),
            model=parse_stored_spec(record.spec, trust_code).restore(strip_key_prefix("model", state)),
            calibration=load_calibration(record, state),
            history=load_history(record, state),
        )


def validate_finite(point: np.ndarray) -> None:
    if not np.isfinite(point).all():
        raise ForecastError(
            "the model's forecasts are not finite.\n"
            "Look for extreme values in the data, such as a missing-value code (dataset.missing_values)."
        )


def load_calibration(record: PredictorRecord, state: ModelState) -> ConformalCalibration:
    uses_model_quantiles = record.uses_model_quantiles
    if uses_model_quantiles is None:
        uses_model_quantiles = int(state.get("model/quantiles", 1)) > 1
    return ConformalCalibration(record.levels, state["calibration"], uses_model_quantiles)


def iter_scoring_batches(windows: Windows) -> Iterator[Windows]:
    return windows.iter_batches(max(windows.shape.outputs, MIN_POINTS_PER_WINDOW), POINTS_PER_BATCH)
