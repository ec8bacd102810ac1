"""The `split:` section."""

import datetime
import re
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from forecast_cli.config.durations import parse_duration
from forecast_cli.config.options import NameList, Options

SplitName = Literal["train", "validation", "test"]
SPLIT_NAMES: tuple[SplitName, ...] = ("train", "validation", "test")
DEFAULT_FRACTION = 0.15

_DURATION = re.compile(r"[\d.]+\s*[a-zA-Z]+(\s*[\d.]+\s*[a-zA-Z]+)*")
_QUARTER = re.compile(r"\d{4}\s*[qQ][1-4]")


def is_duration(size: str) -> bool:
    """Return whether the text of a split size is a duration (30d) and not a start time (2013-01-01, 2013Q1)."""
    return bool(_DURATION.fullmatch(size)) and not _QUARTER.fullmatch(size)


def _parse_split_size(value: Any) -> int | float | str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, str) and re.fullmatch(r"[\d.]+\s*%", value):
        value = float(value.rstrip("% ")) / 100
    if isinstance(value, str) and is_duration(value):
        parse_duration(value)
        return value
    if (type(value) is int and 0 <= value < 10**12) or (type(value) is float and 0 <= value < 1):
        return value or 0  # The fraction 0.0 becomes the row count 0.
    if isinstance(value, str) and re.search(r"\d{4}", value):
        return value
    raise ValueError(
        "expected a fraction below 1 (0.2), a row count (48), a duration (30d) or a start date (2013-01-01); "
        f"got {value!r}"
    )


SplitSize = Annotated[int | float | str, PlainValidator(_parse_split_size, json_schema_input_type=int | float | str)]


class SplitOptions(Options):
    """Each size is a fraction of all rows (0.25), a row count (48), a duration (30d) or a start date (2013-01-01)."""

    validation: SplitSize | None = None
    """The size of the validation split, which selects settings and calibrates intervals. Default: 15%, and at least
    one window."""
    test: SplitSize | None = None
    """The size of the test split, which is only scored; 0 holds nothing out. Default: 15%, and at least one window."""
    group: NameList = []
    """For a table: rows with equal values in these columns are assigned to the same split."""

    def get_size(self, split_name: SplitName) -> int | float | str | None:
        return {"validation": self.validation, "test": self.test}[split_name]
