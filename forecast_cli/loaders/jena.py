"""The `jena` loader."""

from pathlib import Path
from typing import Literal

from forecast_cli.data.options import MissingValues, PastColumns, TargetColumns
from forecast_cli.loaders.base import Loader, ProgressCallback
from forecast_cli.loaders.download import Download

DOWNLOAD = Download(
    "https://storage.googleapis.com/tensorflow/tf-keras-datasets/jena_climate_2009_2016.csv.zip",
    sha256="63d757501e92284a7de7cdbef0337f03b24e13ead7ac2b5b8c86a18d8e38ba5b",
)


class Jena(Loader):
    """Ten-minute weather in Jena, 2009–2016, 14 variables (downloaded, 14 MB).

    Max Planck Institute for Biogeochemistry, CC BY 4.0.
    """

    loader: Literal["jena"] = "jena"
    target: TargetColumns | None = ["T (degC)"]
    """The column or columns to forecast. The default is the air temperature in °C."""
    past: PastColumns = "all"
    """The input columns that are known only up to the forecast origin: a list, or `all` for every other column."""
    missing_values: MissingValues = [-9999]
    """Numbers or words that stand for a missing value. The wind sensors write -9999."""

    def get_default_paths(self) -> list[Path]:
        return [DOWNLOAD.path]

    def fetch_default_file(self, progress: ProgressCallback | None) -> None:
        DOWNLOAD.fetch(progress)
