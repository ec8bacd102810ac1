"""Progress on standard error: a live display on a terminal, and plain lines in a file or a pipe."""

import sys
from collections.abc import Sequence
from typing import Any

import typer

import forecast_cli as api
from forecast_cli.cli.output import build_rich_table, create_console, escape_control_characters, print_stderr
from forecast_cli.monitor import Monitor

GATE_FAILURE_EXIT_STATUS = 3


class TerminalMonitor(Monitor):
    """Shows notes, progress and tables on standard error."""

    def __init__(self) -> None:
        self._live_display: Any = None
        self._last_epoch_losses = ""

    def note(self, text: str) -> None:
        self.close()
        print_stderr(text)

    def progress(self, label: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        line = Table.grid(padding=(0, 1))
        line.add_row(
            Text(escape_control_characters(label)),
            ProgressBar(total or None, done, width=24),
            f"{done / total:4.0%}" if total else "",
            Text(self._last_epoch_losses),
        )
        self._update_live_display(line)

    def epoch(self, record: dict[str, float], epochs: int) -> None:
        losses = {name.replace("_", " "): value for name, value in record.items() if name.endswith("loss")}
        self._last_epoch_losses = _format_named_values(losses)
        if not sys.stderr.isatty():
            print_stderr(f"epoch {record['epoch']}/{epochs}  {self._last_epoch_losses}  {record['seconds']:.1f} s")

    def table(self, title: str, rows: list[dict[str, object]], final: bool = True) -> None:
        if final:
            self.close()
            create_console(stderr=True).print(build_rich_table(title, rows), "")
        elif sys.stderr.isatty():
            self._update_live_display(build_rich_table(title, rows))
        else:
            print_stderr(_format_named_values(rows[-1]))

    def close(self) -> None:
        """Erase the live display, if there is one."""
        if self._live_display:
            self._live_display.stop()
            self._live_display = None

    def _update_live_display(self, renderable: Any) -> None:
        if self._live_display is None:
            from rich.live import Live

            self._live_display = Live(
                console=create_console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=6
            )
            self._live_display.start()
        self._live_display.update(renderable)


def _format_named_values(values: dict[str, Any]) -> str:
    return "  ".join(f"{name} {api.format_cell(value)}" for name, value in values.items())


TERMINAL = TerminalMonitor()


def exit_on_gate_failures(failures: Sequence[str]) -> None:
    """Print the message of each failed gate, and exit with status 3 if there is any."""
    for failure in failures:
        TERMINAL.note(f"Not met: {failure}")
    if failures:
        raise typer.Exit(GATE_FAILURE_EXIT_STATUS)
