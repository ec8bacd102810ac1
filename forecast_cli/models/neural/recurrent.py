"""The `rnn`, `lstm` and `gru` builders."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from forecast_cli.config.options import Fraction, OneOrMore
from forecast_cli.models.neural.base import Activation, LayerSizes, broadcast_per_layer
from forecast_cli.models.neural.encoder_network import EncoderNetwork
from forecast_cli.windows.model_shape import ModelShape


class Recurrent(EncoderNetwork):
    """A stack of recurrent layers whose last state is the encoding."""

    layer_class_name: ClassVar[str]
    """The name of the layer in `keras.layers`."""
    gate_count: ClassVar[int]

    units: Annotated[LayerSizes, Field(min_length=1)] = [32]
    """The number of units in each stacked recurrent layer."""
    activation: Annotated[list[Activation], OneOrMore] = ["tanh"]
    """The activation of the recurrent layers: one for all, or one for each."""
    dropout: Fraction = 0
    """The dropout rate on each recurrent layer's inputs."""
    recurrent_dropout: Fraction = 0
    """The dropout rate on each recurrent layer's state."""
    bidirectional: bool = False
    """Read the window in both directions. The window still ends at the origin."""

    @model_validator(mode="after")
    def _validate_activation_count(self) -> Self:
        broadcast_per_layer(self.activation, len(self.units), "activation")
        return self

    def get_layer_arguments(self) -> dict[str, Any]:
        """Return the Keras arguments that only this kind of layer takes."""
        return {}

    def count_operations(self, shape: ModelShape) -> int:
        direction_count = 2 if self.bidirectional else 1
        weight_count, input_count = 0, shape.channels
        for units in self.units:
            weight_count += direction_count * self.gate_count * units * (units + input_count)
            input_count = direction_count * units
        return 2 * weight_count * shape.lookback

    def encode(self, past: Any) -> Any:
        from forecast_cli.networks.runtime import keras

        hidden = past
        activations = broadcast_per_layer(self.activation, len(self.units), "activation")
        for depth, (units, activation) in enumerate(zip(self.units, activations, strict=True), start=1):
            layer = getattr(keras.layers, self.layer_class_name)(
                units,
                activation=activation,
                dropout=self.dropout,
                recurrent_dropout=self.recurrent_dropout,
                return_sequences=depth < len(self.units),
                **self.get_layer_arguments(),
            )
            if self.bidirectional:
                layer = keras.layers.Bidirectional(layer)
            hidden = layer(hidden)
        return hidden


class Rnn(Recurrent):
    """A simple recurrent network (Elman, 1990)."""

    layer_class_name = "SimpleRNN"
    gate_count = 1


class Lstm(Recurrent):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997)."""

    layer_class_name = "LSTM"
    gate_count = 4


class Gru(Recurrent):
    """Gated recurrent units (Cho et al., 2014)."""

    layer_class_name = "GRU"
    gate_count = 3

    reset_after: bool = True
    """Apply the reset gate after the recurrent matrix product, as Keras and cuDNN do, and not before it."""

    def get_layer_arguments(self) -> dict[str, Any]:
        return {"reset_after": self.reset_after}
