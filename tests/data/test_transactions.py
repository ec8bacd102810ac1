"""Transaction logs, whose equal rows are separate events, and regular data with duplicates."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.errors import InputError
from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import DAILY_FRAME, MONTH_TOTALS, get_column_values, load_summed_frame, make_log_frame


@given(st.sampled_from([0.08, 0.3, 0.6, 1, 3, 20]), st.integers(0, 1000), st.sampled_from([1, 3]), st.booleans())
def test_load_keeps_every_row_of_log(rows_per_day, seed, max_quantity, absent_is_zero):
    log = make_log_frame(rows_per_day, seed, max_quantity)
    dataset = load_summed_frame(log, absent="zero" if absent_is_zero else "missing")
    assert np.nansum(dataset.values) == log.y.sum()


@pytest.mark.parametrize(
    "rows",
    [
        DAILY_FRAME,
        DAILY_FRAME[DAILY_FRAME.date.dt.day_of_week < 5],
        DAILY_FRAME.sample(120, random_state=0).sort_index(),
    ],
)
def test_load_counts_overlapping_exports_once(rows):
    exports = pd.concat([rows[:70], rows[40:]])
    assert np.nansum(load_summed_frame(exports).values) == 100 * len(rows)


def test_load_drops_scattered_duplicates_in_regular_data():
    dataset = load_summed_frame(pd.concat([DAILY_FRAME, DAILY_FRAME[::17]]), frequency="1mo")
    assert get_column_values(dataset) == MONTH_TOTALS


def test_load_keeps_last_period_of_series_whose_transactions_stop():
    steady_log = make_log_frame(3, day_count=366).assign(shop="a")
    stopped_log = steady_log[steady_log.date.between("2024-03-10", "2024-10-12")].assign(shop="b")
    dataset = load_summed_frame(pd.concat([steady_log, stopped_log]), series="shop", frequency="1mo", absent="zero")
    expected = stopped_log.groupby(stopped_log.date.dt.month).y.sum().tolist()
    assert get_column_values(dataset)[dataset.bounds[1] :] == [*expected, 0, 0]


@pytest.mark.parametrize(("end", "day_count"), [("2024-02-09 18:00", 40), ("2024-02-09 13:00", 39)])
def test_load_drops_last_day_of_log_only_if_it_ends_early(end, day_count):
    times = pd.Series(pd.date_range("2024-01-01", end, freq="20min"))
    times = times[times.dt.hour.between(9, 17)]
    times = times.repeat(np.random.default_rng(0).integers(1, 4, len(times)))
    log = pd.DataFrame({"time": times, "y": 1})
    dataset = load_summed_frame(log, frequency="1d", absent="zero")
    assert get_column_values(dataset) == log.groupby(times.dt.date).size().tolist()[:day_count]


def test_load_with_schema_accepts_sparse_log_on_daily_grid():
    dataset, options = FileLoader(target="y", aggregate="sum", absent="zero", frequency="1d").load(
        frame=make_log_frame(0.6)
    )
    sparse_log = pd.DataFrame(
        {"date": [date(2025, 1, 1) + pd.Timedelta(days=day**2 + 2 * day) for day in range(14)], "y": 1}
    )
    assert options.load_with_schema(sparse_log, dataset.columns, dataset.timeline).values.sum() == 14


def test_load_rejects_hourly_frequency_for_log_of_dates():
    with pytest.raises(InputError, match="make it coarser"):
        load_summed_frame(make_log_frame(0.6), frequency="1h", absent="zero")
