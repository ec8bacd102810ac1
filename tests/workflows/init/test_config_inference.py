"""Inference of the `dataset:` section from a file."""

import numpy as np
import pandas as pd
import pytest

from forecast_cli.errors import InputError
from forecast_cli.loaders.file_loader import FileLoader
from forecast_cli.workflows.init.config_inference import infer_dataset_config
from tests.data.support import (
    assert_datasets_equal,
    get_column_values,
    get_next_times,
    make_daily_lines,
    make_dates,
    make_log_frame,
    make_time_lines,
    write_file,
)
from tests.support import get_real_data_path

NOISE = np.random.default_rng(0).normal(size=400).round(2)


def infer_config(path, *targets):
    return infer_dataset_config(FileLoader(path=path, target=targets) if targets else FileLoader(path=path))


def infer_and_reload(path, *targets):
    """Like `infer_config`, but also assert that the inferred settings load the same dataset."""
    inferred = infer_config(path, *targets)
    assert_datasets_equal(inferred.dataset, FileLoader(path=path, **inferred.settings).load().dataset)
    return inferred


def test_inference_assigns_roles_in_long_file():
    lines = ["No,date,shop,item,region,stock,updated,note,currency,units"]
    for day in make_dates(70):
        for shop, item in ("a1", "a2", "b1", "b2"):
            index = len(lines)
            units = 10 * (day.weekday() > 4) + NOISE[index]
            lines.append(
                f"{index},{day},{shop},{item},near {shop},{index * 7 % 93},{day} 09:00,note {index},EUR,{units}"
            )
    inferred = infer_and_reload(write_file(lines), "units")
    assert inferred.settings == {
        "time": "date",
        "series": ["shop", "item"],
        "target": "units",
        "past": ["stock"],
        "static": ["region"],
        "calendar": ["day_of_week"],
        "season": 7,
    }
    for name in ("No", "updated", "note", "currency"):
        assert f'Excluded "{name}"' in " ".join(inferred.header_comments)


def test_inference_finds_no_season_in_noise():
    assert infer_and_reload(write_file(make_daily_lines(NOISE))).settings == {
        "time": "date",
        "target": "y",
        "season": 1,
    }


def test_inference_finds_season_without_dates():
    values = np.sin(np.arange(400) * 2 * np.pi / 12) + NOISE / 5
    assert infer_and_reload(write_file(["y", *map(str, values)])).settings == {"time": [], "target": "y", "season": 12}


def test_inference_requires_target_for_several_numeric_columns():
    with pytest.raises(InputError, match="--target: one of low, high"):
        infer_config(write_file(make_daily_lines(["1,5", "3,4"], "date,low,high")))


def test_inference_proposes_sentinels_only_for_columns_where_they_are_outliers():
    rows = [f"{999 if index == 3 else index},{990 + index}" for index in range(20)]
    assert infer_and_reload(write_file(make_daily_lines(rows, "date,y,pressure")), "y").settings["missing_values"] == {
        "y": [999]
    }
    assert infer_and_reload(write_file(make_daily_lines([5, -200, 900]))).settings["missing_values"] == [-200]


def test_inference_detects_wide_layouts():
    columns_path = write_file(make_daily_lines(["1,2,3", "4,5,6"], "date,shop_1,shop_2,shop_3"))
    assert infer_and_reload(columns_path).settings["layout"] == "columns"
    assert "layout" not in infer_and_reload(columns_path, "shop_2").settings
    rows_path = write_file(["name,2020-01,2020-02,2020-03,2020-04", "a,1,2,3,4", "b,5,6,7,8"])
    assert infer_and_reload(rows_path).settings == {"layout": "rows", "series": "name", "season": 12}


def test_inference_proposes_frequency_for_irregular_times():
    settings = infer_and_reload(
        write_file(make_time_lines(["2024-01-31", "2024-02-29", "2024-03-28", "2024-04-30"]))
    ).settings
    assert settings["frequency"] == "1mo" and "aggregate" not in settings


def test_inference_detects_series_of_unsynchronized_sensors():
    rows = [f"2024-01-01 {hour:02}:00:{lag},s{lag},{NOISE[hour]}" for hour in range(24) for lag in (11, 18)]
    settings = infer_and_reload(write_file(["time,sensor,y", *rows])).settings
    assert (settings["series"], settings["frequency"]) == ("sensor", "1h")


def test_inference_averages_repeated_times_without_id_column():
    inferred = infer_and_reload(write_file([*make_daily_lines([1, 2, 3]), *make_daily_lines([3, 4, 5])[1:]]))
    assert (inferred.settings["aggregate"], get_column_values(inferred.dataset)) == ("mean", [2, 3, 4])


@pytest.mark.parametrize("rows_per_day", [0.1, 0.6, 5])
@pytest.mark.parametrize("has_time_of_day", [False, True])
def test_inference_detects_transaction_log(rows_per_day, has_time_of_day):
    log = make_log_frame(rows_per_day).assign(order=lambda rows: rows.index * 7 + 1000)
    if has_time_of_day:
        log["date"] += pd.to_timedelta(np.random.default_rng(0).integers(0, 86_400, len(log)), "s")
    log.to_csv("log.csv", index=False)
    inferred = infer_config("log.csv", "y")
    assert inferred.settings["aggregate"] == "sum"
    assert inferred.settings["absent"] == "zero"
    assert "past" not in inferred.settings
    assert inferred.dataset.timeline.label == "1d"
    totals = log.groupby(log.date.dt.floor("D")).y.sum().asfreq("D", fill_value=0)
    times = inferred.dataset.timeline.to_times(inferred.dataset.get_steps(np.arange(len(inferred.dataset.values))))
    assert get_column_values(inferred.dataset) == totals[times].tolist()
    assert len(times) >= len(totals) - 2 * has_time_of_day


@pytest.mark.parametrize("name", ["y", "price"])
def test_inference_does_not_sum_irregular_measurements(name):
    log = make_log_frame(0.6)
    values = 20 + 10 * np.sin(log.date.dt.day_of_year / 58) if name == "y" else log.y
    pd.DataFrame({"date": log.date, name: values}).to_csv("readings.csv", index=False)
    assert not {"aggregate", "absent"} & infer_config("readings.csv").settings.keys()


@pytest.mark.parametrize(
    ("name", "target", "next_time"),
    [
        ("bike/hour.csv", "cnt", "2013-01-01T00:00:00"),
        ("ett/ETTh1.csv", "OT", "2018-06-26T20:00:00"),
        ("jena/jena_10min_first4000.csv", "T (degC)", "2009-01-28T18:50:00"),
        ("jena/jena_hourly_2009_2016.csv", "T (degC)", "2017-01-01T00:00:00"),
        ("jena/weather_2020.csv.gz", "OT", "2021-01-01T00:10:00"),
        ("m4/Hourly-train.csv", "value", 700),
        ("melbourne/daily-min-temperatures.csv", "Temp", "1991-01-01"),
        ("messy/AirQualityUCI.csv", "CO(GT)", "2004-09-26T02:00:00"),
        ("messy/DCOILWTICO.csv", None, "2018-09-18"),
        ("messy/EKPC_hourly.csv", None, "2015-01-01T01:00:00"),
        ("messy/PRSA_data_2010.1.1-2014.12.31.csv", "pm2.5", "2011-01-05T10:00:00"),
        ("messy/SeoulBikeData.csv", "Temperature(°C)", "2018-07-30T05:00:00"),
        ("messy/airline-passengers.csv", None, "1961-01-01"),
        ("messy/daily-minimum-temperatures-in-me.csv", None, "1991-01-01"),
        ("messy/open-meteo-52.55N13.41E38m.csv", "temperature_2m_max (°F)", "2022-07-09"),
        ("seattle/seattle-weather.csv", "temp_max", "2016-01-01"),
        ("seattle/seattleWeather_1948-2017.csv", "TMAX", "2017-12-15"),
    ],
)
def test_inferred_config_loads_real_file(name, target, next_time):
    dataset = infer_and_reload(get_real_data_path(name), *filter(None, [target])).dataset
    assert get_next_times(dataset, 1) == [next_time]
    assert np.nanmin(dataset.values) > -200
