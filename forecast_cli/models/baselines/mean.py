"""The `mean` builder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forecast_cli.forecaster import Builder, Capabilities, FitTask, ForecastBatch, Forecaster, ModelState
from forecast_cli.preprocessing.series_reductions import compute_series_mean
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows


class Mean(Builder):
    """The mean of each series' training rows."""

    capabilities = Capabilities(uses_covariates=False, is_trained=False)

    def fit(self, task: FitTask) -> Forecaster:
        if len(task.validation):
            return _MeanForecaster(self, {}, np.empty((0, task.train.encoded.target_count)))
        # After `train.include_validation`, there are more training rows than the preprocessor's statistics cover.
        dataset = task.train.dataset
        return _MeanForecaster(self, _index_ids(dataset.series), compute_series_mean(dataset.targets, dataset.bounds))

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        series_ids = state["series"].tolist() if "series" in state else []
        return _MeanForecaster(self, _index_ids(series_ids), state.get("means", np.empty((0, shape.targets))))


def _index_ids(series_ids: Sequence[str]) -> dict[str, int]:
    return {series_id: index for index, series_id in enumerate(series_ids)}


@dataclass
class _MeanForecaster(Forecaster):
    options: Mean
    index_by_id: dict[str, int]
    means: np.ndarray
    """Shape (series_count, target_count). Any other series takes its mean from the preprocessor's statistics."""

    def predict(self, windows: Windows) -> ForecastBatch:
        series, window_series = np.unique(windows.series, return_inverse=True)
        means = windows.base_encoded.statistics.mean[series]
        indices = np.array([self.index_by_id.get(windows.dataset.series[index], -1) for index in series], dtype=int)
        is_fitted = indices >= 0
        fitted_means = self.means[indices[is_fitted]]
        means[is_fitted] = np.where(np.isnan(fitted_means), means[is_fitted], fitted_means)
        point = windows.to_model_units(np.nan_to_num(means)[window_series, None])
        return ForecastBatch(np.repeat(point, windows.window_spec.horizon, axis=1))

    def get_state(self) -> ModelState:
        return {"series": np.array(list(self.index_by_id), dtype=str), "means": self.means}

    def get_context_length(self, window_spec: WindowSpec) -> int:
        return 1
