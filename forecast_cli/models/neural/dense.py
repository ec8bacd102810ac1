"""The `dense` builder."""

from typing import Any

from forecast_cli.config.options import Fraction
from forecast_cli.models.neural.base import Activation, LayerSizes, NetworkBuilder
from forecast_cli.windows.model_shape import ModelShape


class Dense(NetworkBuilder):
    """Fully connected layers on the flattened window, or on a table's row."""

    units: LayerSizes = [64, 64]
    """The number of units in each hidden layer."""
    activation: Activation = "relu"
    """The activation of the hidden layers. The output layer is linear."""
    dropout: Fraction = 0
    """The dropout rate after each hidden layer."""
    batch_norm: bool = False
    """Apply batch normalization after each hidden layer."""

    def build(self, inputs: dict[str, Any], shape: ModelShape) -> Any:
        from forecast_cli.networks.blocks import apply_dense_stack, flatten_and_concatenate
        from forecast_cli.networks.runtime import keras

        features = flatten_and_concatenate(list(inputs.values()))
        hidden = apply_dense_stack(features, self.units, self.activation, self.dropout, self.batch_norm)
        return keras.layers.Dense(shape.outputs)(hidden)
