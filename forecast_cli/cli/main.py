"""The `forecast` command: its subcommands, signal handling, and the conversion of errors to exit statuses."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from forecast_cli.cli import config_commands, run_commands, training_commands
from forecast_cli.cli.terminal import TERMINAL
from forecast_cli.errors import ForecastError, Interrupted

COMMANDS: dict[str, Callable[..., None]] = {
    "init": config_commands.init_config,
    "check": config_commands.check_config,
    "train": training_commands.train_config,
    "evaluate": run_commands.evaluate_run,
    "predict": run_commands.predict_with_run,
    "backtest": training_commands.backtest_config,
    "tune": training_commands.tune_config,
    "resume": training_commands.resume_run,
    "refit": training_commands.refit_run,
    "runs": run_commands.list_runs,
    "compare": run_commands.compare_runs,
    "explain": run_commands.explain_run,
    "export": run_commands.export_run,
    "list": config_commands.print_catalog,
    "schema": config_commands.print_schema,
}
"""The subcommands, in the order of `forecast --help`. A function's docstring is its help text."""

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_received_signals: list[int] = []


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"forecast {version('forecast-cli')}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run a forecasting experiment from a YAML file, and learn whether the model beats doing nothing.

    Start with: forecast init data.csv --target COLUMN --horizon 14 --output my.yaml
    """


def _handle_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that an error prints a message and sets the exit status, without a traceback."""

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        try:
            command(**arguments)
        except (typer.Exit, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("FORECAST_DEBUG"):
                raise
            exit_status, message = _describe_error(error)
            TERMINAL.note(message)
            raise typer.Exit(exit_status) from None
        finally:
            TERMINAL.close()

    return run_command


def _describe_error(error: BaseException) -> tuple[int, str]:
    """Return the exit status and the message for `error`."""
    if _received_signals or isinstance(error, KeyboardInterrupt):
        signal_number = _received_signals[0] if _received_signals else signal.SIGINT
        return 128 + signal_number, str(error) if isinstance(error, Interrupted) else "Stopped."
    if isinstance(error, ForecastError):
        return error.exit_status, str(error)
    if isinstance(error, OSError):
        return 1, f"{error.filename or 'output'}: {error.strerror or error}."
    if isinstance(error, MemoryError):
        return 1, "Out of memory. Use a shorter window.lookback, fewer input columns or a coarser dataset.frequency."
    description = f"{type(error).__name__}: {error}"
    return 1, f"forecast failed unexpectedly: {description}\nSet FORECAST_DEBUG=1 for the traceback."


for _name, _command in COMMANDS.items():
    app.command(_name)(_handle_errors(_command))


def _handle_signal(signal_number: int, stack_frame: object) -> None:
    _received_signals.append(signal_number)
    TERMINAL.interrupted = True
    raise KeyboardInterrupt


def main() -> None:
    """Run the command line in `sys.argv`, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _handle_signal)
    # Importing TensorFlow creates a million objects that live until exit, so garbage collection over them is wasted.
    gc.set_threshold(200_000)
    try:
        app(prog_name="forecast")
    finally:
        gc.freeze()
