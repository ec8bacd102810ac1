"""The loaders of generated, bundled and local data."""

import subprocess
import sys

import pytest

from forecast_cli.loaders.registry import LOADERS
from tests.data.support import get_column_values, get_next_times, make_daily_lines, write_file
from tests.support import get_real_data_path


def test_mackey_glass_matches_published_values():
    dataset = LOADERS["mackey_glass"]().load().dataset
    assert dataset.values.shape == (20_000, 1) and not dataset.timeline.has_dates
    assert get_column_values(dataset)[:3] == pytest.approx([0.93314296, 0.91752166, 0.9023854], abs=1e-8)
    assert dataset.values.var() == pytest.approx(0.0556, abs=1e-4)


@pytest.mark.parametrize("tau", [5, 30])
def test_mackey_glass_satisfies_equation_for_any_delay(tau):
    y = LOADERS["mackey_glass"](length=200, tau=tau, b=0.15, c=0.25, exponent=8).load().dataset.values[:, 0]
    assert len(y) == 200
    assert y[101] == pytest.approx(0.85 * y[100] + 0.25 * y[100 - tau] / (1 + y[100 - tau] ** 8))


def test_daily_temperature_loads_bundled_file():
    dataset, options = LOADERS["daily_temperature"]().load()
    assert options.target == ["temp_max"]
    assert dataset.values.shape == (1461, 1)
    assert get_column_values(dataset)[:2] == [12.8, 10.6]
    assert get_next_times(dataset, 1) == ["2016-01-01"]


def test_daily_temperature_finds_maximum_column_of_other_station():
    path = write_file(make_daily_lines(["1,7", "2,8"], "DATE,TMIN,TMAX"))
    assert get_column_values(LOADERS["daily_temperature"](path=path).load().dataset) == [7, 8]


def test_energy_efficiency_loads_published_workbook():
    loader = LOADERS["energy_efficiency"](path=get_real_data_path("enb2012/ENB2012_data.xlsx"))
    dataset = loader.load(groups=["X1"]).dataset
    assert dataset.values.shape == (768, 10) and len(set(dataset.groups)) == 12
    assert dataset.values[0].tolist() == [15.55, 21.33, 0.98, 514.5, 294, 110.25, 7, 2, 0, 0]


def test_validating_options_imports_no_reader():
    script = (
        "import sys; from forecast_cli.loaders.registry import LOADERS\n"
        "[loader.model_json_schema() for loader in LOADERS.values()]\n"
        "LOADERS['jena'](frequency='1h', start='2010')\n"
        "assert not {'numpy', 'pandas', 'pyarrow', 'pooch'} & set(sys.modules)\n"
        "LOADERS['daily_temperature'](past='all').load()\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
