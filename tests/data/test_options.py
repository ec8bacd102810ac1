"""Validation of the `dataset:` section."""

from datetime import date

import pytest
from pydantic import ValidationError

from forecast_cli.loaders.file_loader import FileLoader


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"layout": "table", "time": "date"}, "time"),
        ({"inputs": ["a"]}, "inputs"),
        ({"target": "y", "future": ["y"]}, "future"),
        ({"past": ["a"], "static": ["a"]}, "static"),
        ({"target": "y", "series": "y"}, "series"),
        ({"target": []}, "target"),
        ({"frequency": "15m"}, "frequency"),
        ({"frequency": "ms"}, "frequency"),
        ({"aggregate": {"y": "median"}}, "aggregate"),
        ({"start": "last week"}, "start"),
        ({"calendar": ["hours"]}, "calendar"),
        *(({"encoding": name}, "encoding") for name in ("utf-9", "hex", "")),
        *(({"delimiter": text}, "delimiter") for text in ("", ";;", "comma", '"', "\n", "§")),
        *(({"header_row": value}, "header_row") for value in (0, -1, 1.5, True)),
    ],
)
def test_validation_error_names_invalid_key(options, key):
    with pytest.raises(ValidationError) as error_info:
        FileLoader(**options)
    assert [error["loc"][0] for error in error_info.value.errors()] == [key]


def test_options_coerce_yaml_scalars():
    options = FileLoader(target=2020, past=7, start=date(2024, 1, 5), end=2025, missing_values=-200)
    assert (options.target, options.past, options.missing_values) == (["2020"], ["7"], [-200])
    assert (options.start, options.end) == ("2024-01-05", "2025")
