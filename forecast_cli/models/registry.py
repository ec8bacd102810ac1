"""The builder of each `model.builder` name. Registering a builder enrols it in the contract tests."""

from pkgutil import resolve_name
from typing import Any

from forecast_cli.config.options import raise_validation_error
from forecast_cli.errors import format_suggestion
from forecast_cli.forecaster import Builder

# Entry points, not imports: a config loads only the builders that it names, and `ensemble` and `auto` are themselves
# built from this registry.
BUILDERS = {
    "auto": "forecast_cli.automl.auto:Auto",
    "ensemble": "forecast_cli.models.ensemble:Ensemble",
    "naive": "forecast_cli.models.baselines.naive:Naive",
    "seasonal_naive": "forecast_cli.models.baselines.seasonal_naive:SeasonalNaive",
    "drift": "forecast_cli.models.baselines.drift:Drift",
    "seasonal_mean": "forecast_cli.models.baselines.seasonal_mean:SeasonalMean",
    "mean": "forecast_cli.models.baselines.mean:Mean",
    "linear": "forecast_cli.models.regression.linear:Linear",
    "random_features": "forecast_cli.models.regression.random_features:RandomFeatures",
    "trees": "forecast_cli.models.trees.boosting:Trees",
    "dense": "forecast_cli.models.neural.dense:Dense",
    "conv": "forecast_cli.models.neural.conv:Conv",
    "rnn": "forecast_cli.models.neural.recurrent:Rnn",
    "gru": "forecast_cli.models.neural.recurrent:Gru",
    "lstm": "forecast_cli.models.neural.recurrent:Lstm",
    "tcn": "forecast_cli.models.neural.tcn:Tcn",
    "nhits": "forecast_cli.models.neural.nhits:Nhits",
    "patchtst": "forecast_cli.models.neural.patchtst:PatchTst",
    "layers": "forecast_cli.models.neural.sequential:Layers",
}
_CUSTOM_BUILDER = "forecast_cli.models.neural.custom:Custom"


def get_builder_class(name: str) -> type[Builder]:
    """Import and return the builder class of a registered `name`, or of `file.py:function`."""
    return resolve_name(_CUSTOM_BUILDER if ".py:" in name else BUILDERS[name])


def parse_builder(value: Any) -> Builder:
    """Validate a `model:` section, given as a mapping or as a bare builder name."""
    if isinstance(value, Builder):
        return value
    if not isinstance(value, dict | str):
        raise ValueError("expected a builder and its options, such as {builder: gru, units: [32]}")
    options = {"builder": value} if isinstance(value, str) else value
    if options.get("builder") is None:
        raise_validation_error(
            {"builder": "this key is required. `builder: auto` selects a model; `forecast list` shows all builders"}
        )
    name = str(options["builder"])
    if ".py:" not in name:
        name = name.strip().lower()
        if name not in BUILDERS:
            hint = "Write file.py:function." if name.endswith(".py") else format_suggestion(name, BUILDERS)
            raise_validation_error({"builder": f'there is no builder "{name}". {hint}'})
    return get_builder_class(name).model_validate(options | {"builder": name})
