"""Fitting one config on one split, and scoring the result."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.evaluation.evaluator import Evaluator, compute_reference_mean, sample_training_windows
from forecast_cli.evaluation.metrics_record import RunMetrics, SplitMetrics
from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.forecaster import FitTask
from forecast_cli.forecasting.conformal import ConformalCalibration
from forecast_cli.forecasting.predictor import Predictor
from forecast_cli.memory import release_memory
from forecast_cli.metrics.losses import compute_pointwise_loss
from forecast_cli.models.baseline_set import fit_baselines
from forecast_cli.monitor import Monitor
from forecast_cli.preprocessing.target_statistics import TargetStatistics
from forecast_cli.reports.plot_data import PlotData, collect_plot_data
from forecast_cli.runs.saved_model import SavedModel
from forecast_cli.splits.options import SplitName
from forecast_cli.windows.windows import Windows
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.preparation import PreparedData


@dataclass(frozen=True)
class FitResult:
    """The result of `fit_and_score`. It is plain data, so it can be returned from another process or machine."""

    config: Config
    """The resolved config, which repeats the fit without a search."""
    model: SavedModel
    scores: dict[SplitName, SplitScores]
    """The scores of each split that has a window."""
    baseline: str
    """The name of the baseline that `skill` is relative to."""
    plot_data: dict[SplitName, PlotData]
    metadata: dict[str, Any]
    """See `Forecaster.get_fit_metadata`."""
    split: dict[str, Any]
    """See `PreparedData.describe_split`."""
    timings: dict[str, float]
    """The seconds spent on `fit` and on `score`."""

    def compute_metrics(self) -> RunMetrics:
        """Return the contents of metrics.json."""
        splits = {
            name: scores.compute_metrics(self.baseline, with_verdict=name != "train")
            for name, scores in self.scores.items()
        }
        if "test" not in splits and self.config.split.test != 0:
            splits["test"] = SplitMetrics(
                windows=0,
                skill=None,
                skill_interval=None,
                p_value=None,
                verdict="too_short",
                summary="too short to tell: the data leaves no test window",
            )
        return RunMetrics.from_splits(splits)


@dataclass
class _SplitScorer:
    """Collects the scores and the plot data of each split, and the time that they take."""

    scores: dict[SplitName, SplitScores] = field(default_factory=dict)
    plot_data: dict[SplitName, PlotData] = field(default_factory=dict)
    elapsed_seconds: float = 0

    def score_split(self, predictor: Predictor, evaluator: Evaluator, windows: Windows, split_name: SplitName) -> None:
        if not len(windows):
            return
        start_time = time.perf_counter()
        release_memory()
        self.scores[split_name] = evaluator.evaluate(predictor, [windows], split_name)
        self.plot_data[split_name] = collect_plot_data(predictor, windows, split_name)
        self.elapsed_seconds += time.perf_counter() - start_time


def fit_and_score(
    prepared: PreparedData,
    monitor: Monitor,
    checkpoint_directory: Path | None,
    reference_mean: np.ndarray | None = None,
) -> FitResult:
    """Fit the model and the baselines, and score them on every split.

    The folds of a backtest pass one `reference_mean`, so that their scores can be pooled; see `Evaluator`.
    """
    start_time, split, scorer = time.perf_counter(), prepared.data_split, _SplitScorer()
    task = prepared.build_task(monitor, checkpoint_directory)
    predictor, evaluator = fit_predictor(prepared, task), _fit_evaluator(task, reference_mean)
    scorer.score_split(predictor, evaluator, task.train, "train")
    scorer.score_split(predictor, evaluator, task.validation, "validation")
    selection_scores = scorer.scores.get("validation") or scorer.scores.get("train")
    baseline = selection_scores.select_best_baseline() if selection_scores else next(iter(evaluator.baselines))
    evaluator = replace(evaluator, baseline=baseline)

    forecaster = predictor.model.forecaster
    metadata = forecaster.get_fit_metadata() | _compute_baseline_loss(predictor, evaluator, task)
    config = prepared.resolve_config().replace(model=forecaster.get_selected_options() or prepared.config.model)
    if prepared.config.includes_validation and len(task.validation):
        predictor, evaluator = _refit_with_validation(prepared, task, predictor, evaluator)

    # Everything is fitted. Only from here on are the test rows read.
    del task  # Frees the encoded training and validation rows.
    predictor = replace(predictor, history=split.dataset)
    if split.count_rows("test"):
        release_memory()
        scorer.score_split(predictor, evaluator, prepared.build_test_windows(), "test")
    release_memory()
    return FitResult(
        config=config,
        model=SavedModel.from_fit(predictor, evaluator, split),
        scores=scorer.scores,
        baseline=baseline,
        plot_data=scorer.plot_data,
        metadata=metadata,
        split=prepared.describe_split(),
        timings={"fit": time.perf_counter() - start_time - scorer.elapsed_seconds, "score": scorer.elapsed_seconds},
    )


def fit_predictor(prepared: PreparedData, task: FitTask) -> Predictor:
    """Fit the configured model on `task.train`, and calibrate its intervals on `task.validation`."""
    config = prepared.config
    model = config.model_spec.fit(task.with_checkpoint_subdirectory("fit"))
    calibration = ConformalCalibration.fit(model, task.validation, config.evaluate.levels)
    return Predictor(prepared.preprocessor, prepared.data_split.window_spec, model, calibration, task.train.dataset)


def _fit_evaluator(task: FitTask, reference_mean: np.ndarray | None) -> Evaluator:
    statistics = TargetStatistics.from_dataset(task.train.dataset)  # Of all rows before the test split.
    if reference_mean is None:
        reference_mean = compute_reference_mean(statistics.mean)
    return Evaluator(fit_baselines(task), task.metric, statistics.mase_scale, reference_mean)


def _refit_with_validation(
    prepared: PreparedData, task: FitTask, predictor: Predictor, evaluator: Evaluator
) -> tuple[Predictor, Evaluator]:
    """Refit the model and the baselines on the training and validation rows. The calibration is kept."""
    task.monitor.note("Fitting again with the validation rows.")
    train, _ = prepared.data_split.with_validation_as_training().build_fit_windows(prepared.preprocessor)
    task = task.without_validation(train).with_checkpoint_subdirectory("final")
    model = predictor.model.spec.fit(task)
    baselines = {name: baseline.spec.fit(task) for name, baseline in evaluator.baselines.items()}
    return replace(predictor, model=model), replace(evaluator, baselines=baselines)


def _compute_baseline_loss(predictor: Predictor, evaluator: Evaluator, task: FitTask) -> dict[str, float]:
    """Return the reference baseline's loss in the units of a network's loss curve, if the model has such a curve."""
    loss_name = task.train_options.loss
    if "epochs" not in predictor.model.forecaster.get_fit_metadata() or loss_name == "quantile":
        return {}
    windows = sample_training_windows(predictor, task.validation if len(task.validation) else task.train)
    transformed = predictor.model.spec.transform_windows(windows)
    point = evaluator.baselines[evaluator.baseline].predict(windows).point
    errors = transformed.gather_targets() - transformed.to_model_units(point)
    return {"baseline_loss": float(np.nanmean(compute_pointwise_loss(loss_name, errors)))}
