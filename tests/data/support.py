"""Builds and loads small data files, and converts a `Dataset` to plain values for assertions."""

import io
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from forecast_cli.errors import InputError
from forecast_cli.loaders.file_loader import FileLoader

DAILY_FRAME = pd.DataFrame({"date": pd.date_range("2023-01-01", "2023-12-31"), "y": 100.0})
MONTH_TOTALS = [100 * day_count for day_count in (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)]


def make_dates(count, start=date(2024, 1, 1)):
    return [start + timedelta(days=index) for index in range(count)]


def make_datetimes(step_minutes, count, start=datetime(2024, 1, 1)):
    return [start + timedelta(minutes=step_minutes * index) for index in range(count)]


def make_daily_lines(values, header="date,y"):
    """Return CSV lines with consecutive dates from 2024-01-01, each followed by one of `values`."""
    return [header, *(f"{day},{value}" for day, value in zip(make_dates(len(values)), values, strict=True))]


def make_time_lines(times):
    """Return CSV lines with `times` and the values 0.5, 1.5, 2.5 and so on."""
    return ["time,y", *(f"{time},{index}.5" for index, time in enumerate(times))]


def make_log_frame(rows_per_day, seed=0, max_quantity=3, day_count=400):
    """Return a transaction log with Poisson arrivals."""
    random = np.random.default_rng(seed)
    dates = np.repeat(make_dates(day_count), random.poisson(rows_per_day, day_count))
    return pd.DataFrame({"date": pd.to_datetime(dates), "y": random.integers(1, max_quantity + 1, len(dates))})


def make_workbook(**rows_by_sheet):
    """Return the bytes of an Excel file."""
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for sheet_name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def write_file(content, name="data.csv"):
    """Write text, bytes or a list of lines into the working directory, and return the path."""
    if isinstance(content, list):
        content = "\n".join(content) + "\n"
    path = Path(name).resolve()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load_content(content, **options):
    return FileLoader(path=write_file(content), **options).load().dataset


def load_and_reload(content, **options):
    """Like `load_content`, but also assert that the resolved options load the same dataset."""
    dataset, resolved_options = FileLoader(path=write_file(content), **options).load()
    assert_datasets_equal(dataset, resolved_options.load().dataset)
    return dataset


def load_frame(frame, **options):
    return FileLoader(**options).load(frame=frame).dataset


def load_summed_frame(frame, **options):
    return load_frame(frame, **{"target": "y", "aggregate": "sum"} | options)


def get_load_error(content, **options):
    """Return the message of the `InputError` that loading `content` must raise."""
    with pytest.raises(InputError) as error_info:
        load_content(content, **options)
    return str(error_info.value)


def get_row_times(dataset):
    return dataset.timeline.format_iso(dataset.get_steps(np.arange(len(dataset.values)))).tolist()


def get_next_times(dataset, count):
    """Return the `count` times after the end of the first series."""
    return dataset.timeline.format_iso(dataset.first_steps[0] + dataset.lengths[0] + np.arange(count)).tolist()


def get_column_values(dataset, index=0):
    """Return one column as a list, with None for NaN."""
    return [None if np.isnan(value) else value for value in dataset.values[:, index].tolist()]


def get_warnings(dataset):
    return " ".join(dataset.repairs)


def assert_datasets_equal(actual, expected):
    np.testing.assert_array_equal(actual.values, expected.values)
    np.testing.assert_array_equal(actual.bounds, expected.bounds)
    np.testing.assert_array_equal(actual.first_steps, expected.first_steps)
    assert (actual.columns, actual.series) == (expected.columns, expected.series)
    assert (actual.timeline, actual.season) == (expected.timeline, expected.season)
