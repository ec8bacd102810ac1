"""A Keras model together with its optimized variants, and batched prediction on windows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from forecast_cli.networks.blocks import get_input_shapes, get_output_sizes
from forecast_cli.networks.dropout import replace_dropout_layers
from forecast_cli.networks.fused import array_handles, fuse
from forecast_cli.networks.runtime import keras, tf
from forecast_cli.parallel import map_threaded
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.windows import Windows

VALUES_PER_PREDICTION_BATCH = 2_000_000
MAX_PREDICTION_BATCH_SIZE = 4_096


class Network:
    """Runs a Keras model on windows, with the fastest layer implementations for this machine.

    Attributes:
        model: The model as it was built. This is the one to save and export.
        fused_model: `model` with fused recurrent layers on the same variables, or `model` itself.
        shape: The sizes of the inputs and the output.
        batch_size: The number of windows in a training batch, which the fused layers are tuned for.
    """

    def __init__(self, model: Any, shape: ModelShape, batch_size: int) -> None:
        self.model = model
        self.shape = shape
        self.batch_size = batch_size
        self.fused_model = fuse(model, batch_size=batch_size)
        self._input_shapes = get_input_shapes(shape)
        # A fused layer reads `past` in place, so it is passed as handles (see `array_handles`) instead of values.
        self._uses_past_handles = self.fused_model is not model and "past" in self._input_shapes

    @cached_property
    def training_model(self) -> Any:
        """`fused_model` with faster dropout layers, on the same variables."""
        return replace_dropout_layers(self.fused_model)

    def get_input_signature(self, *batch_shape: int | None) -> dict[str, Any]:
        """Return the `TensorSpec` of each input of `run_forward`, with `batch_shape` as the leading axes."""
        signature = {name: tf.TensorSpec((*batch_shape, *shape)) for name, shape in self._input_shapes.items()}
        if self._uses_past_handles:
            signature["past"] = array_handles.get_handle_signature(*batch_shape)
        return signature

    @contextmanager
    def open_inputs(self, windows: Windows) -> Iterator[dict[str, np.ndarray]]:
        """Yield the inputs of `run_forward` for `windows`. They are valid only inside the block."""
        inputs = {}
        if "past" in self._input_shapes and not self._uses_past_handles:
            inputs["past"] = windows.gather_past()
        if "future" in self._input_shapes:
            inputs["future"] = windows.gather_future()
        if "static" in self._input_shapes:
            inputs["static"] = windows.gather_static()
        if self._uses_past_handles:
            with array_handles.register_array(*windows.get_past_row_view()) as handles:
                yield inputs | {"past": handles}
        else:
            yield inputs

    def count_copied_values(self, windows: Windows) -> int:
        """Return the number of values per window that `open_inputs` copies."""
        input_sizes = {name: prod(shape) for name, shape in self._input_shapes.items()}
        if self._uses_past_handles and windows.is_past_a_row_view:
            del input_sizes["past"]
        return sum(input_sizes.values())

    def run_forward(self, inputs: dict[str, Any], training: bool) -> Any:
        """Return the forecast tensor, with shape (windows, horizon, targets, quantiles)."""
        if self._uses_past_handles:
            inputs = inputs | {"past": array_handles.gather_from_handles(inputs["past"], *self._input_shapes["past"])}
        model = self.training_model if training else self.fused_model
        output_shape = (-1, self.shape.horizon, self.shape.targets, self.shape.quantiles)
        return tf.reshape(model(inputs, training=training), output_shape)

    @cached_property
    def _inference_graph(self) -> Any:
        function = tf.function(lambda inputs: self.run_forward(inputs, training=False), autograph=False)
        return function.get_concrete_function(self.get_input_signature(None))

    @cached_property
    def _max_layer_output_size(self) -> int:
        return max(get_output_sizes(layer for layer in self.model.layers if type(layer) is not keras.layers.InputLayer))

    def predict(self, windows: Windows) -> np.ndarray:
        """Return float64 forecasts in the windows' units, with shape (windows, horizon, targets, quantiles)."""
        values_per_window = max(
            self.count_copied_values(windows),
            self._max_layer_output_size,
            VALUES_PER_PREDICTION_BATCH // MAX_PREDICTION_BATCH_SIZE,
        )
        batches = windows.iter_batches(values_per_window, VALUES_PER_PREDICTION_BATCH)
        return np.concatenate(list(map_threaded(self._predict_batch, batches)), dtype=np.float64)

    def _predict_batch(self, batch: Windows) -> np.ndarray:
        with self.open_inputs(batch) as inputs:
            return np.asarray(self._inference_graph(inputs))
