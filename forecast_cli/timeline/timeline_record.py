"""The form of a `Timeline` in a run's model.json."""

from pydantic import BaseModel, ConfigDict

from forecast_cli.timeline.units import Unit


class TimelineRecord(BaseModel):
    """The keys on disk. `Timeline` documents the attribute of the same name."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    unit: Unit
    size: int
    anchor: int
    day: int
    clock: int
    weekdays: str
    offsets: tuple[tuple[int, int], ...]
