"""The `evaluate:` section of a config."""

from typing import Annotated

from pydantic import AfterValidator, Field

from forecast_cli.config.durations import Length
from forecast_cli.config.options import OneOrMore, Options
from forecast_cli.config.training import Metric
from forecast_cli.evaluation.requirements import Requirement


def _validate_percentage(level: float) -> float:
    if not 1 <= level < 100:
        raise ValueError(f"expected a percentage from 1 to below 100, such as 80; got {level:g}")
    return level


def _validate_requirement(text: str) -> str:
    Requirement.parse(text)
    return text


_Percentage = Annotated[float, AfterValidator(_validate_percentage)]
_RequirementText = Annotated[str, AfterValidator(_validate_requirement)]


class EvaluateOptions(Options):
    """How a run is scored."""

    metric: Metric = "mae"
    """The error metric that ranks models, trials and baselines, and from which `skill` is computed. Default: `mae`."""
    every: Length = 1
    """The spacing of the scored forecast origins, in steps or as a duration, counted from the first origin of each
    split. Default: 1 step."""
    intervals: Annotated[list[_Percentage], OneOrMore, Field(max_length=20)] = [80, 95]
    """The levels of the prediction intervals, in percent. Default: 80 and 95."""
    require: Annotated[list[_RequirementText], OneOrMore] = []
    """Conditions on the test scores, such as `skill > 0.02` or `mae[Y1] < 0.5`. If one fails, the exit status is 3.
    Default: none."""

    @property
    def levels(self) -> list[str]:
        """The distinct interval levels in ascending order, formatted as in the column name `lo_80`."""
        return [f"{level:g}" for level in sorted(set(self.intervals))]
