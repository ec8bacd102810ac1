"""Scores as tables and sentences, for the terminal and the HTML report."""

import json
import math
from dataclasses import dataclass
from typing import Any

from forecast_cli.evaluation.metrics_record import RunMetrics, SplitMetrics
from forecast_cli.splits.options import SplitName

Rows = list[dict[str, Any]]
"""A table, as one mapping from column name to value for each row."""
MAX_TARGETS_IN_SUMMARY = 3


@dataclass(frozen=True)
class ScoreTables:
    """The scores of a run, arranged for display. A table that does not apply is empty."""

    verdict_sentence: str
    metric_rows: Rows
    """Every metric of the model, with one column for each split."""
    split_name: SplitName | None
    """The last held-out split that has scores. The remaining fields describe it."""
    window_count: int
    baseline_rows: Rows
    """The main metrics of the model and of each baseline. The reference baseline is marked with `*`."""
    target_rows: Rows
    """The main metrics of each target, if there are several."""

    @classmethod
    def from_metrics(cls, metrics: RunMetrics) -> "ScoreTables":
        verdict_sentence, metric_rows = _format_verdict(metrics), _build_metric_rows(metrics)
        for split_name, split in reversed(metrics.splits.items()):
            if split_name != "train" and split.windows:
                baseline_rows, target_rows = _build_baseline_rows(split), _build_target_rows(split)
                return cls(verdict_sentence, metric_rows, split_name, split.windows, baseline_rows, target_rows)
        return cls(verdict_sentence, metric_rows, split_name=None, window_count=0, baseline_rows=[], target_rows=[])


def format_cell(value: Any) -> str:
    """Format one value of a table for display.

    Args:
        value: A number, a string, None, or any other JSON value.

    Returns:
        A float with four significant digits, or rounded to an integer from 1,000 on; `-` for None and NaN; JSON for
        a list, a mapping or a bool.
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1_000 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def format_rows(rows: Rows) -> tuple[list[str], list[list[str]]]:
    """Format a table for display.

    Args:
        rows: One mapping from column name to value for each row. A row may lack some columns.

    Returns:
        The column names in order of first appearance, and the cells of each row as `format_cell` formats them.
    """
    column_names = list(dict.fromkeys(name for row in rows for name in row))
    return column_names, [[format_cell(row.get(name)) for name in column_names] for row in rows]


def summarize_metrics(metrics: RunMetrics, metric: str) -> dict[str, Any]:
    """Return one table row for a run: `metric` on each held-out split, then the skill and verdict of the last."""
    row: dict[str, Any] = {}
    for split_name, split in metrics.splits.items():
        if split_name == "train":
            continue
        if len(split.targets) > MAX_TARGETS_IN_SUMMARY:
            row[f"{split_name}_scaled_{metric}"] = split.model[f"scaled_{metric}"]
            continue
        for target, values in split.targets.items():
            suffix = f"[{target}]" if len(split.targets) > 1 else ""
            row[f"{split_name}_{metric}{suffix}"] = values[metric]
    last_split = metrics.test or metrics.validation
    row["skill"] = last_split.skill if last_split else None
    row["verdict"] = last_split.verdict if last_split else None
    return row


def _format_verdict(metrics: RunMetrics) -> str:
    if metrics.test:
        split_name, split, prefix = "test", metrics.test, "On test"
    elif metrics.validation:
        split_name, split, prefix = "validation", metrics.validation, "On validation, which also chose the settings"
    else:
        return "No verdict: nothing was held out."
    if not split.windows:
        return f"{split.summary.capitalize()}."
    if split.inherited_from is not None:
        prefix = f"Inherited from {split.inherited_from}, on its {split_name} split"
    return f"{prefix}: {split.summary}."


def _build_metric_rows(metrics: RunMetrics) -> Rows:
    splits = {split_name: split for split_name, split in metrics.splits.items() if split.windows}
    if not splits:
        return []
    metric_names = dict.fromkeys(name for split in splits.values() for name in split.model)
    columns = {
        split_name: {"windows": split.windows, **split.model, "skill": split.skill, "p_value": split.p_value}
        for split_name, split in splits.items()
    }
    return [
        {"metric": name} | {split_name: values.get(name) for split_name, values in columns.items()}
        for name in ("windows", *metric_names, "skill", "p_value")
    ]


def _build_baseline_rows(split: SplitMetrics) -> Rows:
    error_names = ("mae", "rmse") if "mae" in split.model else ("scaled_mae", "scaled_mse")
    values_by_label = {"model": split.model}
    for name, baseline in split.baselines.items():
        label = f"{name} *" if name == split.baseline else name
        values_by_label[label] = baseline.overall
    return [
        {"forecaster": label} | {name: values[name] for name in (*error_names, "mase", "smape")}
        for label, values in values_by_label.items()
    ]


def _build_target_rows(split: SplitMetrics) -> Rows:
    return [
        {"target": target}
        | {name: split.targets[target][name] for name in ("mae", "rmse", "mase", "r2")}
        | {"baseline_mae": baseline_values["mae"]}
        for target, baseline_values in split.baselines[split.baseline].targets.items()
    ]
