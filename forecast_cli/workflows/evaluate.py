"""`forecast evaluate`: score a saved model again, on the run's data or on newer data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError, format_list
from forecast_cli.evaluation.evaluator import Evaluator
from forecast_cli.evaluation.metrics_record import RunMetrics, SplitMetrics
from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.evaluation.stored_split import StoredTemporalSplit
from forecast_cli.forecasting.predictor import Forecast
from forecast_cli.runs.forecast_table import build_forecast_table
from forecast_cli.splits.options import SplitName
from forecast_cli.windows.windows import Windows
from forecast_cli.workflows.opened_run import DataSource, OpenedRun

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class RunEvaluation:
    """A run's saved model and baselines, with a dataset to score them on."""

    run: OpenedRun
    evaluator: Evaluator
    dataset: Dataset
    has_new_data: bool
    """Whether the user supplied `dataset`. Otherwise it is the run's training data."""

    @classmethod
    def from_run(cls, run: OpenedRun, data: DataSource | None) -> RunEvaluation:
        """Load `data`, or the run's training data if it is None, and validate it against the model."""
        stored_split, dataset = run.saved_model.split, run.load_dataset(data)
        series_indices = run.predictor.preprocessor.get_series_indices(dataset)
        if unseen_ids := [f'"{dataset.series[index]}"' for index in np.flatnonzero(series_indices < 0)]:
            run.monitor.note(
                f"Not scored, since the run had no training rows of them: series {format_list(unseen_ids)}."
            )
        if data is not None and isinstance(stored_split, StoredTemporalSplit):
            run.predictor.validate_new_rows(dataset, stored_split.first_steps[series_indices] - dataset.first_steps)
        return cls(run, run.saved_model.load_evaluator(), dataset, has_new_data=data is not None)

    @property
    def last_split_name(self) -> SplitName:
        """The last held-out split that there is."""
        return "test" if self.has_new_data or self.run.metrics.test else "validation"

    @property
    def _is_backtest(self) -> bool:
        return self.run.manifest.job.command == "backtest"

    @property
    def _is_fitted_on_validation(self) -> bool:
        return self.run.config.includes_validation and self.run.metrics.validation is not None

    def compute_metrics(self, split_name: SplitName | None) -> RunMetrics:
        """Score one split or, by default, every split of the run's data and only the test split of new data."""
        split_names: list[SplitName]
        if split_name:
            split_names = [split_name]
        elif self.has_new_data:
            split_names = ["test"]
        else:
            split_names = list(self.run.metrics.splits)
        metrics = RunMetrics.from_splits({name: self._compute_split_metrics(name) for name in split_names})
        if stored_names := [name for name in split_names if self._is_scored_by_earlier_fit(name)]:
            self.run.monitor.note(
                f"The {' and '.join(stored_names)} scores are as stored: the saved model is a later fit."
            )
        return metrics

    def _compute_split_metrics(self, split_name: SplitName) -> SplitMetrics:
        if stored := self.run.metrics.splits.get(split_name):
            has_no_windows = not self.has_new_data and not stored.windows
            if has_no_windows or self._is_scored_by_earlier_fit(split_name):
                return stored.model_copy()
        return self.score_split(split_name).compute_metrics(self.evaluator.baseline, with_verdict=split_name != "train")

    def _is_scored_by_earlier_fit(self, split_name: SplitName) -> bool:
        """Return whether the split's stored scores come from another fit than the saved model's."""
        is_refit_or_backtest = self.run.manifest.inherited_from is not None or self._is_backtest
        if split_name == "test":
            return is_refit_or_backtest and not self.has_new_data
        return is_refit_or_backtest or self._is_fitted_on_validation

    def score_split(self, split_name: SplitName) -> SplitScores:
        """Score the saved model and the baselines on a split, or raise `InputError` if it has no window to score."""
        return self.evaluator.evaluate(self.run.predictor, self._iter_window_shards(split_name), split_name)

    def iter_forecast_tables(self, split_name: SplitName) -> Iterator[pa.Table]:
        """Return the scored forecasts of a split beside the actual values, in batches."""
        forecasts: Iterator[Forecast]
        if self._is_backtest and not self.has_new_data:
            forecasts = self._iter_fold_forecasts(split_name)
        else:
            forecasts = chain.from_iterable(
                map(self.run.predictor.iter_forecasts, self._iter_window_shards(split_name))
            )
        return (build_forecast_table(forecast, with_actual=True) for forecast in forecasts)

    def _iter_fold_forecasts(self, split_name: SplitName) -> Iterator[Forecast]:
        # A backtest's test scores pool every fold, and its other scores are those of the last fold.
        run = self.run
        if split_name != "test" or not (run.metrics.test and run.metrics.test.windows):
            self._iter_window_shards(split_name)  # Raises if the split has no window to score.
        fold_count = run.config.backtest.folds if run.config.backtest and split_name == "test" else 1
        for fold_model in run.directory.read_fold_models(fold_count):
            predictor, fold_split = fold_model.load_predictor(run.trust_code), fold_model.split
            assert isinstance(fold_split, StoredTemporalSplit)
            fold_dataset = fold_split.slice_to_fitted_rows(predictor, self.dataset)
            for windows in fold_split.iter_window_shards(predictor, fold_dataset, split_name):
                yield from predictor.iter_forecasts(windows)

    def build_windows(self, split_name: SplitName) -> Windows:
        """Return all windows of `dataset` that the run's stored split assigns to `split_name`."""
        return self.run.saved_model.split.build_windows(self.run.predictor, self.dataset, split_name)

    def _iter_window_shards(self, split_name: SplitName) -> Iterator[Windows]:
        """Return the split's windows by series shard. Raises `InputError` at once if there is none to score."""
        if split_name == "validation" and self._is_fitted_on_validation:
            raise InputError(
                "this model was fitted again with its validation rows (train.include_validation), "
                "so it cannot be scored on them."
            )
        predictor = self.run.predictor
        shards = self.run.saved_model.split.iter_window_shards(predictor, self.dataset, split_name)
        first_shard = next(shards, None)
        if first_shard is not None:
            return chain([first_shard], shards)
        if not self.has_new_data:
            raise InputError(f"{self.run.path} has no {split_name} window. To score newer rows, pass them with --data.")
        if self.dataset.is_table:
            raise InputError("the run was fitted on every row of this data that has a target. Pass new rows to --data.")
        raise InputError(
            f"this data has no {split_name} window. One needs {predictor.window_spec.max_lead:,} rows of a known "
            "series that the run never trained or validated on, "
            f"after {predictor.min_context_length:,} rows of history."
        )


def reject_inherited_scores(inherited_from: str | None) -> None:
    """Raise `InputError` if scores were inherited from the run with the id `inherited_from`."""
    if inherited_from is not None:
        raise InputError(
            f"these scores are inherited from {inherited_from}, so they do not measure this model.\n"
            "Use that run, or score this one on newer rows with --data."
        )
