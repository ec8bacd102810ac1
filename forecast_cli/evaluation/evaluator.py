"""`Evaluator`: scores a predictor and the baselines on the same windows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.forecaster import ModelState, add_key_prefix, strip_key_prefix
from forecast_cli.forecasting.code_trust import parse_stored_spec
from forecast_cli.forecasting.predictor import Predictor, iter_scoring_batches
from forecast_cli.forecasting.rolling_statistics import compute_lower_bound
from forecast_cli.metrics.accumulator import BatchContext, BatchSums, MetricAccumulator, compute_nanmean
from forecast_cli.metrics.pointwise import GroundTruthBatch
from forecast_cli.models.model_spec import FittedModel
from forecast_cli.parallel import map_threaded
from forecast_cli.records import Record
from forecast_cli.splits.options import SplitName
from forecast_cli.windows.windows import Windows

MAX_TRAINING_POINTS = 500_000
MAX_TRAINING_WINDOWS = 10_000


class EvaluatorRecord(Record):
    """The non-array fields of an `Evaluator` in model.json."""

    baselines: dict[str, dict[str, Any]]
    """The flat `ModelSpec` of each baseline."""
    metric: Metric
    baseline: str


@dataclass(frozen=True)
class Evaluator:
    """The baselines and scales that a model is scored against, fixed when the run was trained."""

    baselines: dict[str, FittedModel]
    metric: Metric
    test_mase_scale: np.ndarray
    """Shape (series_count, target_count): the MASE scale of the test split, from all rows before it."""
    reference_mean: np.ndarray
    """Shape (target_count,): a value near each target's mean. Folds share it, so that their sums can be added."""
    baseline: str = ""
    """The name of the baseline that `skill` is relative to."""

    def evaluate(self, predictor: Predictor, shards: Iterable[Windows], split_name: SplitName) -> SplitScores:
        """Score the predictor and every baseline.

        Args:
            predictor: The result's series are those that it was trained on.
            shards: The windows of the split, in shards of whole series. At least one must hold a window. The scores
                do not depend on the sharding, except that the training split is scored on a sample of each shard.
            split_name: Which split the windows belong to.
        """
        preprocessor = predictor.preprocessor
        mase_scale = self.test_mase_scale if split_name == "test" else preprocessor.statistics.mase_scale
        error_scale = preprocessor.statistics.get_error_scale(self.metric)
        model = MetricAccumulator(predictor.calibration.levels)
        baselines = {name: MetricAccumulator(None) for name in self.baselines}

        def sum_batch(series_indices: np.ndarray, windows: Windows) -> list[BatchSums]:
            series = series_indices[windows.series]
            truth = GroundTruthBatch(windows, mase_scale[series], self.reference_mean)
            context = BatchContext(windows, truth, series, error_scale[series])
            forecast, lower_bound = predictor.predict_batch(windows), compute_lower_bound(windows)
            sums = [model.compute_batch_sums(context, forecast.point, forecast.intervals)]
            for name, baseline in self.baselines.items():
                point = np.maximum(baseline.predict(windows).point, lower_bound)
                sums.append(baselines[name].compute_batch_sums(context, point, {}))
            return sums

        for shard in shards:
            windows = sample_training_windows(predictor, shard) if split_name == "train" else shard
            series_indices = preprocessor.get_series_indices(shard.dataset).astype(np.int32)
            for batch_sums in map_threaded(partial(sum_batch, series_indices), iter_scoring_batches(windows)):
                for accumulator, sums in zip([model, *baselines.values()], batch_sums, strict=True):
                    accumulator.add_batch(sums, len(preprocessor.series))
        targets = predictor.history.get_column_names("target")
        return SplitScores(model, baselines, targets, preprocessor.series, self.metric, predictor.window_spec.max_lead)

    def save(self) -> tuple[EvaluatorRecord, ModelState]:
        """Return the record and the arrays, by their keys on disk, that `load` restores this evaluator from."""
        specs = {name: model.spec.model_dump() for name, model in self.baselines.items()}
        state = {"change_before_test": self.test_mase_scale, "level": self.reference_mean}
        for name, model in self.baselines.items():
            state |= add_key_prefix(name, model.get_state())
        return EvaluatorRecord(baselines=specs, metric=self.metric, baseline=self.baseline), state

    @classmethod
    def load(cls, record: EvaluatorRecord, state: ModelState) -> Evaluator:
        baselines = {
            name: parse_stored_spec(spec, trust_code=False).restore(strip_key_prefix(name, state))
            for name, spec in record.baselines.items()
        }
        return cls(baselines, record.metric, state["change_before_test"], state["level"], record.baseline)


def compute_reference_mean(series_means: np.ndarray) -> np.ndarray:
    """Return `Evaluator.reference_mean` from the means of shape (series_count, target_count)."""
    return np.nan_to_num(compute_nanmean(series_means))


def sample_training_windows(predictor: Predictor, train: Windows) -> Windows:
    """Return the sample on which the training split is scored."""
    max_count = min(MAX_TRAINING_WINDOWS, MAX_TRAINING_POINTS // train.shape.outputs)
    return predictor.filter_min_context(train).sample(max_count)
