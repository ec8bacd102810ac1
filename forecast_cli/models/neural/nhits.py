"""The `nhits` builder."""

import math
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from forecast_cli.config.options import Fraction
from forecast_cli.forecaster import Capabilities
from forecast_cli.models.neural.base import LayerSizes, NetworkBuilder, broadcast_per_layer
from forecast_cli.windows.model_shape import ModelShape


class Nhits(NetworkBuilder):
    """N-HiTS (Challu et al., 2023): blocks that each forecast one time scale and subtract it from the history."""

    capabilities = Capabilities(supports_tables=False, default_center="mean")

    units: LayerSizes = [256, 256]
    """The number of units in each hidden layer of a block."""
    pool: Annotated[LayerSizes, Field(min_length=1)] = [4, 2, 1]
    """The max-pooling size, in steps, of each block's input. There is one block for each value."""
    downsample: LayerSizes = [4, 2, 1]
    """The steps between the values that a block forecasts, and interpolates: one for all blocks, or one for each."""
    dropout: Fraction = 0
    """The dropout rate after each hidden layer."""

    @model_validator(mode="after")
    def _validate_downsample_count(self) -> Self:
        broadcast_per_layer(self.downsample, len(self.pool), "downsample")
        return self

    def count_operations(self, shape: ModelShape) -> int:
        # The first layer's size stands for a block's inputs, backcast and forecast together.
        outer_size = shape.lookback * (2 + shape.channels - shape.targets) + shape.horizon * (shape.future + 1)
        weight_count = sum(first * second for first, second in pairwise([outer_size, *self.units]))
        return 2 * weight_count * len(self.pool) * shape.targets

    def build(self, inputs: dict[str, Any], shape: ModelShape) -> Any:
        from forecast_cli.networks import blocks
        from forecast_cli.networks.runtime import keras

        residual = blocks.fold_targets_into_batch(inputs["past"], shape)
        forecasts = []
        rates = broadcast_per_layer(self.downsample, len(self.pool), "downsample")
        for pool_size, rate in zip(self.pool, rates, strict=True):
            covariates = blocks.get_side_inputs(inputs)
            if shape.channels > shape.targets:
                covariates.append(_apply_max_pooling(inputs["past"][:, :, shape.targets :], pool_size))
            features = [_apply_max_pooling(residual[:, :, None], pool_size)]
            if covariates:
                vector = blocks.flatten_and_concatenate(covariates)
                features.append(keras.ops.repeat(vector, shape.targets, axis=0) if shape.targets > 1 else vector)
            hidden = blocks.apply_dense_stack(
                blocks.flatten_and_concatenate(features), self.units, "relu", self.dropout
            )
            knot_count = math.ceil(shape.horizon / rate)
            forecast = keras.layers.Reshape((knot_count, shape.quantiles))(
                keras.layers.Dense(knot_count * shape.quantiles)(hidden)
            )
            if knot_count != shape.horizon:
                forecast = blocks.project_time_axis(forecast, _build_interpolation_matrix(knot_count, shape.horizon))
            forecasts.append(forecast)
            if len(forecasts) < len(self.pool):
                residual = residual - keras.layers.Dense(shape.lookback)(hidden)
        return blocks.unfold_targets_from_batch(sum(forecasts[1:], forecasts[0]), shape)


def _apply_max_pooling(sequence: Any, pool_size: int) -> Any:
    """Max-pool (batch, step_count, channels) over time, dropping the oldest steps that do not fill a pool."""
    from forecast_cli.networks.runtime import keras

    _, step_count, channel_count = sequence.shape
    pool_size = min(pool_size, step_count)
    if pool_size == 1:
        return sequence
    pooled_shape = (-1, step_count // pool_size, pool_size, channel_count)
    return keras.ops.max(keras.ops.reshape(sequence[:, step_count % pool_size :], pooled_shape), axis=2)


def _build_interpolation_matrix(knot_count: int, step_count: int) -> np.ndarray:
    """Return the (step_count, knot_count) matrix of linear interpolation between evenly spaced knots."""
    return np.maximum(1 - np.abs(np.linspace(0, knot_count - 1, step_count)[:, None] - np.arange(knot_count)), 0)
