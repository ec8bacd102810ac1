"""The loader class for each value of `dataset.loader`."""

from forecast_cli.loaders.base import Loader
from forecast_cli.loaders.daily_temperature import DailyTemperature
from forecast_cli.loaders.energy_efficiency import EnergyEfficiency
from forecast_cli.loaders.file_loader import FileLoader
from forecast_cli.loaders.jena import Jena
from forecast_cli.loaders.mackey_glass import MackeyGlass

LOADERS: dict[str, type[Loader]] = {
    loader.model_fields["loader"].default: loader
    for loader in (FileLoader, Jena, DailyTemperature, MackeyGlass, EnergyEfficiency)
}
