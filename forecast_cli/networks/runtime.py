"""Imports Keras on TensorFlow without log output, and configures both independently of the user's Keras settings."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType

import scipy

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Use TensorFlow's pooling allocator. Without it, a large training step spends a third of its time on page faults.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "1")


@contextmanager
def suppress_native_stderr() -> Iterator[None]:
    """Discard writes to file descriptor 2 in the block. TensorFlow's C++ code bypasses `redirect_stderr`."""
    sys.stderr.flush()
    original_stderr = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original_stderr, 2)
            os.close(original_stderr)


class _LazyModule(ModuleType):
    """A proxy that imports the module of the same name on first attribute access."""

    def __getattr__(self, name: str) -> object:
        return getattr(import_module(self.__name__), name)


# Keras imports scipy.signal only for audio files, and that import takes a sixth of its startup time.
vars(scipy).setdefault("signal", _LazyModule("scipy.signal"))

with suppress_native_stderr():
    import keras
    import tensorflow as tf

    HAS_GPU = bool(tf.config.list_physical_devices("GPU"))
    # The operations of a network mostly depend on one another, so a second inter-op thread only adds context switches.
    with suppress(RuntimeError):  # raised if the caller, such as a notebook, has already initialized TensorFlow
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.threading.set_intra_op_parallelism_threads(int(os.environ.get("TF_NUM_INTRAOP_THREADS", "0")))
    tf.zeros(1)  # Initialize the runtime now, while its log output is suppressed.

tf.get_logger().setLevel("ERROR")
tf.config.experimental.enable_op_determinism()
keras.config.set_floatx("float32")
keras.config.set_epsilon(1e-7)
keras.config.set_image_data_format("channels_last")

__all__ = ["HAS_GPU", "keras", "suppress_native_stderr", "tf"]
