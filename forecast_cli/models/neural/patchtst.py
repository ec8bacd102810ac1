"""The `patchtst` builder."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from forecast_cli.config.options import Fraction, PositiveInt, raise_validation_error
from forecast_cli.forecaster import Capabilities
from forecast_cli.models.neural.base import NetworkBuilder
from forecast_cli.windows.model_shape import ModelShape


class PatchTst(NetworkBuilder):
    """PatchTST (Nie et al., 2023): a transformer over patches of each target's history, with shared weights."""

    capabilities = Capabilities(supports_tables=False, default_center="mean")

    patch: PositiveInt = 16
    """The number of input rows in a patch."""
    stride: PositiveInt = 8
    """The number of input rows from the start of one patch to the start of the next."""
    width: PositiveInt = 16
    """The dimension of a patch's embedding."""
    heads: PositiveInt = 4
    """The number of attention heads, which must divide `width`."""
    layers: Annotated[PositiveInt, Field(le=64)] = 3
    """The number of encoder layers."""
    feed_forward: PositiveInt = 128
    """The number of hidden units in each encoder layer's feed-forward network."""
    dropout: Fraction = 0.2
    """The dropout rate on the embedding and within each encoder layer."""

    @model_validator(mode="after")
    def _validate_head_count(self) -> Self:
        if self.width % self.heads:
            raise_validation_error({"heads": f"{self.heads} heads do not divide a width of {self.width}"})
        return self

    def build(self, inputs: dict[str, Any], shape: ModelShape) -> Any:
        from forecast_cli.networks import blocks
        from forecast_cli.networks.runtime import keras

        layers, ops = keras.layers, keras.ops
        patch_size = min(self.patch, shape.lookback)
        last_start = shape.lookback - patch_size
        patch_starts = np.arange(last_start % self.stride, last_start + 1, self.stride)  # Aligned to the newest row.
        patch_rows = (patch_starts[:, None] + np.arange(patch_size)).ravel().astype(np.int32)
        patch_count = len(patch_starts)

        def embed_patches(sequence: Any, channel_count: int) -> Any:
            patches = ops.reshape(ops.take(sequence, patch_rows, axis=1), (-1, patch_count, patch_size * channel_count))
            # A bias for each patch is the learned position encoding.
            return layers.EinsumDense("bpi,iw->bpw", (patch_count, self.width), bias_axes="pw")(patches)

        tokens = embed_patches(blocks.fold_targets_into_batch(inputs["past"], shape), 1)
        if covariate_count := shape.channels - shape.targets:
            covariate_tokens = embed_patches(inputs["past"][:, :, shape.targets :], covariate_count)
            tokens = tokens + ops.repeat(covariate_tokens, shape.targets, axis=0)
        tokens = blocks.apply_dropout(tokens, self.dropout)
        for _ in range(self.layers):
            attended = layers.MultiHeadAttention(self.heads, self.width // self.heads)(tokens, tokens)
            tokens = blocks.apply_batch_norm(tokens + blocks.apply_dropout(attended, self.dropout))
            hidden = blocks.apply_dropout(layers.Dense(self.feed_forward, activation="gelu")(tokens), self.dropout)
            tokens = blocks.apply_batch_norm(
                tokens + blocks.apply_dropout(layers.Dense(self.width)(hidden), self.dropout)
            )
        forecast = layers.Dense(shape.horizon * shape.quantiles)(blocks.flatten_and_concatenate([tokens]))
        forecast = blocks.unfold_targets_from_batch(forecast, shape)
        if side_inputs := blocks.get_side_inputs(inputs):
            side_layer = layers.Dense(shape.outputs, kernel_initializer="zeros")
            forecast = forecast + side_layer(blocks.flatten_and_concatenate(side_inputs))
        return forecast
