"""`forecast predict`: origins, new data, future inputs and output formats."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import forecast_cli as forecast
from tests.support import (
    PANEL_COLUMNS,
    make_config,
    make_daily_frame,
    make_panel_frame,
    make_seasonal_frame,
    make_table_frame,
    run_cli,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")


def run_predict(*arguments):
    return pd.read_csv(io.StringIO(run_cli("predict", *arguments).stdout), dtype={"series": str}, keep_default_na=False)


@pytest.fixture
def panel_frame():
    """Two series whose last three days have future inputs, but no target."""
    frame = make_panel_frame()
    frame.loc[frame.date > frame.date.iloc[-4], ["y", "visits"]] = np.nan
    return frame


@pytest.fixture
def panel_run(panel_frame):
    return run_train(write_experiment(panel_frame, "linear", PANEL_COLUMNS))


def test_forecast_table_has_documented_columns_and_exact_values():
    run = run_train(write_experiment(make_daily_frame([0.1, 12.8] * 100)))
    assert run_cli("predict", run).stdout.splitlines()[0] == "origin,time,step,target,forecast,lo_80,hi_80,lo_95,hi_95"
    assert run_predict(run).iloc[2, :5].tolist() == ["2024-07-18", "2024-07-21", 3, "y", 12.8]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (pd.bdate_range(end="2024-03-13", periods=60), ["2024-03-14", "2024-03-15", "2024-03-18"]),
        (pd.date_range(end="2024-01-31", periods=60, freq="ME"), ["2024-02-29", "2024-03-31", "2024-04-30"]),
        (pd.date_range(end="2024-01-01", periods=60, freq="MS"), ["2024-02-01", "2024-03-01", "2024-04-01"]),
        (
            pd.date_range(end="2024-03-31 09:00", periods=60, freq="h", tz="Europe/Berlin"),
            [f"2024-03-31T{hour}:00:00+02:00" for hour in (10, 11, 12)],
        ),
    ],
)
def test_forecast_times_follow_calendar(times, expected):
    run = run_train(write_experiment(pd.DataFrame({"when": times, "y": np.arange(60.0)})))
    assert run_predict(run).time.tolist() == expected


def test_forecasts_do_not_depend_on_row_order():
    run = run_train(write_experiment(make_seasonal_frame(), "linear"))
    reversed_run = run_train(write_experiment(make_seasonal_frame()[::-1], "linear"))
    assert run_cli("predict", run).stdout == run_cli("predict", reversed_run).stdout


def test_moved_run_predicts_without_data_file(panel_run):
    expected = run_predict(panel_run)
    shutil.move(panel_run, "moved_run")
    Path("experiment.csv").unlink()
    pd.testing.assert_frame_equal(run_predict("moved_run"), expected)
    assert "--data" in run_cli("evaluate", "moved_run", status=2).stderr


def test_predict_matches_columns_and_series_by_name(panel_run, panel_frame):
    run, frame = panel_run, panel_frame
    frame[::-1].iloc[:, ::-1].to_csv("swapped.csv", index=False)
    pd.testing.assert_frame_equal(run_predict(run, "--data", "swapped.csv"), run_predict(run))
    frame[frame.shop == "b"].to_csv("one.csv", index=False)
    assert run_predict(run, "--data", "one.csv").forecast.tolist() == pytest.approx(
        run_predict(run).forecast[3:].tolist()
    )
    frame.rename(columns={"visits": "guests"}).to_csv("renamed.csv", index=False)
    assert '"visits"' in run_cli("predict", run, "--data", "renamed.csv", status=2).stderr


def test_predict_scales_unseen_series_by_its_history(panel_run, panel_frame):
    run, frame = panel_run, panel_frame
    frame[frame.shop == "a"].assign(shop="c", y=lambda rows: rows.y * 7).to_csv("new.csv", index=False)
    assert run_predict(run, "--data", "new.csv").forecast.to_numpy() == pytest.approx(
        7 * run_predict(run).forecast[:3], rel=0.05
    )


def test_future_file_replaces_saved_future_inputs_and_must_be_complete(panel_run, panel_frame):
    run, frame = panel_run, panel_frame
    future = frame[frame.y.isna()][["date", "shop"]].assign(promo=[0, 1, 0, 0, 0, 0])
    future.to_csv("future.csv", index=False)
    assert run_predict(run, "--future", "future.csv").forecast[:3].argmax() == 1
    future.drop(future.index[4]).to_csv("future.csv", index=False)
    result = run_cli("predict", run, "--future", "future.csv", status=2)
    assert '"promo" of series "b" is missing for 2024-06-07' in result.stderr


def test_earlier_origin_reproduces_scored_forecast(panel_run):
    run = forecast.open_run(panel_run)
    scored = run.forecasts()[lambda table: table.origin == "2024-05-25"].drop(columns="actual").reset_index(drop=True)
    pd.testing.assert_frame_equal(run.predict(origin="2024-05-25"), scored)


def test_predict_requires_lookback_rows():
    frame = make_seasonal_frame()
    run = forecast.train(make_config("linear"), frame)
    assert run.predict(frame[-14:]).forecast.tolist() == pytest.approx(run.predict().forecast.tolist())
    with pytest.raises(forecast.InputError, match="reads 14 rows up to the origin, but the data has 13"):
        run.predict(frame[-13:])


def test_saved_tail_forward_fills_gap_longer_than_itself():
    frame = make_seasonal_frame(400).assign(x=[*np.linspace(0, 9, 250), *[np.nan] * 150])
    run = forecast.train(make_config("linear", {"past": ["x"]}), frame)
    assert run.predict().forecast.tolist() == pytest.approx(run.predict(frame.ffill()).forecast.tolist())


def test_series_ids_are_preserved_in_every_output_format():
    series_ids = ["007", "7", "NA", "null"]
    frame = pd.concat([make_seasonal_frame(60).assign(id=series_id) for series_id in series_ids])
    run = run_train(write_experiment(frame, "naive", {"series": "id"}))
    for name in ("out.parquet", "out.json"):
        run_cli("predict", run, "--output", name)
    for table in (run_predict(run), pd.read_parquet("out.parquet"), pd.read_json("out.json", dtype=False)):
        assert table.series.unique().tolist() == series_ids


def test_csv_output_escapes_spreadsheet_formulas():
    frame = pd.concat([make_seasonal_frame(60).assign(id=series_id) for series_id in ("-5", "=SUM(A1,B1)", "@x")])
    run = run_train(write_experiment(frame, "naive", {"series": "id"}))
    assert run_predict(run).series.unique().tolist() == ["-5", "'=SUM(A1,B1)", "'@x"]
    assert "'@x" in (run / "scores/test_by_series.csv").read_text()


def test_output_never_replaces_data_file():
    run = run_train(write_experiment(make_seasonal_frame()))
    assert "would be overwritten" in run_cli("predict", run, "--output", "experiment.csv", status=2).stderr


def test_table_run_predicts_new_rows():
    run = run_train(
        write_experiment(make_table_frame(), "random_features", {"layout": "table", "inputs": ["size", "kind"]})
    )
    Path("new.csv").write_text("kind,size\nhouse,2\nflat,3\n")
    table = run_predict(run, "--data", "new.csv")
    assert list(table)[:3] == ["row", "target", "forecast"]
    assert (table.row.tolist(), table.forecast.tolist()) == ([1, 2], pytest.approx([7, 9], abs=0.05))
    assert "--data" in run_cli("predict", run, status=2).stderr


@pytest.mark.parametrize(
    ("origin", "expected_origin", "expected_forecast"),
    [
        ("2023-11-05", "2023-10-01", 3100),
        ("2023-11-29", "2023-10-01", 3100),
        ("2023-11-30", "2023-11-01", 28_000),
        ("2023-11", "2023-11-01", 28_000),
    ],
)
def test_origin_reads_only_complete_periods(origin, expected_origin, expected_forecast):
    frame = make_daily_frame(np.full(1461, 100), start="2020-01-01")
    frame.loc[frame.date.between("2023-11-06", "2023-11-30"), "y"] = 1100
    run = forecast.train(make_config("naive", {"frequency": "1mo", "aggregate": "sum"}, window={"horizon": 1}), frame)
    assert run.predict(origin=origin)[["origin", "forecast"]].iloc[0].tolist() == [
        pd.Timestamp(expected_origin),
        expected_forecast,
    ]


@pytest.mark.parametrize(
    ("source", "frequency", "aggregate", "timezone"),
    [
        ("D", "1mo", "sum", None),
        ("B", "1w", "last", None),
        ("10min", "1h", "mean", "Europe/Berlin"),
        ("h", "1d", "sum", "Europe/Berlin"),
        ("irregular", "1d", "mean", None),
    ],
)
def test_resampled_forecast_ignores_rows_after_origin(source, frequency, aggregate, timezone):
    random = np.random.default_rng(0)
    times = pd.date_range(
        end="2024-10-27 23:50", periods=1500, freq="h" if source == "irregular" else source, tz=timezone
    )
    if source in ("D", "B"):
        times = times.floor("D")
    if source == "irregular":
        times += pd.to_timedelta(random.integers(0, 3000, 1500), "s")
    frame = pd.DataFrame({"when": times, "y": random.normal(100, 9, 1500), "x": random.normal(size=1500)})
    dataset = {"frequency": frequency, "aggregate": aggregate, "past": ["x"]}
    run = forecast.train(make_config("linear", dataset, window={"lookback": 3, "horizon": 2}), frame)

    @hypothesis_settings(max_examples=10)
    @given(st.integers(1300, 1490))
    def assert_later_rows_are_unread(row):
        origin, changed_frame = times[row].isoformat(), frame.copy()
        changed_frame.loc[row + 1 :, ["y", "x"]] = 1e6
        expected = run.predict(frame, origin=origin)
        pd.testing.assert_frame_equal(run.predict(changed_frame, origin=origin), expected)
        if source != "irregular":
            pd.testing.assert_frame_equal(run.predict(frame[: row + 1]), expected, check_dtype=False)

    assert_later_rows_are_unread()
