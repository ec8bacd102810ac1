"""The `daily_temperature` loader."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from forecast_cli.data.options import TargetColumns
from forecast_cli.loaders.base import Loader

if TYPE_CHECKING:
    from forecast_cli.io.raw_table import RawTable

_DAILY_MAXIMUM_NAME = re.compile(r"^(tmax|tx|tasmax)\b|temp.*max|max.*temp", re.IGNORECASE)


class DailyTemperature(Loader):
    """Daily weather in Seattle, 2012–2015 (built in), or any station's file by `path`.

    NOAA National Centers for Environmental Information, public domain, as prepared by vega-datasets.
    """

    loader: Literal["daily_temperature"] = "daily_temperature"
    target: TargetColumns | None = None
    """The column or columns to forecast. Default: the daily maximum, found by a name such as `temp_max` or `TMAX`."""

    def get_default_paths(self) -> list[Path]:
        return [Path(__file__).with_name("seattle-weather.csv")]

    def resolve_defaults(self, table: RawTable) -> Self:
        maximum_names = [name for name in table.columns if _DAILY_MAXIMUM_NAME.search(name)]
        return self.replace(target=self.target or maximum_names[:1] or None)
