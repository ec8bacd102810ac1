"""Executors that run jobs (trials, seeds and folds) in this process, in local worker processes or on Ray."""

import os
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forecast_cli.arguments import MAX_JOBS, validate_count, validate_type
from forecast_cli.errors import ForecastError, InputError
from forecast_cli.monitor import Monitor

_THREAD_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")
_PARENT_POLL_SECONDS = 0.5

JobFunction = Callable[..., Any]
"""A picklable function, called as `function(data, monitor, checkpoint_directory, *arguments)`."""


@dataclass(frozen=True)
class ExecutorOptions:
    """Where jobs run."""

    jobs: int = 1
    """The number of worker processes. On Ray, the maximum number of concurrent trials, where 1 means one per core."""
    cluster: str | None = None
    """The address of a Ray cluster."""

    def __post_init__(self) -> None:
        validate_count("jobs", self.jobs, MAX_JOBS)
        validate_type("cluster", self.cluster or "", str, "an address such as HEAD:6379")


class Executor(ABC):
    """Runs jobs, up to `worker_count` at a time."""

    worker_count: int

    @abstractmethod
    def submit(
        self, function: JobFunction, data: Any, checkpoint_directory: Path | None, *arguments: Any
    ) -> Future[Any]:
        """Start one job. `data` is the large argument that many jobs share."""

    @abstractmethod
    def get_result(self, future: Future[Any]) -> Any:
        """Wait for a submitted job, and return its result or raise its error."""

    @abstractmethod
    def close(self) -> None:
        """Stop the workers."""

    def map(
        self, function: JobFunction, data: Any, checkpoint_directory: Path, job_arguments: Sequence[tuple[Any, ...]]
    ) -> list[Any]:
        """Run one job for each tuple of arguments, in its own checkpoint subdirectory. Return the results in order."""
        futures = [
            self.submit(function, data, checkpoint_directory / str(index), *arguments)
            for index, arguments in enumerate(job_arguments)
        ]
        return [self.get_result(future) for future in futures]


class InlineExecutor(Executor):
    """Runs each job in this process as it is submitted. Only these jobs report to the user's monitor."""

    def __init__(self, monitor: Monitor) -> None:
        self.worker_count = 1
        self._monitor = monitor

    def submit(
        self, function: JobFunction, data: Any, checkpoint_directory: Path | None, *arguments: Any
    ) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(data, self._monitor, checkpoint_directory, *arguments))
        return future

    def get_result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        pass


class ProcessExecutor(Executor):
    """Runs jobs in new processes, which live for the whole command so that each imports TensorFlow once."""

    def __init__(self, worker_count: int) -> None:
        import loky

        self.worker_count = worker_count
        threads_per_worker = max(1, loky.cpu_count() // worker_count)
        self._pool = loky.ProcessPoolExecutor(
            worker_count,
            env=dict.fromkeys(_THREAD_LIMIT_VARIABLES, str(threads_per_worker)),
            initializer=_initialize_worker,
            initargs=(os.getpid(),),
        )

    def submit(
        self, function: JobFunction, data: Any, checkpoint_directory: Path | None, *arguments: Any
    ) -> Future[Any]:
        return self._pool.submit(function, data, Monitor(), checkpoint_directory, *arguments)

    def get_result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except BrokenExecutor:
            raise ForecastError(
                "a worker process was killed, possibly for lack of memory. Run `forecast resume` with fewer --jobs."
            ) from None

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int) -> None:
    # The parent handles Ctrl-C, and stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


class RayExecutor(Executor):
    """Runs each job on one core of a Ray cluster. Jobs write no files, so Ray may rerun one whose worker was lost."""

    def __init__(self, address: str, jobs: int) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError(
                '--cluster requires Ray. Install the extra from the project directory: pip install ".[ray]"'
            ) from None
        self._ray: Any = ray
        # Keyed by id(data). Each entry also holds the data, so that its id cannot be reused by another object.
        self._stored_objects: dict[int, tuple[Any, Any]] = {}
        environment = {"env_vars": dict.fromkeys(_THREAD_LIMIT_VARIABLES, "1")}
        sigterm_handler = signal.getsignal(signal.SIGTERM)
        try:
            self._ray.init(address, runtime_env=environment, log_to_driver=False, logging_level="ERROR")
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Ray cluster at {address}: {error}\nStart one with: ray start --head"
            ) from None
        finally:
            _restore_sigterm_handler(sigterm_handler)
        self.worker_count = jobs if jobs > 1 else max(1, int(ray.cluster_resources().get("CPU", 1)))

    def submit(
        self, function: JobFunction, data: Any, checkpoint_directory: Path | None, *arguments: Any
    ) -> Future[Any]:
        if id(data) not in self._stored_objects:
            self._stored_objects[id(data)] = data, self._ray.put(data)
        _, data_reference = self._stored_objects[id(data)]
        return self._ray.remote(function).remote(data_reference, Monitor(), None, *arguments).future()

    def get_result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, ForecastError):
                raise cause from None
            raise ForecastError(f"Ray failed: {error}") from None

    def close(self) -> None:
        self._ray.shutdown()


def _restore_sigterm_handler(handler: Any) -> None:
    # `ray.init` installs a handler that exits, which would leave the run `failed` instead of `interrupted`.
    if handler is not None and signal.getsignal(signal.SIGTERM) is not handler:
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def open_executor(options: ExecutorOptions, monitor: Monitor) -> Iterator[Executor]:
    """Start the executor that `options` select, and close it when the block ends."""
    executor: Executor
    if options.cluster:
        # Ray prints events, such as a lost worker, on standard output, where scripts expect only the run's path.
        with redirect_stdout(sys.stderr), closing(RayExecutor(options.cluster, options.jobs)) as executor:
            yield executor
    else:
        executor = ProcessExecutor(options.jobs) if options.jobs > 1 else InlineExecutor(monitor)
        with closing(executor):
            yield executor
