"""Returning freed memory to the operating system."""

import ctypes
import gc
import sys


def release_memory() -> None:
    """Collect recent garbage, and return the allocator's free pages to the operating system.

    glibc keeps freed memory in per-thread arenas, so without this call the peak usage of successive stages adds up.
    """
    # Traced TensorFlow graphs are reference cycles. The oldest generation is skipped, because it is slow to scan.
    gc.collect(1)
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        if hasattr(libc, "malloc_trim"):  # musl does not have it
            libc.malloc_trim(0)
