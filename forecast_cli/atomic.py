"""Atomic file writes: a reader sees either the previous content or all of the new content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` if the block succeeds, creating any missing parent directories.

    An `OSError` names `path`, not the temporary file.
    """
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, must not be replaced by a rename.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temp_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temp_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temp_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, encoded as UTF-8."""
    with open_atomic(path) as file:
        file.write(text.encode())
