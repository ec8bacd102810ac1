"""The settings that override what a file reader detects."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The `dataset:` keys of the same names. None means detect; a reader ignores those for other formats."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
