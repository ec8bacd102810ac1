"""Aligned, reusable buffers for the kernels."""

import itertools
import threading
from math import prod

import numpy as np

NO_TAPE_ID = 0
_ALIGNMENT_BYTES = 64  # a cache line; TensorFlow also wraps an array with this alignment without copying it
_FLOAT_BYTES = 4
# Not a `threading.local`: on TensorFlow's threads, Python discards thread-local data after every call.
_workspaces: dict[tuple[int, str], np.ndarray] = {}


def allocate_aligned(*shape: int) -> np.ndarray:
    """Return an uninitialized float32 array that starts at a cache line."""
    byte_count = _FLOAT_BYTES * prod(shape)
    buffer = np.empty(byte_count + _ALIGNMENT_BYTES, np.uint8)
    start = -buffer.ctypes.data % _ALIGNMENT_BYTES
    return buffer[start : start + byte_count].view(np.float32).reshape(shape)


def get_workspace(name: str, float_count: int) -> np.ndarray:
    """Return this thread's buffer of that name, with at least `float_count` floats. Reuse avoids page faults."""
    key = (threading.get_ident(), name)
    if key not in _workspaces or _workspaces[key].size < float_count:
        _workspaces[key] = allocate_aligned(float_count)
    return _workspaces[key]


class TapePool:
    """A thread-safe pool of tapes: the buffers in which a forward pass records values for its backward pass.

    A tape has one owner at a time, and normally goes through `acquire`, `put`, `pop` and `release`. A backward pass
    may never come, so `acquire` evicts the oldest tape once `max_pending` are waiting. A backward pass whose tape was
    evicted records it again.
    """

    def __init__(self, max_pending: int = 2) -> None:
        self._max_pending = max_pending
        self._lock = threading.Lock()
        self._tape_ids = itertools.count(NO_TAPE_ID + 1)
        self._pending_tapes: dict[int, np.ndarray] = {}
        self._free_list: list[np.ndarray] = []

    def acquire(self, float_count: int) -> np.ndarray:
        """Return an uninitialized tape of at least `float_count` floats."""
        tape = None
        with self._lock:
            if self._free_list:
                tape = self._free_list.pop()
            elif len(self._pending_tapes) >= self._max_pending:
                tape = self._pending_tapes.pop(min(self._pending_tapes))
        if tape is None or tape.size < float_count:
            return allocate_aligned(float_count)
        return tape

    def put(self, tape: np.ndarray) -> int:
        """Store a recorded tape until its backward pass, and return its id."""
        with self._lock:
            tape_id = next(self._tape_ids)
            self._pending_tapes[tape_id] = tape
        return tape_id

    def pop(self, tape_id: int) -> np.ndarray | None:
        """Remove and return the tape with this id, or None if the pool no longer has it."""
        with self._lock:
            return self._pending_tapes.pop(tape_id, None)

    def release(self, tape: np.ndarray) -> None:
        """Make the tape's memory available to `acquire`."""
        with self._lock:
            self._free_list.append(tape)

    def clear_free_list(self) -> None:
        with self._lock:
            self._free_list.clear()
