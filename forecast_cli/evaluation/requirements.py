"""Conditions on scores, such as `mae < 2.5`. They are parsed, never executed as code."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

from forecast_cli.errors import InputError, format_suggestion
from forecast_cli.evaluation.metrics_record import SplitMetrics, Verdict
from forecast_cli.evaluation.significance import MAX_UNTESTED_INCREASE, exceeds_untested_limit
from forecast_cli.metrics.definitions import POINT_METRICS

MAX_REQUIREMENT_LENGTH = 1_000

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_REQUIREMENT_PATTERN = re.compile(
    rf"\s*(?P<name>[\w.]+)\s*(?:\[(?P<target>.+)\])?\s*(?P<operator>{'|'.join(_OPERATORS)})\s*(?P<bound>\S+)\s*"
)
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_INTERVAL_METRIC_PATTERN = re.compile(r"(?:coverage|width)_([\d.]+)")
_SPLIT_VALUE_GETTERS: dict[str, Callable[[SplitMetrics], Any]] = {
    "skill": lambda metrics: metrics.skill,
    "skill_lower": lambda metrics: metrics.skill_interval[0] if metrics.skill_interval else None,
    "skill_upper": lambda metrics: metrics.skill_interval[1] if metrics.skill_interval else None,
    "p_value": lambda metrics: metrics.p_value,
    "windows": lambda metrics: metrics.windows,
    "verdict": lambda metrics: metrics.verdict,
}
"""The values that exist once for a split, and not for each target."""


@dataclass(frozen=True)
class Requirement:
    """A condition of the form `NAME OPERATOR BOUND` or `NAME[TARGET] OPERATOR BOUND`."""

    text: str
    name: str
    target: str | None
    operator: str
    bound: float | str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `text`, or raise `ValueError` with a message for the user."""
        match = _REQUIREMENT_PATTERN.fullmatch(text) if len(text) <= MAX_REQUIREMENT_LENGTH else None
        if match is None:
            raise ValueError(
                f'"{text:.80}" is not a requirement. Write a metric, a comparison and a number: "mae < 2.5"'
            )
        name, target, bound = match["name"].lower(), match["target"], match["bound"].lower().strip("'\"")
        known_names = [*POINT_METRICS, *_SPLIT_VALUE_GETTERS, "pinball", "coverage_80", "width_80"]
        if name not in known_names and not _INTERVAL_METRIC_PATTERN.fullmatch(name):
            raise ValueError(f'there is no metric "{name}". {format_suggestion(name, known_names, 30)}')
        if target and name in _SPLIT_VALUE_GETTERS:
            raise ValueError(f"{name} covers all targets together. Remove [{target}]")
        if name == "verdict":
            verdicts = get_args(Verdict)
            if bound not in verdicts or match["operator"] not in ("==", "!="):
                raise ValueError(f'"{text}": compare verdict by == or != with one of {", ".join(verdicts)}')
            return cls(text, name, None, match["operator"], bound)
        if not _NUMBER_PATTERN.fullmatch(bound):
            raise ValueError(f'"{bound}" in "{text}" is not a number. Write it like 2.5')
        return cls(text, name, target, match["operator"], float(bound))

    def validate_target(self, targets: Sequence[str], key: str | None = None) -> None:
        """Raise `InputError`, located at the config key `key`, if this names a target that is not in `targets`."""
        if self.target is not None and self.target not in targets:
            raise InputError(
                f'"{self.text}": there is no target "{self.target}". {format_suggestion(self.target, targets)}', key
            )

    def get_failure_message(self, metrics: SplitMetrics | None) -> str | None:
        """Return why the `metrics` of a split fail this requirement, or None if they meet it.

        An undefined value fails every requirement, and so does a split that is absent.
        """
        value = None if metrics is None else self._get_value(metrics)
        if metrics is None or value is None:
            return f"{self.text}: {self.name} is undefined ({self._get_undefined_reason(metrics)})"
        forbids_worse = (self.name, self.operator, self.bound) == ("verdict", "!=", "worse")
        if forbids_worse and metrics.windows and exceeds_untested_limit(metrics.verdict, metrics.skill):
            limit = f"{MAX_UNTESTED_INCREASE:.0%}"
            return f"{self.text}: no test is possible, and the error is more than {limit} above the baseline's"
        if _OPERATORS[self.operator](value, self.bound):
            return None
        formatted_value = value if isinstance(value, str) else f"{value:.6g}"
        return f"{self.text}: {self.name} is {formatted_value}"

    def _get_value(self, metrics: SplitMetrics) -> float | str | None:
        if self.name in _SPLIT_VALUE_GETTERS:
            return _SPLIT_VALUE_GETTERS[self.name](metrics)
        values = metrics.targets.get(self.target, {}) if self.target else metrics.model
        return values.get(self.name)

    def _get_undefined_reason(self, metrics: SplitMetrics | None) -> str:
        if metrics is None or not metrics.windows:
            return "no window was scored"
        first_target, target_values = next(iter(metrics.targets.items()))
        if not self.target and self.name not in metrics.model and self.name in target_values:
            return f"there are several targets; write {self.name}[{first_target}]"
        if self.name in metrics.undefined:
            return metrics.undefined[self.name]
        if self.name.startswith("skill_") and "p_value" in metrics.undefined:
            return metrics.undefined["p_value"]
        return "it was not measured"
