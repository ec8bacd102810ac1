"""The Keras layer that replaces a built-in recurrent layer, and runs its variables on the compiled kernels."""

import math
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from forecast_cli.networks.fused import cells
from forecast_cli.networks.fused.activations import ACTIVATIONS, Activation
from forecast_cli.networks.fused.kernel import RecurrentKernel
from forecast_cli.networks.fused.memory import TapePool
from forecast_cli.networks.fused.operation import apply_kernel
from forecast_cli.networks.fused.spec import KernelSpec
from forecast_cli.networks.fused.target import get_host_target
from forecast_cli.parallel import get_cpu_count

# A cost model of a kernel against XLA's loop, fitted to training steps near the break-even point.
_PYTHON_CALL_MICROSECONDS = 300.0
_MICROSECONDS_SAVED_PER_STEP = 4.5
_MICROSECONDS_SAVED_PER_GATE_VALUE = 0.003
_RECURRENT_DROPOUT_FACTOR = 1.5  # With recurrent dropout, Keras does one matrix product for each gate.

_MERGE_FUNCTIONS = {
    "concat": lambda forward, backward: tf.concat([forward, backward], axis=-1),
    "sum": lambda forward, backward: forward + backward,
    "ave": lambda forward, backward: (forward + backward) / 2,
    "mul": lambda forward, backward: forward * backward,
    None: lambda forward, backward: (forward, backward),
}


def create_fused_layer(
    original: keras.Layer, batch_size: int | None, expects_input_gradient: bool
) -> "FusedRecurrent | None":
    """Return the replacement for a recurrent or bidirectional layer, or None if the kernels do not support it."""
    direction_layers = _get_direction_layers(original)
    if not (
        _has_supported_base_options(original)
        and _is_called_with_sequences_only(original)
        and all(map(_is_supported_direction, direction_layers))
    ):
        return None
    specs = [_build_kernel_spec(layer, batch_size) for layer in direction_layers]
    return FusedRecurrent(original, specs, expects_input_gradient)


class FusedRecurrent(keras.Layer):
    """Computes the same result as `original`, with one kernel for each direction.

    `original` is a sublayer, so the two share their weights, regularizers and random state.
    """

    def __init__(self, original: keras.Layer, specs: list[KernelSpec], expects_input_gradient: bool) -> None:
        super().__init__(name=original.name, dtype=original.dtype_policy, trainable=original.trainable)
        self.original = original
        self.supports_jit = False  # XLA cannot call Python.
        self.supports_masking = original.supports_masking
        self.built = True
        self._expects_input_gradient = expects_input_gradient
        self._specs_and_tape_pools = tuple((spec, TapePool()) for spec in specs)

    def estimate_microseconds_saved(self, batch_size: int | None) -> float:
        """Estimate the time saved against XLA in one training step. It is infinite if a size is unknown."""
        call_nodes = self.original._inbound_nodes
        step_count = call_nodes[0].input_tensors[0].shape[1] if call_nodes else None
        if batch_size is None or step_count is None:
            return math.inf
        total_saving = 0.0
        for layer in _get_direction_layers(self.original):
            gate_value_count = batch_size * layer.cell.kernel.shape[1]
            saving = step_count * (_MICROSECONDS_SAVED_PER_STEP + _MICROSECONDS_SAVED_PER_GATE_VALUE * gate_value_count)
            if layer.cell.recurrent_dropout:
                saving *= _RECURRENT_DROPOUT_FACTOR
            total_saving += saving - _PYTHON_CALL_MICROSECONDS
        return total_saving

    def compute_output_shape(self, sequences_shape: tuple[int | None, ...]) -> Any:
        return self.original.compute_output_shape(sequences_shape)

    def compute_mask(self, sequences: tf.Tensor, mask: tf.Tensor | None) -> Any:
        return self.original.compute_mask(sequences, mask)

    def call(self, sequences: tf.Tensor, mask: tf.Tensor | None = None, training: bool = False) -> Any:
        if mask is not None:  # A mask from outside a nested model is not visible when its layers are replaced.
            return self.original(sequences, mask=mask, training=training)
        direction_layers = _get_direction_layers(self.original)
        outputs = [
            self._run_direction(layer, spec, tape_pool, sequences, bool(training))
            for layer, (spec, tape_pool) in zip(direction_layers, self._specs_and_tape_pools, strict=True)
        ]
        # The kernels return input order. Keras returns processing order, then reverses the second of two directions.
        if direction_layers[0].go_backwards and self.original.return_sequences:
            outputs = [tf.reverse(output, axis=[1]) for output in outputs]
        return outputs[0] if len(outputs) == 1 else _MERGE_FUNCTIONS[self.original.merge_mode](*outputs)

    def _run_direction(
        self, layer: keras.Layer, spec: KernelSpec, tape_pool: TapePool, x: tf.Tensor, training: bool
    ) -> tf.Tensor:
        cell = layer.cell
        input_masks, state_masks = _sample_dropout_masks(cell, x) if training else [[], []]
        spec = replace(spec, input_mask_count=len(input_masks), state_mask_count=len(state_masks))
        max_threads = tf.config.threading.get_intra_op_parallelism_threads() or get_cpu_count()
        bias = cell.bias.value if cell.use_bias else np.zeros(0, np.float32)
        return apply_kernel(
            RecurrentKernel(spec, layer.go_backwards, max_threads, tape_pool),
            [x, cell.kernel.value, cell.recurrent_kernel.value, bias],
            [input_masks, state_masks],
            record_tape=training,
            expects_input_gradient=self._expects_input_gradient,
        )


def _sample_dropout_masks(cell: keras.Layer, x: tf.Tensor) -> list[list[tf.Tensor]]:
    """Return the input masks and the recurrent masks.

    The Keras cell samples them, so the masks and its random state are the same as in the original layer.
    """
    batch_size = tf.shape(x)[0]
    input_masks = cell.get_dropout_mask(tf.ones([batch_size, cell.kernel.shape[0]]))
    state_masks = cell.get_recurrent_dropout_mask(tf.ones([batch_size, cell.units]))
    cell.reset_dropout_mask()
    cell.reset_recurrent_dropout_mask()
    return [[] if masks is None else keras.tree.flatten(masks) for masks in (input_masks, state_masks)]


def _get_direction_layers(layer: keras.Layer) -> list[keras.Layer]:
    if type(layer) is keras.layers.Bidirectional:
        return [layer.forward_layer, layer.backward_layer]
    return [layer]


def _has_supported_base_options(layer: keras.Layer) -> bool:
    return layer.built and layer.dtype_policy.name == "float32" and layer.activity_regularizer is None


def _is_called_with_sequences_only(layer: keras.Layer) -> bool:
    """Return False if any call passes a mask or an initial state. Keras has no public record of a layer's calls."""
    for node in layer._inbound_nodes:
        keyword_names = {name for name, value in node.arguments.kwargs.items() if value is not None}
        if len(node.arguments.args) != 1 or keyword_names - {"training"}:
            return False
        if getattr(node.arguments.args[0], "_keras_mask", None) is not None:
            return False
    return True


def _is_supported_direction(layer: keras.Layer) -> bool:
    return (
        type(layer) in (keras.layers.GRU, keras.layers.LSTM, keras.layers.SimpleRNN)
        and _has_supported_base_options(layer)
        and not (layer.stateful or layer.return_state)
        and max(layer.cell.dropout, layer.cell.recurrent_dropout) < 1
        and all(_get_activations(layer.cell))
    )


def _get_activations(cell: keras.Layer) -> list[Any]:
    """Return the `Activation` of the cell and that of its gates. Either is None if the kernels lack it."""
    by_keras_function: dict[object, Activation] = {
        keras.activations.get(name): activation for name, activation in ACTIVATIONS.items()
    }
    gate_function = getattr(cell, "recurrent_activation", cell.activation)  # `SimpleRNNCell` has no gates.
    return [by_keras_function.get(cell.activation), by_keras_function.get(gate_function)]


def _build_kernel_spec(layer: keras.Layer, batch_size: int | None) -> KernelSpec:
    cell_class: type[cells.Cell]
    if isinstance(layer, keras.layers.GRU):
        cell_class = cells.ResetAfterGRU if layer.cell.reset_after else cells.ResetBeforeGRU
    elif isinstance(layer, keras.layers.LSTM):
        cell_class = cells.LSTM
    else:
        cell_class = cells.SimpleRNN
    bias_row_count = 0
    if layer.cell.use_bias:
        bias_row_count = 2 if cell_class is cells.ResetAfterGRU else 1
    return KernelSpec(
        target=get_host_target(),
        cell=cell_class(*_get_activations(layer.cell)),
        feature_count=layer.cell.kernel.shape[0],
        unit_count=layer.cell.units,
        return_sequences=layer.return_sequences,
        bias_row_count=bias_row_count,
        rows_per_tile=8 if batch_size and batch_size <= 16 else 16,  # so that a small batch still occupies two threads
    )
