"""The typed form of metrics.json. docs/evaluation.md defines the values."""

from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from forecast_cli.records import SparseRecord
from forecast_cli.splits.options import SplitName

Verdict = Literal["better", "no_better", "worse", "too_short"]
MetricValues = dict[str, float | None]
"""The value of each metric by name, such as `mae` or `coverage_80`. None means undefined."""


class BaselineMetrics(SparseRecord):
    """The metrics of one baseline. In JSON, the items of `overall` are siblings of the key `targets`."""

    overall: MetricValues
    targets: dict[str, MetricValues] = {}
    """The metrics of each target. Absent if there is only one."""

    @model_validator(mode="before")
    @classmethod
    def _nest_overall_metrics(cls, value: Any) -> Any:
        if not isinstance(value, dict) or "overall" in value:
            return value
        overall = dict(value)
        return {"targets": overall.pop("targets", {}), "overall": overall}

    @model_serializer(mode="wrap")
    def _flatten_overall_metrics(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = serialize(self)
        if self.targets:
            return fields["overall"] | {"targets": fields["targets"]}
        return fields["overall"]


class RunComparisonMetrics(SparseRecord):
    """The paired test against the run with the id `run`. `Comparison` documents the other fields."""

    run: str
    skill: float | None
    verdict: Verdict
    interval: list[float] | None
    p_value: float | None
    independent: int
    across_series: bool
    summary: str


class SplitMetrics(SparseRecord):
    """The scores of one split.

    The train split has no significance test, so it lacks `skill_interval`, `p_value`, `verdict` and `summary`.
    A split without windows has only those four, `windows` and `skill`.
    """

    inherited_from: str | None = None
    """After `refit`, the id of the run on which these scores were measured."""
    windows: int
    model: MetricValues = {}
    """The model's metrics over all targets. With several targets, only the metrics without a unit."""
    undefined: dict[str, str] = {}
    """For each undefined value, the reason."""
    left_out: dict[str, int] = {}
    """For each metric that excludes points or series, their count."""
    baselines: dict[str, BaselineMetrics] = {}
    baseline: str = ""
    """The name of the reference baseline, against which `skill` is measured."""
    skill: float | None
    skill_interval: list[float] | None = None
    p_value: float | None = None
    verdict: Verdict | None = None
    summary: str = ""
    """The verdict as a sentence."""
    targets: dict[str, MetricValues] = {}
    against: RunComparisonMetrics | None = None
    """Only in the output of `evaluate --against`."""


class RunMetrics(SparseRecord):
    """The scores of each split that a run has."""

    train: SplitMetrics | None = None
    validation: SplitMetrics | None = None
    test: SplitMetrics | None = None

    @property
    def splits(self) -> dict[SplitName, SplitMetrics]:
        """The splits that are present, in the order train, validation, test."""
        splits: dict[SplitName, SplitMetrics | None] = {
            "train": self.train,
            "validation": self.validation,
            "test": self.test,
        }
        return {name: metrics for name, metrics in splits.items() if metrics is not None}

    @classmethod
    def from_splits(cls, splits: dict[SplitName, SplitMetrics]) -> "RunMetrics":
        return cls.model_validate(splits)
