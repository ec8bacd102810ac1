"""The on-disk cache of compiler output."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import llvmlite.binding as llvm
import platformdirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def load_or_compile(compile_entry: Callable[[], bytes], *key_inputs: object) -> bytes:
    """Return the cached result of `compile_entry`, calling it if the entry is missing or corrupt.

    The key is a hash of the LLVM version and the `repr` of `key_inputs`. They must include everything that determines
    the result, so that an entry cannot become stale.
    """
    key = hashlib.sha256(repr((*key_inputs, llvm.llvm_version_info)).encode()).hexdigest()
    path = _get_cache_directory() / f"{key}.bin"
    with suppress(OSError):
        entry = path.read_bytes()
        checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(content).digest():  # The entry is neither partially written nor corrupt.
            return content
    content = compile_entry()
    with suppress(OSError):  # Without a writable cache, every process compiles again.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(content).digest() + content)
    return content


def _get_cache_directory() -> Path:
    return Path(os.environ.get("FORECAST_KERNEL_CACHE") or platformdirs.user_cache_path("forecast") / "kernels")
