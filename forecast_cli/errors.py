"""The exceptions that are shown to the user without a traceback, and formatting for their messages."""

import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class ForecastError(Exception):
    """A failure of training or of the program. The command line exits with `exit_status`."""

    exit_status = 1


class InputError(ForecastError):
    """Invalid usage, config or data.

    `key` is the dotted config key that caused the error, if any. `ConfigDocument.add_error_location` uses it to
    prefix the message with a file and line.
    """

    exit_status = 2

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class MissingLibraryError(InputError):
    """A builder requires a library that cannot be imported on this machine."""


class Interrupted(KeyboardInterrupt):
    """The user interrupted a run that can be resumed."""

    def __init__(self, run_path: Path) -> None:
        command = f"forecast resume {shlex.quote(str(run_path))}"
        super().__init__(f"Stopped. To continue from the last checkpoint, run: {command}")


def format_suggestion(name: str, choices: Iterable[str], max_items: int = 20) -> str:
    """Return a hint for the invalid `name`: its closest match in `choices`, or else up to `max_items` of them."""
    choices_by_casefold = {choice.casefold(): choice for choice in choices}
    if matches := get_close_matches(name.casefold(), choices_by_casefold, n=1):
        return f'Did you mean "{choices_by_casefold[matches[0]]}"?'
    return f"Choose from: {format_list(choices_by_casefold.values(), max_items)}."


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Join the first `max_items` items with commas and count the rest, as in `a, b and 3 more`."""
    texts = [str(item) for item in items]
    joined = ", ".join(texts[:max_items])
    if len(texts) > max_items:
        return f"{joined} and {len(texts) - max_items:,} more"
    return joined
