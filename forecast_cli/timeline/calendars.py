"""Public-holiday calendars, and validation of the `dataset.calendar` and `dataset.holidays` options."""

from collections.abc import Sequence
from typing import Any

from forecast_cli.errors import InputError, format_suggestion
from forecast_cli.timeline.timeline import Timeline


def validate_calendar_options(timeline: Timeline, calendar: Sequence[str], holiday_code: str | None) -> None:
    """Raise `InputError` if the requested calendar features cannot be computed on `timeline`."""
    if (calendar or holiday_code) and not timeline.has_dates:
        key = "dataset.calendar" if calendar else "dataset.holidays"
        raise InputError(f"{key} needs dates, but the data has only step numbers. Remove it.", key)
    if holiday_code:
        load_holiday_calendar(holiday_code)


def load_holiday_calendar(holiday_code: str, years: range | None = None) -> Any:
    """Return the `holidays.HolidayBase` of a country or region, such as `US` or `DE-BY`, populated for `years`."""
    from holidays import country_holidays

    country, _, region = holiday_code.partition("-")
    try:
        national_calendar = country_holidays(country.upper())
    except NotImplementedError:
        raise InputError(
            f'No public holidays are known for "{holiday_code}". Give an ISO 3166 code such as US, GB or DE-BY.',
            "dataset.holidays",
        ) from None
    subdivisions = national_calendar.subdivisions
    regions = {name.casefold(): name for name in (*national_calendar.subdivisions_aliases, *subdivisions)}
    if region and region.casefold() not in regions:
        hint = format_suggestion(region, subdivisions, 60) if regions else f'Write "{country}" alone.'
        raise InputError(f'No public holidays are known for the region "{holiday_code}". {hint}', "dataset.holidays")
    return country_holidays(country.upper(), subdiv=regions.get(region.casefold()), years=years)
