"""The `conv` builder."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from forecast_cli.config.options import PositiveInt
from forecast_cli.models.neural.base import Activation, LayerSizes, broadcast_per_layer
from forecast_cli.models.neural.encoder_network import EncoderNetwork


class Conv(EncoderNetwork):
    """Strided one-dimensional convolutions, aligned so that they always cover the newest input."""

    filters: Annotated[LayerSizes, Field(min_length=1)] = [32, 32]
    """The number of filters in each convolution layer."""
    kernel_size: LayerSizes = [5]
    """The kernel length in steps: one for all layers, or one for each. It is capped at a layer's input length."""
    strides: LayerSizes = [2]
    """The stride in steps: one for all layers, or one for each."""
    activation: Activation = "relu"
    """The activation of the convolution layers."""
    batch_norm: bool = False
    """Apply batch normalization after every convolution and every `dense` layer."""
    pool: PositiveInt | None = None
    """Average-pool the last convolution's output to this many steps. Default: no pooling."""

    @model_validator(mode="after")
    def _validate_layer_sizes(self) -> Self:
        self._get_layer_sizes()
        return self

    def _get_layer_sizes(self) -> list[tuple[int, int, int]]:
        """Return the filter count, kernel size and stride of each layer."""
        kernel_sizes = broadcast_per_layer(self.kernel_size, len(self.filters), "kernel_size")
        strides = broadcast_per_layer(self.strides, len(self.filters), "strides")
        return list(zip(self.filters, kernel_sizes, strides, strict=True))

    @property
    def has_batch_norm(self) -> bool:
        return self.batch_norm

    def encode(self, past: Any) -> Any:
        from forecast_cli.networks.blocks import apply_batch_norm, build_pooling_matrix, project_time_axis
        from forecast_cli.networks.runtime import keras

        hidden = past
        for filter_count, kernel_size, stride in self._get_layer_sizes():
            kernel_size = min(kernel_size, hidden.shape[1])
            # Keras drops the steps that a stride leaves over at the end, which are the newest, so crop the oldest.
            if remainder := (hidden.shape[1] - kernel_size) % stride:
                hidden = keras.layers.Cropping1D((remainder, 0))(hidden)
            hidden = keras.layers.Conv1D(filter_count, kernel_size, strides=stride, activation=self.activation)(hidden)
            if self.batch_norm:
                hidden = apply_batch_norm(hidden)
        step_count = hidden.shape[1]
        if self.pool and self.pool != step_count:
            return project_time_axis(hidden, build_pooling_matrix(step_count, self.pool))
        return hidden
