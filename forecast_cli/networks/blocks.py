"""Building blocks shared by the network builders. They use only built-in Keras layers, so every model can export."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from forecast_cli.networks.runtime import keras
from forecast_cli.windows.model_shape import ModelShape

Tensor = Any
Inputs = dict[str, Tensor]
"""A network's input tensors by name: any of `past`, `future` and `static`."""


def get_input_shapes(shape: ModelShape) -> dict[str, tuple[int, ...]]:
    """Return the shape, without the batch axis, of each of `past`, `future` and `static` that is not empty."""
    input_shapes = {
        "past": (shape.lookback, shape.channels),
        "future": (shape.horizon, shape.future),
        "static": (shape.static,),
    }
    return {name: input_shape for name, input_shape in input_shapes.items() if all(input_shape)}


def get_output_sizes(layers: Iterable[Any]) -> list[int]:
    """Return the number of values per window in each output tensor of `layers`. An unknown dimension counts as 1."""
    outputs = keras.tree.flatten([layer.output for layer in layers])
    return [prod(dimension or 1 for dimension in output.shape[1:]) for output in outputs]


def get_main_input(inputs: Inputs) -> Tensor:
    """Return `past` for time-series data, or `static` for a table."""
    return inputs["past"] if "past" in inputs else inputs["static"]


def get_side_inputs(inputs: Inputs) -> list[Tensor]:
    """Return every input except the one that `get_main_input` returns."""
    main_input = get_main_input(inputs)
    return [tensor for tensor in inputs.values() if tensor is not main_input]


def flatten_and_concatenate(tensors: Sequence[Tensor]) -> Tensor:
    """Join `tensors` into one of shape (windows, features)."""
    vectors = [keras.layers.Flatten()(tensor) if len(tensor.shape) > 2 else tensor for tensor in tensors]
    return keras.layers.Concatenate()(vectors) if len(vectors) > 1 else vectors[0]


def apply_batch_norm(x: Tensor) -> Tensor:
    return keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(x)


def apply_dropout(x: Tensor, rate: float) -> Tensor:
    """Apply a dropout layer, or return `x` itself if `rate` is 0."""
    return keras.layers.Dropout(rate)(x) if rate else x


def apply_dense_stack(
    x: Tensor, units: Sequence[int], activation: str, dropout: float, batch_norm: bool = False
) -> Tensor:
    """Apply a dense layer for each width in `units`, each followed by optional batch normalization and dropout."""
    for width in units:
        x = keras.layers.Dense(width, activation=activation)(x)
        if batch_norm:
            x = apply_batch_norm(x)
        x = apply_dropout(x, dropout)
    return x


def project_time_axis(x: Tensor, matrix: np.ndarray) -> Tensor:
    """Map (windows, steps, channels) to (windows, output_steps, channels) by a fixed (output_steps, steps) matrix."""
    return keras.ops.einsum("ks,bsc->bkc", matrix.astype(np.float32), x)


def build_pooling_matrix(step_count: int, bin_count: int) -> np.ndarray:
    """Return the (bin_count, step_count) matrix of adaptive average pooling into bins of about equal length."""
    step_indices = np.arange(step_count)
    bin_indices = np.arange(bin_count)[:, None]
    bin_starts = np.floor(bin_indices * step_count / bin_count)
    bin_stops = np.ceil((bin_indices + 1) * step_count / bin_count)
    is_in_bin = (step_indices >= bin_starts) & (step_indices < bin_stops)
    return is_in_bin / is_in_bin.sum(axis=1, keepdims=True)


def fold_targets_into_batch(past: Tensor, shape: ModelShape) -> Tensor:
    """Return the target channels of `past` as (windows * targets, lookback), so that all targets share weights."""
    by_target = keras.ops.transpose(past[:, :, : shape.targets], (0, 2, 1))
    return keras.ops.reshape(by_target, (-1, shape.lookback))


def unfold_targets_from_batch(forecasts: Tensor, shape: ModelShape) -> Tensor:
    """Undo `fold_targets_into_batch`: map (windows * targets, horizon * quantiles) to (windows, shape.outputs)."""
    by_target = keras.ops.reshape(forecasts, (-1, shape.targets, shape.horizon, shape.quantiles))
    return keras.ops.reshape(keras.ops.transpose(by_target, (0, 2, 1, 3)), (-1, shape.outputs))
