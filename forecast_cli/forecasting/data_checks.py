"""Validation of rows on which `transform.log` or `dataset.holidays` would give a wrong result."""

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError


def validate_data(dataset: Dataset, takes_log: bool, holidays: str | None, steps_ahead: int = 0) -> None:
    """Raise `InputError` for a negative target if `takes_log`, or for a year that the `holidays` calendar lacks.

    The calendar must also cover `steps_ahead` steps after the last row.
    """
    if takes_log:
        _validate_non_negative(dataset)
    if holidays and dataset.timeline:
        from forecast_cli.preprocessing.calendar_features import validate_holiday_years

        last_step = dataset.end_steps.max() - 1 + steps_ahead
        validate_holiday_years(holidays, dataset.timeline, dataset.first_steps.min(), last_step)


def _validate_non_negative(dataset: Dataset) -> None:
    negative_cells = np.argwhere(dataset.targets < 0)
    if not negative_cells.size:
        return
    row, column = negative_cells[0]
    location = f"in row {row + 1}"
    if dataset.timeline:
        location = f"at {dataset.timeline.format_iso(dataset.get_steps(row[None]))[0]}"
    if dataset.has_ids:
        location += f' in series "{dataset.series[dataset.row_series[row]]}"'
    raise InputError(
        f'transform.log needs targets that are never negative, but "{dataset.columns[column].name}" is '
        f"{dataset.values[row, column]:g} {location}. Correct the value, or train without transform.log.",
        "transform.log",
    )
