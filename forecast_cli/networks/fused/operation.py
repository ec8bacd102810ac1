"""A `RecurrentKernel` as a differentiable TensorFlow operation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from forecast_cli.networks.fused.array_handles import get_handles, resolve_handles
from forecast_cli.networks.fused.kernel import Operands, RecurrentKernel
from forecast_cli.networks.fused.sequences import SequenceBatch


def apply_kernel(
    kernel: RecurrentKernel,
    inputs: Sequence[Any],
    masks: Sequence[Sequence[tf.Tensor]],
    record_tape: bool,
    expects_input_gradient: bool,
) -> tf.Tensor:
    """Return the kernel's output as a tensor with a custom gradient.

    The last two arguments affect only speed: every gradient is correct for any values.

    Args:
        kernel: The kernel to run.
        inputs: The (batch, steps, features) input, then the layer's kernel, recurrent kernel and bias.
        masks: The input dropout masks, then the recurrent dropout masks. Either list may be empty.
        record_tape: Whether the forward pass should record a tape for the backward pass.
        expects_input_gradient: Whether the input's gradient is likely to be used.
    """
    stacked_masks = [tf.stack(gate_masks) if gate_masks else tf.zeros(0) for gate_masks in masks]
    x, *weights = (tf.convert_to_tensor(tensor, tf.float32) for tensor in inputs)
    handles, input_shape = get_handles(x), x.shape

    def to_operands(x_or_handles: np.ndarray, *other_arrays: np.ndarray) -> Operands:
        if handles is None:
            return Operands(SequenceBatch.from_array(x_or_handles), *other_arrays)
        return Operands(resolve_handles(x_or_handles, input_shape[1]), *other_arrays)

    def run_forward(*arrays: np.ndarray) -> tuple[np.ndarray, np.int64]:
        y, tape_id = kernel.run_forward(to_operands(*arrays), record_tape)
        return y, np.int64(tape_id)

    @tf.custom_gradient
    def call_forward(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor | None]]]:
        operands = [*tensors, *stacked_masks]
        y, tape_id = _call_numpy_function(run_forward, operands, [tf.float32, tf.int64])
        y.set_shape(kernel.spec.get_output_shape(input_shape))

        def call_backward(y_gradient: tf.Tensor, needs_input_gradient: bool) -> list[tf.Tensor | None]:
            def run_backward(tape_id: np.ndarray, y_gradient: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
                return kernel.run_backward(to_operands(*arrays), int(tape_id), y_gradient, needs_input_gradient)

            return _call_numpy_function(run_backward, [tape_id, y_gradient, *operands], [tf.float32] * len(tensors))

        def compute_gradients(y_gradient: tf.Tensor) -> list[tf.Tensor | None]:
            if handles is not None:
                gradients = call_backward(y_gradient, needs_input_gradient=False)
                gradients[0] = None
            elif expects_input_gradient or tf.executing_eagerly():
                gradients = call_backward(y_gradient, needs_input_gradient=True)
            else:
                # The input's gradient gets a separate call, which TensorFlow prunes if nothing uses it.
                gradients = call_backward(y_gradient, needs_input_gradient=False)
                gradients[0] = call_backward(y_gradient, needs_input_gradient=True)[0]
            for gradient, tensor in zip(gradients, tensors, strict=True):
                if gradient is not None:
                    gradient.set_shape(tensor.shape)
            return gradients

        return y, compute_gradients

    return call_forward(x if handles is None else handles, *weights)


def _call_numpy_function(
    function: Callable[..., Any], tensors: list[tf.Tensor], output_types: list[tf.DType]
) -> list[tf.Tensor]:
    # A stateless call may be pruned if it is unused, and the two directions of a layer may run concurrently.
    return list(tf.numpy_function(function, tensors, output_types, stateful=False))
