"""The accumulated errors of a model and its baselines on one split, and the metrics and verdict that follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.evaluation.metrics_record import BaselineMetrics, MetricValues, SplitMetrics, Verdict
from forecast_cli.evaluation.significance import Comparison, format_percent, run_diebold_mariano_test
from forecast_cli.metrics.accumulator import MetricAccumulator, compute_nanmean
from forecast_cli.metrics.effective_sample_size import MIN_EFFECTIVE_WINDOWS
from forecast_cli.models.baseline_set import format_baseline_name

GroupKey = Literal["series", "step"]
_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class SplitScores:
    """The errors of the model and of every baseline on the same windows of one split."""

    model: MetricAccumulator
    baselines: dict[str, MetricAccumulator]
    """By name, from the simplest to the most complex."""
    targets: list[str]
    series: tuple[str, ...]
    metric: Metric
    max_lead: int
    """Steps from an origin to its last target. 0 for a table."""

    @classmethod
    def from_folds(cls, folds: Sequence[SplitScores]) -> SplitScores:
        """Pool the scores of several folds. Only the baselines that every fold has are kept."""
        common_names = [name for name in folds[0].baselines if all(name in fold.baselines for fold in folds)]
        baselines = {name: MetricAccumulator.merge([fold.baselines[name] for fold in folds]) for name in common_names}
        return replace(folds[-1], model=MetricAccumulator.merge([fold.model for fold in folds]), baselines=baselines)

    def select_best_baseline(self) -> str:
        """Return the name of the baseline with the lowest loss. A tie goes to the simpler one."""
        losses = {name: accumulator.compute_mean_loss(self.metric) for name, accumulator in self.baselines.items()}
        max_tied_loss = min(losses.values()) * (1 + _TIE_TOLERANCE)
        return next(name for name, loss in losses.items() if loss <= max_tied_loss)

    def compute_metrics(self, baseline: str, with_verdict: bool = True) -> SplitMetrics:
        """Compute this split's entry in metrics.json.

        Args:
            baseline: The name of the reference baseline, against which skill is measured.
            with_verdict: Whether to include the significance test, which is not valid on a model's training rows.
        """
        overall_values, target_values = self._compute_metric_values(self.model)
        comparison = run_diebold_mariano_test(
            self.model.windows, self.baselines[baseline].windows, self.metric, self.max_lead
        )
        metrics = SplitMetrics(
            windows=len(self.model.windows.origins),
            model=overall_values,
            undefined={
                name: definition.undefined_reason
                for name, definition in self.model.definitions.items()
                if any(values[name] is None for values in target_values.values())
            },
            left_out=self.model.count_excluded(),
            baselines={name: self._compute_baseline_metrics(name) for name in self.baselines},
            baseline=baseline,
            skill=comparison.skill,
            targets=target_values,
        )
        if comparison.skill is None:
            metrics.undefined["skill"] = "the baseline makes no error"
        if with_verdict:
            if comparison.p_value is None:
                metrics.undefined["p_value"] = f"fewer than {MIN_EFFECTIVE_WINDOWS} independent windows"
            elif comparison.interval is None:
                metrics.undefined["skill_interval"] = "the baseline's own error is too uncertain to divide by"
            metrics.skill_interval = list(comparison.interval) if comparison.interval else None
            metrics.p_value = comparison.p_value
            metrics.verdict, metrics.summary = self._build_verdict(comparison, baseline)
        return metrics

    def _build_verdict(self, comparison: Comparison, baseline: str) -> tuple[Verdict, str]:
        """Return the verdict and its sentence.

        Validation can select a poor reference `baseline`, so a model is not `better` while another baseline beats it.
        """
        summary = comparison.format_summary(format_baseline_name(baseline), self.metric)
        best_baseline = self.select_best_baseline()
        model_loss = self.model.compute_mean_loss(self.metric)
        reference_loss = self.baselines[baseline].compute_mean_loss(self.metric)
        best_loss = self.baselines[best_baseline].compute_mean_loss(self.metric)
        if best_loss >= min(model_loss, reference_loss) * (1 - _TIE_TOLERANCE):
            return comparison.verdict, summary
        best_name = format_baseline_name(best_baseline)
        advantage = f"has {format_percent(1 - best_loss / model_loss)} lower {self.metric.upper()}"
        if comparison.verdict == "better":
            return "no_better", f"no better than {best_name}, which {advantage}; the model is {summary}"
        return comparison.verdict, f"{summary}; {best_name} {advantage} than the model"

    def _compute_baseline_metrics(self, name: str) -> BaselineMetrics:
        overall_values, target_values = self._compute_metric_values(self.baselines[name])
        return BaselineMetrics(overall=overall_values, targets=target_values if len(self.targets) > 1 else {})

    def _compute_metric_values(self, accumulator: MetricAccumulator) -> tuple[MetricValues, dict[str, MetricValues]]:
        """Return the metrics over all targets, and those of each target."""
        arrays = accumulator.compute_target_metrics()
        target_values = {
            target: {name: _to_optional_float(values[index]) for name, values in arrays.items()}
            for index, target in enumerate(self.targets)
        }
        # Targets can have different units, so only unitless metrics are averaged over several.
        overall_values = {
            name: _to_optional_float(compute_nanmean(values) if name == "mase" else values.mean())
            for name, values in arrays.items()
            if len(self.targets) == 1 or not accumulator.definitions[name].has_unit
        }
        return overall_values, target_values

    def to_grouped_columns(self, group_key: GroupKey, baseline: str) -> dict[str, np.ndarray]:
        """Return the columns of a table of metrics, with one row for each target and each series or step ahead."""
        reference = self.baselines[baseline]
        if group_key == "series":
            model_sums, reference_sums = self.model.by_series, reference.by_series
            labels = np.array(self.series, dtype=object)
        else:
            model_sums, reference_sums = self.model.by_step, reference.by_step
            labels = np.arange(1, len(model_sums["count"]) + 1)
        scored_cells = np.nonzero(model_sums["count"])
        group_indices, target_indices = scored_cells
        columns = {
            group_key: labels[group_indices],
            "target": np.array(self.targets, dtype=object)[target_indices],
            "points": model_sums["count"][scored_cells].astype(np.int64),
        }
        for name, values in self.model.compute_metrics(model_sums).items():
            columns[name] = values[scored_cells]
        columns[f"baseline_{self.metric}"] = reference.compute_metrics(reference_sums)[self.metric][scored_cells]
        return columns


def _to_optional_float(value: np.ndarray) -> float | None:
    return None if np.isnan(value) else float(value)
