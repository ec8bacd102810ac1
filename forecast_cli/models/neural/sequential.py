"""The `layers` builder."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, model_validator

from forecast_cli.config.options import Options, raise_validation_error
from forecast_cli.config.training import validate_no_mappings
from forecast_cli.errors import format_suggestion
from forecast_cli.models.neural.base import NetworkBuilder
from forecast_cli.windows.model_shape import ModelShape

# An allowlist, so that a new Keras release cannot add a layer that runs code or reads files.
_ALLOWED_LAYERS = """Activation ActivityRegularization AlphaDropout AveragePooling1D BatchNormalization Bidirectional
Conv1D Conv1DTranspose Cropping1D Dense DepthwiseConv1D Dropout EinsumDense ELU Flatten GaussianDropout
GaussianNoise GlobalAveragePooling1D GlobalMaxPooling1D GroupNormalization GRU Identity LayerNormalization
LeakyReLU LSTM MaxPooling1D Permute PReLU ReLU RepeatVector Rescaling Reshape RMSNormalization SeparableConv1D
SimpleRNN Softmax SpatialDropout1D TimeDistributed UnitNormalization UpSampling1D ZeroPadding1D"""
_LAYER_BY_LOWERCASE_NAME = {name.lower(): name for name in _ALLOWED_LAYERS.split()}


class Layer(Options):
    """A Keras layer and its arguments: `Flatten`, `{Dense: {units: 8}}` or `{type: Dense, units: 8}`."""

    model_config = ConfigDict(extra="allow")

    type: str
    """The name of a class in `keras.layers`."""
    layer: "Layer | None" = None
    """The layer that `Bidirectional` or `TimeDistributed` wraps."""

    @model_validator(mode="before")
    @classmethod
    def _normalize_notation(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"type": value}
        if isinstance(value, dict) and len(value) == 1 and "type" not in value:
            [(name, arguments)] = value.items()
            if not isinstance(arguments, dict | None):
                raise ValueError(f"name the arguments, as in {{{name}: {{units: 32}}}}")
            value = {"type": name, **(arguments or {})}
        if not (isinstance(value, dict) and "type" in value):
            raise ValueError("expected a layer such as Flatten or {Dense: {units: 32, activation: relu}}")
        name = str(value["type"])
        class_name = _LAYER_BY_LOWERCASE_NAME.get(name.lower().replace("_", ""))
        if class_name is None:
            hint = format_suggestion(name, _LAYER_BY_LOWERCASE_NAME.values(), 50)
            raise ValueError(f'"{name}" is not a layer that a config may use. {hint}')
        validate_no_mappings({key: argument for key, argument in value.items() if key != "layer"})
        for key in value.keys() & {"rate", "dropout", "recurrent_dropout"}:
            if not (isinstance(value[key], int | float) and 0 <= value[key] < 1):
                raise_validation_error({key: f"expected a fraction from 0 to below 1, got {value[key]!r}"})
        return value | {"type": class_name}

    def build(self) -> Any:
        from forecast_cli.networks.runtime import keras

        wrapped_layers = [self.layer.build()] if self.layer else []
        return getattr(keras.layers, self.type)(*wrapped_layers, **(self.model_extra or {}))


class Layers(NetworkBuilder):
    """A sequence of built-in Keras layers. The output layer is added automatically."""

    layers: Annotated[list[Layer], Field(max_length=200)]
    """The layers, in order. The first reads the past, of shape (lookback, channels), or a table's row. Future and
    static covariates enter at the output layer."""

    def build(self, inputs: dict[str, Any], shape: ModelShape) -> Any:
        from forecast_cli.networks.blocks import flatten_and_concatenate, get_main_input, get_side_inputs
        from forecast_cli.networks.model_factory import wrap_keras_errors
        from forecast_cli.networks.runtime import keras

        hidden = get_main_input(inputs)
        for index, layer in enumerate(self.layers):
            with wrap_keras_errors(f"model.layers.{index}", f"this {layer.type} on inputs of shape {hidden.shape[1:]}"):
                hidden = layer.build()(hidden)
        return keras.layers.Dense(shape.outputs)(flatten_and_concatenate([hidden, *get_side_inputs(inputs)]))
