"""Input pipelines, which deliver training windows to the traced training step.

A pipeline has a NumPy side, `open_arrays`, which prepares the arguments of a call into TensorFlow, and a graph side,
`build_batch`, which turns one step's slice of those arguments into inputs and targets.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from forecast_cli.networks.network import Network
from forecast_cli.networks.runtime import tf
from forecast_cli.windows.windows import Windows

MAX_DEVICE_VALUES = 25_000_000
"""The size limit of the dynamic feature table that `DeviceInputPipeline` copies into TensorFlow."""


class HostInputPipeline:
    """Gathers the windows in NumPy, and copies them into TensorFlow on every call."""

    def __init__(self, network: Network, windows: Windows) -> None:
        self._network = network
        self._windows = windows

    @property
    def copied_values_per_window(self) -> int:
        return self._network.count_copied_values(self._windows) + self._network.shape.outputs

    def get_signature(self, *batch_shape: int) -> Any:
        """Return the `TensorSpec` of each array of `open_arrays`, with `batch_shape` replacing the window axis."""
        shape = self._network.shape
        target_spec = tf.TensorSpec((*batch_shape, shape.horizon, shape.targets))
        return self._network.get_input_signature(*batch_shape), target_spec

    @contextmanager
    def open_arrays(self, window_indices: np.ndarray) -> Iterator[Any]:
        """Yield nested arrays with one row for each of these windows. They are valid only inside the block."""
        windows = self._windows[window_indices]
        with self._network.open_inputs(windows) as inputs:
            yield inputs, windows.gather_targets().astype(np.float32)

    def build_batch(self, tensors: Any) -> Any:
        """Return the network's inputs and the (windows, horizon, targets) targets, from one step's `tensors`."""
        return tensors


class DeviceInputPipeline(HostInputPipeline):
    """Keeps all rows in TensorFlow and gathers the windows there, so that a call passes only indices.

    Copying the windows takes up to a third of a dense network's training step.
    """

    def __init__(self, network: Network, windows: Windows) -> None:
        super().__init__(network, windows)
        encoded, window_spec = windows.encoded, windows.window_spec
        # The offsets are rows relative to the origin. The static table is indexed by series instead.
        tables_and_offsets = {
            "past": (encoded.dynamic_features, -window_spec.lags),
            "future": (encoded.future_features, window_spec.lead_steps),
            "targets": (encoded.observed_targets, window_spec.lead_steps),
            "static": (encoded.static_features, 0),
        }
        self._tables_and_offsets = {
            name: (tf.constant(table, tf.float32), np.asarray(offsets, np.int32))
            for name, (table, offsets) in tables_and_offsets.items()
            if table.size
        }

    @staticmethod
    def supports_windows(windows: Windows) -> bool:
        """Return whether the windows are unpadded, unnormalized rows of a table that is small enough to copy."""
        return windows.is_past_a_row_view and 0 < windows.encoded.dynamic_features.size <= MAX_DEVICE_VALUES

    @property
    def copied_values_per_window(self) -> int:
        return 2  # the origin and the series index

    def get_signature(self, *batch_shape: int) -> Any:
        return tf.TensorSpec(batch_shape, tf.int32), tf.TensorSpec(batch_shape, tf.int32)

    @contextmanager
    def open_arrays(self, window_indices: np.ndarray) -> Iterator[Any]:
        windows = self._windows[window_indices]
        yield windows.origins.astype(np.int32), windows.series

    def build_batch(self, tensors: Any) -> Any:
        origins, series_indices = tensors
        inputs = {
            name: tf.gather(table, series_indices if name == "static" else origins[:, None] + offsets)
            for name, (table, offsets) in self._tables_and_offsets.items()
        }
        targets = inputs.pop("targets")
        return inputs, targets
