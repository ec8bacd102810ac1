"""Run forecasting experiments from a YAML config. This package re-exports the Python API, `forecast_cli.api`."""

from typing import TYPE_CHECKING, Any

from forecast_cli.errors import ForecastError, InputError

if TYPE_CHECKING:
    from forecast_cli.api import (
        Run,
        backtest,
        build_catalog,
        build_config_reference,
        build_config_schema,
        check,
        compare,
        format_cell,
        format_rows,
        init_config,
        list_runs,
        open_run,
        refit,
        resume,
        tabulate_scores,
        train,
        tune,
    )

__all__ = [
    "ForecastError",
    "InputError",
    "Run",
    "backtest",
    "build_catalog",
    "build_config_reference",
    "build_config_schema",
    "check",
    "compare",
    "format_cell",
    "format_rows",
    "init_config",
    "list_runs",
    "open_run",
    "refit",
    "resume",
    "tabulate_scores",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    # The API is imported on first use, so that `forecast --help` imports neither NumPy nor pydantic.
    if name in __all__:
        from forecast_cli import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
