"""The `file` loader, which is the default."""

from typing import Literal

from forecast_cli.loaders.base import Loader


class FileLoader(Loader):
    """Your own CSV, TSV, Excel or Parquet file, also gzipped or zipped."""

    loader: Literal["file"] = "file"
