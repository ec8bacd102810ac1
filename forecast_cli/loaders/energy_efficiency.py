"""The `energy_efficiency` loader."""

from pathlib import Path
from typing import Literal

from forecast_cli.config.options import NameList
from forecast_cli.data.options import TargetColumns
from forecast_cli.loaders.base import Loader, ProgressCallback
from forecast_cli.loaders.download import Download

DOWNLOAD = Download(
    "https://archive.ics.uci.edu/ml/machine-learning-databases/00242/ENB2012_data.xlsx",
    sha256="0089fcffc1415e41e2ff63730cca5280efe54fc43d722dfde1b0aaa808e35dc4",
)


class EnergyEfficiency(Loader):
    """Heating and cooling loads of 768 simulated buildings, a table without time (downloaded, 76 kB).

    A. Tsanas and A. Xifara (2012), UCI Machine Learning Repository, CC BY 4.0.
    """

    loader: Literal["energy_efficiency"] = "energy_efficiency"
    layout: Literal["table"] = "table"
    """Always `table`, since the data has no time."""
    target: TargetColumns | None = ["Y1", "Y2"]
    """The columns to predict: `Y1` is the heating load and `Y2` the cooling load."""
    inputs: NameList | None = [f"X{number}" for number in range(1, 9)]
    """The input columns. The default is the shape and glazing of the building, so neither load predicts the other."""

    def get_default_paths(self) -> list[Path]:
        return [DOWNLOAD.path]

    def fetch_default_file(self, progress: ProgressCallback | None) -> None:
        DOWNLOAD.fetch(progress)
