"""The request loop of the `*_steps.py` scripts. They keep running, so that `benchmarks.steps` can alternate them.

A request is a `StepCase` as one line of JSON on standard input. The response is one line with the seconds per batch.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

CHANNEL_COUNT = 14

Timer = Callable[[], float]
"""Runs a case once, and returns the seconds per batch."""


class StepCase(NamedTuple):
    """A recurrent network to time. The defaults are the sizes of the `jena_gru` example."""

    implementation: str
    cell: str = "gru"
    units: Sequence[int] = (32,)
    """The width of each recurrent layer."""
    lookback: int = 240
    batch_size: int = 128
    batch_count: int = 30
    """The number of batches in one timing."""
    dropout: float = 0
    is_bidirectional: bool = False
    is_inference: bool = False


def generate_series(row_count: int = 20_000) -> np.ndarray:
    """Return random float32 values with shape (row_count, CHANNEL_COUNT)."""
    return np.random.default_rng(0).normal(size=(row_count, CHANNEL_COUNT)).astype(np.float32)


def create_timer(run_batches: Callable[[], Any], batch_count: int) -> Timer:
    """Call `run_batches` once to warm it up, and return a timer for it."""

    def measure_seconds_per_batch() -> float:
        start_time = time.perf_counter()
        run_batches()
        return (time.perf_counter() - start_time) / batch_count

    run_batches()
    return measure_seconds_per_batch


def serve_requests(prepare_timer: Callable[[StepCase], Timer]) -> None:
    """Answer requests until standard input closes. The timers of recent cases are reused."""
    # Redirect standard output to standard error, so that a library's logging cannot corrupt the responses.
    responses = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    @lru_cache(maxsize=4)
    def get_timer(request: str) -> Timer:
        return prepare_timer(StepCase(**json.loads(request)))

    for request in sys.stdin:
        print(get_timer(request)(), file=responses)
