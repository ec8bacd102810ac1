"""The keys of the `dataset:` config section. Validating them imports no reader."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from forecast_cli.config.options import AbsolutePath, NameList, OneOrMore, Options, PositiveInt, raise_validation_error
from forecast_cli.errors import format_suggestion
from forecast_cli.timeline.units import parse_frequency

Aggregation = Literal["mean", "sum", "last"]
CalendarName = Literal[
    "minute", "hour", "day_of_week", "day_of_month", "day_of_year", "week_of_year", "month", "quarter", "weekend"
]


def _validate_aggregation(value: Any) -> Any:
    for name in value.values() if isinstance(value, dict) else [value]:
        if name not in get_args(Aggregation):
            suggestion = format_suggestion(str(name), get_args(Aggregation))
            raise ValueError(f'"{name}" is not an aggregation function. {suggestion}')
    return value


def _validate_frequency(frequency: str) -> str:
    parse_frequency(frequency)
    return frequency


def _validate_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)  # Unlike `codecs.lookup`, this also rejects codecs that are not for text, such as hex.
    except (LookupError, ValueError):
        raise ValueError(
            f'"{encoding}" is not a text encoding. Write a Python codec name such as utf-8, cp1252 or shift_jis'
        ) from None
    return encoding


def _normalize_delimiter(delimiter: str) -> str:
    if delimiter.lower() in ("tab", "\\t"):
        return "\t"
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise ValueError(
            f"expected one ASCII character other than a double quote or a line break; got {delimiter!r}. "
            'Write it in quotes, such as "|" or " ", or write tab'
        )
    return delimiter


def _validate_time_or_step(value: Any) -> str:
    text = value.isoformat() if isinstance(value, date) else str(value)
    if not re.fullmatch(r"-?\d{1,18}", text):  # Any integer may be a step.
        from forecast_cli.timeline.period_parsing import parse_period

        parse_period(text)
    return text


def _wrap_scalar(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else [value]


TimeOrStep = Annotated[str, BeforeValidator(_validate_time_or_step, json_schema_input_type=str | int)]
_MissingValueList = Annotated[list[int | float | str], OneOrMore]
MissingValues = Annotated[list[int | float | str] | dict[str, _MissingValueList], BeforeValidator(_wrap_scalar)]
TargetColumns = Annotated[list[str], Field(min_length=1), OneOrMore]
PastColumns = Annotated[
    Literal["all"] | list[str],
    BeforeValidator(
        lambda value: value if value == "all" else _wrap_scalar(value), json_schema_input_type=str | list[str]
    ),
]

_UNUSED_KEYS_BY_LAYOUT = {
    "long": ("inputs",),
    "columns": ("inputs", "series", "static"),
    "rows": ("inputs", "time", "past", "future"),
    "table": (
        *("time", "time_format", "series", "past", "future", "static", "calendar", "holidays"),
        *("frequency", "aggregate", "absent", "start", "end"),
    ),
}


class DatasetOptions(Options):
    """The data source, how to parse it, and the role of each column."""

    loader: str = "file"
    """The loader that reads the data: `file` for the files in `path`, or the name of a built-in dataset."""
    path: Annotated[list[AbsolutePath], OneOrMore] | None = None
    """The data file, or a list of files to append series by series. Default: a named loader's own data."""
    sheet: str | None = None
    """The name of the sheet to read from a workbook. Default: the first visible sheet that holds a table."""
    encoding: Annotated[str, AfterValidator(_validate_encoding)] | None = None
    """The encoding of a text file, as a Python codec name such as `cp1251`. Default: detected among UTF-8, UTF-16 and
    Windows-1252."""
    delimiter: Annotated[str, AfterValidator(_normalize_delimiter)] | None = None
    """The character between the cells of a text file, or `tab`. Default: detected among comma, semicolon, tab and
    vertical bar."""
    header_row: PositiveInt | None = None
    """The line of a text file, or row of a sheet, that holds the column names, counted from 1. Default: detected."""
    layout: Literal["long", "columns", "rows", "table"] = "long"
    """How the file is arranged: `long` has a row for each time and series, `columns` has a series in each column,
    `rows` has a series in each row, and `table` has no time."""
    time: NameList | None = None
    """The time column, or several columns to join; `[]` takes the rows as consecutive steps. Default: detected."""
    time_format: str | None = None
    """The format of the time column: a `strptime` pattern such as `%d/%m/%Y`, or `steps`, `unix` or `excel`. Default:
    inferred, which fails if the dates are ambiguous."""
    decimal: Literal[".", ","] | None = None
    """The decimal separator, `.` or `,`, for columns of ambiguous numbers such as 1,234. Default: inferred."""
    series: NameList | None = None
    """The column or columns that identify the series of each row. Default: the file holds one series."""
    target: TargetColumns | None = None
    """The column or columns to forecast. Default: the only numeric column."""
    past: PastColumns = []
    """The input columns that are known only up to the forecast origin: a list, or `all` for every other column.
    Default: none besides the target's history."""
    future: NameList = []
    """The input columns whose values are known in advance for the forecast horizon. Default: none."""
    static: NameList = []
    """The input columns that are constant within each series. Default: none."""
    inputs: NameList | None = None
    """The input columns, for `layout: table`. Default: every column except the targets."""
    calendar: Annotated[list[CalendarName], OneOrMore] = []
    """The calendar features to compute from the time and add as inputs. Default: none."""
    holidays: str | None = None
    """The country or region, such as `US` or `DE-BY`, whose public holidays are added as an input. Default: none."""
    frequency: Annotated[str, AfterValidator(_validate_frequency)] | None = None
    """The frequency to resample the rows to, such as `1h`, `1mo` or `business day`. Default: that of the data."""
    aggregate: Annotated[Aggregation | dict[str, Aggregation], BeforeValidator(_validate_aggregation)] | None = None
    """How rows in the same step are combined: `mean`, `sum` or `last`, for all columns or as a mapping by column.
    Default: `mean`."""
    season: PositiveInt | None = None
    """The seasonal period, in steps. Default: the shortest standard period of the frequency, or 1 if it has none."""
    missing_values: MissingValues = []
    """Further numbers or words that stand for a missing value: a list for all columns, or a mapping by column.
    Default: none."""
    absent: Literal["missing", "zero"] = "missing"
    """The target's value at a time that has no row: `missing`, or `zero` for a log of sales or events."""
    start: TimeOrStep | None = None
    """The first time or step to use; earlier rows are dropped. Default: the start of the data."""
    end: TimeOrStep | None = None
    """The last time or step to use; a date includes its whole day. Default: the end of the data."""

    def get_columns_by_key(self) -> dict[str, list[str]]:
        """Return the file columns that these options name, by dotted config key."""
        names_by_key = {
            "dataset.time": self.time,
            "dataset.series": self.series,
            "dataset.target": None if self.layout == "rows" else self.target,  # With `rows`, it only labels the values.
            "dataset.past": self.past,
            "dataset.future": self.future,
            "dataset.static": self.static,
            "dataset.inputs": self.inputs,
        }
        return {key: names for key, names in names_by_key.items() if isinstance(names, list)}

    def get_assigned_columns(self) -> list[str]:
        """Return all file columns that these options name."""
        return [name for names in self.get_columns_by_key().values() for name in names]

    @model_validator(mode="after")
    def _validate_key_combinations(self) -> Self:
        values = dict(self)
        errors = {
            key: f"has no meaning with layout: {self.layout}. Remove it, or change dataset.layout."
            for key in _UNUSED_KEYS_BY_LAYOUT[self.layout]
            if values[key] and values[key] != DatasetOptions.model_fields[key].default
        }
        errors |= self._find_role_conflicts()
        if self.layout == "rows" and len(self.target or []) > 1:
            errors["target"] = "with layout: rows, expected one name, which labels the values."
        if errors:
            raise_validation_error(errors)
        return self

    def _find_role_conflicts(self) -> dict[str, str]:
        names_by_key: dict[str, Sequence[str]] = {
            "target": self.target or [],
            "past": [] if self.past == "all" else self.past,
            "future": self.future,
            "static": self.static,
            "inputs": self.inputs or [],
        }
        errors = {}
        keys_by_name: dict[str, str] = {}
        for key, names in names_by_key.items():
            for name in names:
                if name in keys_by_name and (keys_by_name[name], key) != ("target", "past"):
                    errors[key] = f'"{name}" is already listed under {keys_by_name[name]}. A column has one role.'
                keys_by_name.setdefault(name, key)
        for key, key_columns in (("time", self.time), ("series", self.series)):
            for name in set(key_columns or []) & set(self.target or []):
                errors[key] = f'"{name}" is the target, so it cannot be the {key} too.'
        return errors
