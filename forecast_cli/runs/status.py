"""The status of a run, and the file lock that shows whether a process is working on it."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from forecast_cli.errors import ForecastError, InputError, Interrupted
from forecast_cli.monitor import Monitor
from forecast_cli.runs.run_directory import RunDirectory

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LOCK_TIMEOUT_SECONDS = 1


def get_status(run: RunDirectory) -> str:
    """Return the manifest's status, `killed` if a running run's process is gone, or `unreadable`."""
    try:
        status = run.manifest.status
    except InputError:
        return "unreadable"
    if status == "running":
        with suppress(OSError), _make_lock(run):  # A lock that is held raises TimeoutError, an OSError.
            return "killed"
    return status


@contextmanager
def track_run_status(run: RunDirectory, monitor: Monitor, is_new: bool) -> Iterator[None]:
    """Lock `run` for the block, then mark it `finished`, `interrupted` or `failed` according to how the block ends.

    If the run `is_new` and the block raises `InputError`, the run directory is deleted.
    """
    lock = _make_lock(run)
    try:
        lock.acquire(blocking=True, timeout=_LOCK_TIMEOUT_SECONDS)
    except TimeoutError:
        raise InputError(f"{run.path} is still running in another process.") from None
    try:
        _write_status(run, "running")
        yield
        run.manifest.error = None
        run.manifest.files = run.compute_checksums()
        run.manifest.finished = datetime.now().astimezone().isoformat()
        _write_status(run, "finished")
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or monitor.interrupted:
            _write_status(run, "interrupted")
            raise Interrupted(run.path) from None
        if isinstance(error, InputError) and is_new:
            lock.release()
            shutil.rmtree(run.path, ignore_errors=True)
            raise
        run.manifest.error = str(error)
        with suppress(OSError):
            _write_status(run, "failed")
        if isinstance(error, OSError) and error.errno:  # A shared library that fails to load has no errno.
            raise ForecastError(
                f"cannot write {error.filename or run.path}: {error.strerror}.\n"
                f"Free disk space or correct the permissions, then run: forecast resume {run.path}"
            ) from None
        raise
    finally:
        lock.release()
    shutil.rmtree(run.checkpoint_directory, ignore_errors=True)


def _make_lock(run: RunDirectory) -> BaseFileLock:
    # filelock is slow to import, and reading a finished run needs no lock.
    from filelock import FileLock

    return FileLock(run.checkpoint_directory / "lock", blocking=False)


def _write_status(run: RunDirectory, status: str) -> None:
    run.manifest.status = status
    run.write_manifest()
