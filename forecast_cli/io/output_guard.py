"""Prevents an output that the user requested from overwriting an input, a run's record or an unrelated file."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from forecast_cli.errors import ForecastError, InputError

_RUN_RECORD = re.compile(
    r"(run|metrics)\.json|config\.yaml|report\.html|(history|folds|trials|seeds|leaderboard)\.csv"
    r"|(model|scores|checkpoints)/.*"
    r"|plots/(forecast_(train|validation|test)|examples|error_by_step|predicted_against_actual|residuals|loss|search)\.png",
    re.IGNORECASE,
)
"""The paths that training writes, relative to the run directory."""


@dataclass(frozen=True)
class OutputKind:
    """A type of output file, and how to recognize an earlier one."""

    description: str
    """A noun phrase for error messages, such as `a forecast table`."""
    matches: Callable[[Path], bool]
    """Whether an existing, non-empty file is an earlier output of this kind."""
    hint: str = "Name another file, or add --force to replace it."


@contextmanager
def guard_output(path: Path, kind: OutputKind, inputs: Sequence[Path] = (), force: bool = False) -> Iterator[None]:
    """Guard a block that writes `path`: raise `InputError` first if that would overwrite a protected file.

    An existing file is replaced only if it is empty or of this `kind`, or with `force`. A file in `inputs` or in
    a run's record is never replaced. A file-system error in the block becomes a `ForecastError`.
    """
    try:
        _validate_output(path, kind, inputs, force)
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise ForecastError(f"{error.filename}: {error.strerror}.") from None


def _validate_output(path: Path, kind: OutputKind, inputs: Sequence[Path], force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a directory. Name a file.")
    if run_directory := _find_owning_run(path):
        raise InputError(f"{path} belongs to the record of the run {run_directory}. Name another file.")
    if not path.is_file():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Name another file.")
    if path.stat().st_size == 0 or kind.matches(path):
        return
    # A run in a copied or moved project still holds the path of the original data file.
    if any(path.name == source.name for source in inputs):
        raise InputError(f"{path} has the name of an input, and would be overwritten. Name another file.")
    if not force:
        raise InputError(f"{path} exists and is not {kind.description}, so it was not overwritten. {kind.hint}")


def _find_owning_run(path: Path) -> Path | None:
    path = path.resolve()
    for directory in path.parents:
        is_record_name = _RUN_RECORD.fullmatch(path.relative_to(directory).as_posix())
        if is_record_name and (directory / "run.json").is_file() and (directory / "config.yaml").is_file():
            return directory
    return None


def read_head(path: Path, byte_count: int = 65_536) -> bytes:
    """Return at most the first `byte_count` bytes of a file."""
    with path.open("rb") as file:
        return file.read(byte_count)


PNG_OUTPUT = OutputKind("a PNG image", lambda path: read_head(path, 8) == b"\x89PNG\r\n\x1a\n")
