"""Forecasts as a long table, with one row for each window, step and target."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.forecasting.predictor import Forecast
from forecast_cli.io.output_guard import OutputKind, guard_output
from forecast_cli.io.table_writers import (
    build_table,
    make_dictionary_array,
    read_column_names,
    validate_table_format,
    write_table,
)

# Exactly these columns: a table to which a user has added one holds their work, and must not be replaced.
_HEADER = re.compile(r"(series,)?(origin,time,step|row),target,forecast(,(lo|hi)_[\d.]+)*(,actual)?")
_FORECAST_TABLE = OutputKind(
    "a forecast table", lambda path: bool(_HEADER.fullmatch(",".join(read_column_names(path))))
)


def write_forecast_file(tables: Iterable[Any], path: Path, inputs: Sequence[Path], force: bool) -> None:
    """Write consecutive Arrow `tables` as one file, in the format of its extension. See `guard_output`."""
    validate_table_format(path)
    with guard_output(path, _FORECAST_TABLE, inputs, force):
        write_table(tables, path)


def build_forecast_table(forecast: Forecast, with_actual: bool = False) -> Any:
    """Return `forecast` as an Arrow table, with an `actual` column if `with_actual`."""
    windows, dataset = forecast.windows, forecast.windows.dataset
    window_indices, step_indices, target_indices = np.indices(forecast.point.shape, dtype=np.int32).reshape(3, -1)
    columns: dict[str, Any] = {}
    if dataset.has_ids:
        series, codes = np.unique(windows.series, return_inverse=True)
        columns["series"] = make_dictionary_array((dataset.series[index] for index in series), codes[window_indices])
    if timeline := dataset.timeline:
        origin_steps = windows.steps[window_indices]
        forecast_steps = origin_steps + windows.window_spec.lead_steps[step_indices]
        for name, steps in (("origin", origin_steps), ("time", forecast_steps)):
            if timeline.has_dates:
                distinct_steps, codes = np.unique(steps, return_inverse=True)
                columns[name] = make_dictionary_array(timeline.format_iso(distinct_steps), codes)
            else:
                columns[name] = timeline.format_iso(steps)
        columns["step"] = step_indices + 1
    else:
        columns["row"] = windows.origins[window_indices] + 1
    columns["target"] = make_dictionary_array(dataset.get_column_names("target"), target_indices)
    columns["forecast"] = forecast.point.ravel()
    for level, (lower, upper) in forecast.intervals.items():
        columns[f"lo_{level}"], columns[f"hi_{level}"] = lower.ravel(), upper.ravel()
    if with_actual:
        columns["actual"] = windows.gather_actuals().ravel()
    return build_table(columns)
