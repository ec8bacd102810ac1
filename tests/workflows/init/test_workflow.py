"""The `init` command, and the schema that validates its output."""

import io
import json
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

from forecast_cli.config.yaml_io import parse_yaml
from forecast_cli.workflows.catalog import find_example_paths
from forecast_cli.workflows.config import Config, read_document
from tests.support import PROJECT_ROOT, get_real_data_path, make_panel_frame, run_cli, run_train

pytestmark = pytest.mark.usefixtures("no_plots")
SMALL_BUDGET = ("--set", "model.budget=0.5")


def test_init_writes_config_that_trains_and_predicts():
    make_panel_frame().rename_axis("row").to_csv("sales.csv", sep=";", decimal=",")
    text = run_cli("init", "sales.csv", "--target", "y", "--horizon", "2w", "--output", "configs/sales.yaml").stdout
    assert Path("configs/sales.yaml").read_text() == text
    values = parse_yaml(text, "")[0]
    assert (values["dataset"]["path"], values["model"]) == ("../sales.csv", {"builder": "auto"})
    assert "future" not in values["dataset"] and "row" not in values["dataset"]["past"]
    assert len(run_cli("predict", run_train("configs/sales.yaml", *SMALL_BUDGET)).stdout.splitlines()) == 1 + 2 * 14
    assert "--force" in run_cli("init", "sales.csv", "--target", "y", "--output", "configs/sales.yaml", status=2).stderr


def test_init_resolves_ambiguous_dates_with_override():
    Path("few.csv").write_text("day,y\n01/02/2024,1\n02/02/2024,2\n03/02/2024,4\n04/02/2024,3\n")
    assert "dataset.time_format" in run_cli("init", "few.csv", status=2).stderr
    run_cli("init", "few.csv", "--set", "dataset.time_format=%d/%m/%Y", "--output", "few.yaml")
    assert json.loads(run_cli("check", "few.yaml", "--json").stdout)["frequency"] == "1d"


@pytest.mark.parametrize("name", find_example_paths())
def test_init_copies_each_example_and_schema_accepts_it(name):
    jsonschema.validate(
        parse_yaml(find_example_paths()[name].read_bytes(), name)[0],
        json.loads((PROJECT_ROOT / "configs/schema.json").read_text()),
    )
    run_cli("init", "--example", name, "--output", f"{name}.yaml")
    copied_config, original_config = (
        read_document(path).validate(Config) for path in (f"{name}.yaml", find_example_paths()[name])
    )
    assert copied_config.replace(dataset=original_config.dataset) == original_config


@pytest.mark.parametrize("config", [{"model": {"builder": "gru", "unit": 3}}, {"dataset": {"pth": "a"}}, {"trian": {}}])
def test_schema_rejects_unknown_key(config):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, json.loads(run_cli("schema").stdout))


@pytest.mark.parametrize(
    ("path", "options"), [("configs/schema.json", []), ("docs/config-reference.md", ["--markdown"])]
)
def test_generated_schema_and_reference_are_current(path, options):
    assert (PROJECT_ROOT / path).read_text(encoding="utf-8") == run_cli("schema", *options).stdout, (
        "run: make generated"
    )


@pytest.mark.parametrize(
    ("file", "target", "next_time"),
    [
        ("messy/AirQualityUCI.csv", "CO(GT)", "2004-09-26T02:00:00"),
        ("messy/PRSA_data_2010.1.1-2014.12.31.csv", "pm2.5", "2011-01-05T10:00:00"),
        ("messy/EKPC_hourly.csv", "EKPC_MW", "2015-01-01T01:00:00"),
        ("messy/airline-passengers.csv", "Passengers", "1961-01-01"),
        ("messy/DCOILWTICO.csv", "DCOILWTICO", "2018-09-18"),
        ("messy/open-meteo-52.55N13.41E38m.csv", "temperature_2m_max (°F)", "2022-07-09"),
        ("messy/SeoulBikeData.csv", "Rented Bike Count", "2018-07-30T05:00:00"),
        (
            "messy/daily-minimum-temperatures-in-me.csv",
            "Daily minimum temperatures in Melbourne, Australia, 1981-1990",
            "1991-01-01",
        ),
        ("bike/hour.csv", "cnt", "2013-01-01T00:00:00"),
        ("seattle/seattle-weather.csv", "temp_max", "2016-01-01"),
        ("seattle/seattleWeather_1948-2017.csv", "TMAX", "2017-12-15"),
        ("melbourne/daily-min-temperatures.csv", "Temp", "1991-01-01"),
        ("ett/ETTh1.csv", "OT", "2018-06-26T20:00:00"),
        ("jena/jena_10min_first4000.csv", "T (degC)", "2009-01-28T18:50:00"),
        ("jena/jena_hourly_2009_2016.csv", "T (degC)", "2017-01-01T00:00:00"),
        ("jena/weather_2020.csv.gz", "OT", "2021-01-01T00:10:00"),
    ],
)
def test_init_config_for_real_file_trains_without_edits(file, target, next_time):
    run_cli("init", get_real_data_path(file), "--target", target, "--horizon", "6", "--output", "my.yaml")
    table = pd.read_csv(io.StringIO(run_cli("predict", run_train("my.yaml", *SMALL_BUDGET)).stdout))
    assert (table.time[0], len(table), table.forecast.notna().all()) == (next_time, 6, True)


@pytest.mark.parametrize(
    "override",
    ["dataset.frequency=banana", "dataset.targte=y", "dataset.loader=jena", "dataset=5", "dataset.path=a.csv"],
)
def test_init_names_invalid_dataset_override(override):
    make_panel_frame().to_csv("sales.csv", index=False)
    result = run_cli("init", "sales.csv", "--target", "y", "--set", override, status=2)
    assert override.partition("=")[0] in result.stderr
