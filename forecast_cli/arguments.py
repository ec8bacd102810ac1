"""Validation of the Python API's arguments. On the command line, the argument parser makes the same checks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path

from forecast_cli.errors import InputError, format_suggestion

MAX_SEEDS = 1_000
MAX_JOBS = 1_024
DEFAULT_RUNS_DIRECTORY = Path("runs")


def validate_count(name: str, value: object, maximum: int) -> int:
    """Return the argument `name` as an int, or raise `InputError` unless it is an integer from 1 to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= maximum:
        raise InputError(f"{name} must be an integer from 1 to {maximum:,}; got {value!r:.60}.")
    return int(value)


def validate_type(name: str, value: object, expected_types: type | tuple[type, ...], description: str) -> None:
    """Raise `InputError` unless the argument `name` has one of `expected_types`, which `description` puts in words."""
    if not isinstance(value, expected_types):
        raise InputError(f"{name} must be {description}; got {type(value).__name__}.")


def validate_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Raise `InputError` unless the argument `name` is one of `choices`."""
    if value not in choices:
        raise InputError(f"there is no {name} {value!r:.60}. {format_suggestion(str(value), choices)}")


def to_path(name: str, value: str | Path) -> Path:
    """Return the argument `name` as a `Path`, or raise `InputError` if it is not a path."""
    validate_type(name, value, (str, os.PathLike), "a path")
    return Path(value)


def to_text_list(name: str, value: str | Sequence[str]) -> list[str]:
    """Return the argument `name` as a list of strings. A single string becomes a list of one."""
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    for item in items:
        validate_type(name, item, str, "a list of strings")
    return items
