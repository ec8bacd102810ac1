"""Property tests of loading, against values that are known independently."""

import csv
import io
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from forecast_cli.errors import InputError
from forecast_cli.loaders.file_loader import FileLoader
from forecast_cli.workflows.init.config_inference import infer_dataset_config
from tests.data.support import (
    get_column_values,
    get_row_times,
    load_content,
    make_daily_lines,
    make_dates,
    make_time_lines,
    write_file,
)

ARBITRARY_CELLS = [
    "",
    "1",
    "2",
    "-3.5",
    "1,5",
    "1e999",
    "2024",
    "a",
    "NA",
    '"',
    "Total",
    "date",
    "y",
    "year",
    "hour",
    "é",
    " ",
]
ARBITRARY_CELLS += ["2024-01-01", "2024-01-02", "2024-01-05", "01/02/2024", "2024-01-01T05:00Z", "10:00", "9" * 20]
SERIES_IDS = ["007", "7", "NA", "Zürich", "a,b", "c;d", "e|f", "it's", "two words"]


@st.composite
def draw_valid_file(draw):
    """Return the lines of a file of several series, its encoding, and its values by series id and ISO date."""
    delimiter = draw(st.sampled_from(",;\t|"))
    decimal = draw(st.sampled_from(".,"))
    date_format = draw(st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]))
    dates = make_dates(draw(st.integers(3, 12)), draw(st.dates(date(1990, 1, 1), date(2040, 1, 1))))
    ids = draw(st.lists(st.sampled_from(SERIES_IDS), min_size=1, max_size=3, unique=True))
    values = {(series_id, day): draw(st.integers(-(10**6), 10**6)) / 100 for series_id in ids for day in dates}
    rows = [
        [day.strftime(date_format), series_id, f"{value:.2f}".replace(".", decimal)]
        for (series_id, day), value in draw(st.permutations(list(values.items())))
    ]
    buffer = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    line_ending = draw(st.sampled_from(["\n", "\r\n"]))
    writer = csv.writer(buffer, delimiter=delimiter, quoting=quoting, lineterminator=line_ending)
    writer.writerows(draw(st.sampled_from([[], [["Sales report"], []]])))
    writer.writerows([["date", "id", "y"], *rows])
    writer.writerows(draw(st.sampled_from([[], [[], ["Source: a survey"]]])))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    expected_values = {(series_id, str(day)): value for (series_id, day), value in values.items()}
    return buffer.getvalue().splitlines(keepends=True), encoding, expected_values


def get_values_by_id_and_time(dataset):
    ids = [dataset.series[index] for index in dataset.row_series]
    rows = zip(ids, get_row_times(dataset), get_column_values(dataset), strict=True)
    return {(series_id, time_text): value for series_id, time_text, value in rows if value is not None}


def load_or_reject(path, **options):
    """Return a dataset that satisfies its invariants, or None after an `InputError`. Other errors propagate."""
    try:
        dataset = FileLoader(path=path, **options).load().dataset
    except InputError:
        return None
    assert dataset.values.shape == (dataset.bounds[-1], len(dataset.columns))
    assert not np.isinf(dataset.values).any() and not np.isnan(dataset.targets).all()
    return dataset


@settings(max_examples=60)
@given(draw_valid_file())
def test_valid_file_loads_its_values(valid_file):
    lines, encoding, expected_values = valid_file
    dataset = load_content("".join(lines).encode(encoding), series="id")
    assert get_values_by_id_and_time(dataset) == expected_values


@settings(max_examples=100)
@given(draw_valid_file(), st.sampled_from(["", *',;\t"\n\0 9x.-é']), st.integers(0, 3), st.data())
def test_mutated_file_loads_other_rows_unchanged_or_raises_input_error(valid_file, insertion, deleted_count, data):
    lines, encoding, expected_values = valid_file
    line_index = data.draw(st.integers(0, len(lines) - 1))
    line = lines[line_index]
    index = data.draw(st.integers(0, len(line) - 1))
    lines = [*lines[:line_index], line[:index] + insertion + line[index + deleted_count :], *lines[line_index + 1 :]]
    dataset = load_or_reject(write_file("".join(lines).encode(encoding)), time="date", series="id", target="y")
    if dataset is not None:
        # A mutation can join two lines, or change one row's date to that of another.
        assert len(expected_values.items() - get_values_by_id_and_time(dataset).items()) <= 2


@settings(max_examples=60)
@given(
    frequency=st.sampled_from(["s", "15min", "h", "6h", "D", "B", "W", "2W", "MS", "ME", "QS", "QE", "YS", "YE"]),
    start=st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()),
    absent_rows=st.sets(st.integers(8, 28), max_size=6),
    order=st.permutations(range(30)),
)
def test_timeline_matches_pandas_for_any_row_order_and_gaps(frequency, start, absent_rows, order):
    times = pd.date_range(start, periods=35, freq=frequency)
    dataset = load_content(["time,y", *(f"{times[row]},{row}" for row in order if row not in absent_rows)])
    assert get_column_values(dataset) == [None if row in absent_rows else row for row in range(30)]
    steps = dataset.first_steps[0] + np.arange(35)
    assert dataset.timeline.to_times(steps).tolist() == times.to_pydatetime().tolist()
    assert [
        dataset.timeline.find_step_at_or_after(text) for text in dataset.timeline.format_iso(steps)
    ] == steps.tolist()


@settings(max_examples=60)
@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=8),
    separators=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_load_parses_numbers_in_any_locale(cents, separators):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", separators)) for value in cents]
    assert get_column_values(load_content([line.replace(",", "\t", 1) for line in make_daily_lines(cells)])) == [
        value / 100 for value in cents
    ]


@settings(max_examples=60)
@given(minutes=st.sets(st.integers(0, 600), min_size=40), function=st.sampled_from(["mean", "last"]))
def test_resampling_matches_pandas(minutes, function):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(sorted(minutes | {0, 59, 60, 599, 600}), "min")
    expected = pd.Series(np.arange(len(times)) + 0.5, times).resample("h").agg(function)
    np.testing.assert_allclose(
        load_content(make_time_lines(times), frequency="1h", aggregate=function).values[:, 0], expected[:10]
    )


@settings(max_examples=60)
@given(values=st.lists(st.sampled_from(["1", "2.5", "", "NA", "inf"]), min_size=4, max_size=12), data=st.data())
def test_later_rows_never_change_earlier_values(values, data):
    lines = make_daily_lines([f"{row},{value}" for row, value in enumerate(["7", *values])], "date,y,x")
    row_count = data.draw(st.integers(2, len(values)))
    full_dataset, prefix_dataset = (
        load_content(content, target="y", past="x") for content in (lines, lines[: row_count + 1])
    )
    np.testing.assert_array_equal(full_dataset.values[:row_count], prefix_dataset.values)


@settings(max_examples=150)
@given(
    header=st.sampled_from(["", "date,y", "id,date,y", "date,hour,y", "year,month,y", "id,v1,v2"]),
    rows=st.lists(st.lists(st.sampled_from(ARBITRARY_CELLS), min_size=1, max_size=3), max_size=6),
    delimiter=st.sampled_from(",,;\t"),
    layout=st.sampled_from(["long", "long", "columns", "rows", "table"]),
)
def test_arbitrary_cells_load_or_raise_input_error(header, rows, delimiter, layout):
    path = write_file([delimiter.join(row) for row in [header.split(","), *rows]])
    load_or_reject(path, layout=layout)
    with suppress(InputError):
        infer_dataset_config(FileLoader(path=path))
