"""Parsing requirements, and applying them to the metrics of a split."""

import re

import pytest

from forecast_cli.evaluation.metrics_record import SplitMetrics
from forecast_cli.evaluation.requirements import Requirement

METRICS = SplitMetrics(
    windows=9,
    model={"mase": 0.9, "mape": None},
    undefined={"mape": "the target crosses zero"},
    skill=0.1,
    skill_interval=[-0.01, 0.2],
    verdict="no_better",
    targets={"T [in] < 5": {"mae": 0.4}},
)


@pytest.mark.parametrize(
    "text", ["mase<1", "MASE <= 9e-1", "mae[T [in] < 5] < 0.5", "verdict != worse", "skill_upper > 0.1", "windows == 9"]
)
def test_requirement_passes(text):
    assert Requirement.parse(text).get_failure_message(METRICS) is None


@pytest.mark.parametrize(
    ("text", "expected_reason"),
    [
        ("skill > 0.2", "skill is 0.1"),
        ("skill_lower > 0", "skill_lower is -0.01"),
        ("verdict == better", "verdict is no_better"),
        ("mape < 1e9", "mape is undefined (the target crosses zero)"),
        ("mape != 1", "mape is undefined (the target crosses zero)"),
        ("mae < 1", "mae is undefined (there are several targets; write mae[T [in] < 5])"),
        ("coverage_50 > 0", "coverage_50 is undefined (it was not measured)"),
    ],
)
def test_requirement_fails_with_reason(text, expected_reason):
    assert Requirement.parse(text).get_failure_message(METRICS) == f"{text}: {expected_reason}"


def test_requirement_fails_on_absent_split():
    assert "no window was scored" in Requirement.parse("windows >= 0").get_failure_message(None)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("mae", '"mae" is not a requirement'),
        ("mae < 1 or True", '"mae < 1 or True" is not a requirement'),
        ("open('x') < 1", "is not a requirement"),
        pytest.param("mae < " + "1" * 1_000, "is not a requirement", id="too long"),
        ("mae < nan", '"nan" in "mae < nan" is not a number'),
        ("mae < 2,5", '"2,5" in "mae < 2,5" is not a number'),
        ("skil > 0", 'there is no metric "skil". Did you mean "skill"?'),
        ("skill[y] > 0", "skill covers all targets together. Remove [y]"),
        ("verdict > worse", "compare verdict by == or !="),
        ("verdict == good", "one of better, no_better, worse, too_short"),
    ],
)
def test_parse_rejects_invalid_requirement(text, expected_message):
    with pytest.raises(ValueError, match=re.escape(expected_message)):
        Requirement.parse(text)
