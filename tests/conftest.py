import gc

import pytest
from hypothesis import settings

from forecast_cli.models.registry import BUILDERS

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")
gc.set_threshold(200_000)  # As the command line does: collecting over TensorFlow's many objects is slow.


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_plots(monkeypatch):
    """For tests that train many runs and look at none of the plots."""
    monkeypatch.setattr("forecast_cli.reports.plot_selection.draw_plots", lambda *arguments: [])


@pytest.fixture
def median_builder(monkeypatch):
    """Registers `median`, which reads a masked context and has quantiles."""
    monkeypatch.setitem(BUILDERS, "median", "tests.models.example_builders:Median")
