"""`MetricAccumulator`: the sums of the metric terms for each series, step ahead and window, added batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.metrics.definitions import (
    BASIC_METRICS,
    BASIC_TERMS,
    DERIVED_TERM_FACTORS,
    POINT_METRICS,
    POINT_TERMS,
    MetricDefinition,
    TermSums,
    build_interval_metrics,
    build_interval_terms,
)
from forecast_cli.metrics.pointwise import GroundTruthBatch, Intervals, PointwiseErrors
from forecast_cli.metrics.window_errors import WindowErrors
from forecast_cli.windows.windows import Windows


class BatchContext:
    """What all forecasters share on one batch. Their `WindowErrors` share its arrays, which saves memory.

    Args:
        windows: The batch.
        truth: Its actual values.
        series: Shape (window_count,), ascending: the row of `MetricAccumulator.by_series` for each window.
        error_scale: Shape (window_count, target_count).
    """

    def __init__(self, windows: Windows, truth: GroundTruthBatch, series: np.ndarray, error_scale: np.ndarray) -> None:
        self.truth = truth
        self.distinct_series, self.series_starts = np.unique(series, return_index=True)
        self.window_ones, self.step_ones = np.ones(len(windows)), np.ones(windows.window_spec.horizon)
        self.derived_factors = {
            term: {name: compute_factor(truth) for name, compute_factor in factors.items()}
            for term, factors in DERIVED_TERM_FACTORS.items()
        }
        dataset, groups = windows.dataset, series
        if dataset.is_table:
            groups = windows.origins if dataset.groups is None else dataset.groups[windows.origins]
        count = (truth.mask @ self.step_ones).T
        zeros = np.zeros_like(count)
        self.zero_errors = WindowErrors(series, windows.steps, groups, count, zeros, zeros, error_scale)


@dataclass(frozen=True)
class BatchSums:
    """One batch's contribution to a `MetricAccumulator`."""

    series: np.ndarray
    """The series that the arrays of `by_series` have rows for."""
    by_series: dict[str, np.ndarray]
    by_step: dict[str, np.ndarray]
    windows: WindowErrors


@dataclass
class MetricAccumulator:
    """The errors of one forecaster on one split."""

    levels: Sequence[str] | None
    """The interval levels in percent. None accumulates only the basic metrics, as for a baseline."""
    by_series: dict[str, np.ndarray] = field(default_factory=dict)
    """For each term, sums of shape (series_count, target_count)."""
    by_step: dict[str, np.ndarray] = field(default_factory=dict)
    """For each term, sums of shape (horizon, target_count)."""
    batches: list[WindowErrors] = field(default_factory=list)

    @property
    def definitions(self) -> dict[str, MetricDefinition]:
        return BASIC_METRICS if self.levels is None else POINT_METRICS | build_interval_metrics(self.levels)

    @property
    def windows(self) -> WindowErrors:
        """The errors of all windows so far."""
        if len(self.batches) > 1:
            self.batches = [WindowErrors.concatenate(self.batches)]
        return self.batches[0]

    def compute_batch_sums(self, batch: BatchContext, point: np.ndarray, intervals: Intervals) -> BatchSums:
        """Sum one batch for `add_batch`. This mutates nothing, so several threads can call it at once."""
        terms = BASIC_TERMS if self.levels is None else POINT_TERMS
        for level in self.levels or ():
            terms = terms | build_interval_terms(level)
        errors = PointwiseErrors(batch.truth, point, intervals)
        by_window, by_step = {}, {}
        for name, compute_term in terms.items():
            values = compute_term(errors).astype(np.float64, copy=False)
            # Matrix products are several times faster than NumPy's sums over short axes.
            by_window[name], by_step[name] = values @ batch.step_ones, batch.window_ones @ values
            for derived_name, factor in batch.derived_factors.get(name, {}).items():
                by_window[derived_name] = by_window[name] * factor
                by_step[derived_name] = (factor[:, None] @ values)[:, 0]
        return BatchSums(
            series=batch.distinct_series,
            by_series={name: np.add.reduceat(sums.T, batch.series_starts) for name, sums in by_window.items()},
            by_step={name: sums.T for name, sums in by_step.items()},
            windows=replace(batch.zero_errors, absolute=by_window["absolute"].T, square=by_window["square"].T),
        )

    def add_batch(self, batch: BatchSums, series_count: int) -> None:
        for name, step_sums in batch.by_step.items():
            if name not in self.by_step:
                self.by_series[name] = np.zeros((series_count, step_sums.shape[1]))
                self.by_step[name] = np.zeros(step_sums.shape)
            self.by_series[name][batch.series] += batch.by_series[name]
            self.by_step[name] += step_sums
        self.batches.append(batch.windows)

    @classmethod
    def merge(cls, accumulators: Sequence[MetricAccumulator]) -> MetricAccumulator:
        """Pool accumulators of the same series and levels, such as those of a backtest's folds."""
        return cls(
            levels=accumulators[0].levels,
            by_series=_add_term_sums([accumulator.by_series for accumulator in accumulators]),
            by_step=_add_term_sums([accumulator.by_step for accumulator in accumulators]),
            batches=[batch for accumulator in accumulators for batch in accumulator.batches],
        )

    def compute_mean_loss(self, metric: Metric) -> float:
        total = sum(batch.compute_losses(metric).sum() for batch in self.batches)
        return float(total / self.by_step["count"].sum())

    def compute_metrics(self, sums: TermSums) -> dict[str, np.ndarray]:
        """Return every metric of `sums`, such as `by_series`, in the same shape and with NaN where undefined."""
        with np.errstate(all="ignore"):
            metrics = {name: definition.formula(sums) for name, definition in self.definitions.items()}
        return {name: np.where(np.isfinite(values), values, np.nan) for name, values in metrics.items()}

    def compute_target_metrics(self) -> dict[str, np.ndarray]:
        """Return every metric over all series, shape (target_count,). MASE is the mean of the series' values."""
        metrics = self.compute_metrics({name: sums.sum(axis=0) for name, sums in self.by_series.items()})
        return metrics | {"mase": compute_nanmean(self.compute_metrics(self.by_series)["mase"])}

    def count_excluded(self) -> dict[str, int]:
        """Count the series without a MASE scale, and the points without an sMAPE or a MAPE, where there are any."""
        sums = self.by_series
        counts = {
            "mase": ((sums["count"] > 0) & (sums["mase_count"] == 0)).sum(),
            "smape": (sums["count"] - sums["smape_count"]).sum(),
            "mape": (sums["count"] - sums["positive_count"] - sums["negative_count"]).sum(),
        }
        return {name: int(count) for name, count in counts.items() if count}


def _add_term_sums(term_sums: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.sum([sums[name] for sums in term_sums], axis=0) for name in term_sums[0]}


def compute_nanmean(values: np.ndarray) -> np.ndarray:
    """Return `np.nanmean(values, axis=0)` without its warning for a column that is all NaN."""
    defined_count = (~np.isnan(values)).sum(axis=0)
    return np.where(defined_count > 0, np.nansum(values, axis=0) / np.maximum(defined_count, 1), np.nan)
