"""Export of a trained network with its preprocessing included, using only built-in Keras operations.

This repeats in Keras the scaling that `Preprocessor` and `Windows` do in NumPy. A test checks that both give the same
forecasts.
"""

from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.errors import InputError
from forecast_cli.networks.blocks import Tensor, get_input_shapes
from forecast_cli.networks.runtime import keras, suppress_native_stderr, tf
from forecast_cli.preprocessing.encoded_dataset import EncodedDataset
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.transform import Transform
from forecast_cli.windows.windows import MIN_WINDOW_SCALE

_NO_LOWER_BOUND = -1e30
_ONNX_OPSET = 17


def build_export_model(
    model: Any,
    shape: ModelShape,
    transform: Transform,
    encoded: EncodedDataset,
    feature_center: np.ndarray,
    feature_scale: np.ndarray,
) -> Any:
    """Wrap `model` in a Keras model that maps unscaled inputs to point forecasts in original units.

    The result has the inputs of `model`, followed by an integer index `series` if there are several series. Its
    output, `forecast`, has shape (windows, horizon, targets).

    Args:
        model: The trained network, which works on scaled values.
        shape: The sizes that `model` was built for.
        transform: The window transform that `model` was trained with.
        encoded: The source of the targets' scaling and statistics.
        feature_center: The offset of each feature, with shape (series, len(encoded.feature_sources)).
        feature_scale: The scale of each feature, with the same shape.
    """
    ops = keras.ops
    raw_inputs = {name: keras.Input(input_shape, name=name) for name, input_shape in get_input_shapes(shape).items()}
    series = keras.Input((), dtype="int32", name="series") if len(feature_center) > 1 else None

    def scale_features(values: Tensor, columns: slice) -> Tensor:
        centered = ops.subtract(values, _select_series(feature_center[:, columns], series))
        return ops.divide(centered, _select_series(feature_scale[:, columns], series))

    inputs, window_offset, window_scale = {}, 0.0, 1.0
    if "past" in raw_inputs:
        target_history = _scale_targets(raw_inputs["past"][:, :, : shape.targets], encoded, series)
        window_offset, window_scale = _compute_window_normalization(target_history, transform)
        inputs["past"] = (target_history - window_offset) / window_scale
        if shape.channels > shape.targets:
            covariates = scale_features(raw_inputs["past"][:, :, shape.targets :], slice(shape.targets, shape.channels))
            inputs["past"] = ops.concatenate([inputs["past"], covariates], axis=2)
    if "future" in raw_inputs:
        inputs["future"] = scale_features(raw_inputs["future"], slice(shape.channels - shape.future, shape.channels))
    if "static" in raw_inputs:
        inputs["static"] = scale_features(raw_inputs["static"][:, None], slice(shape.channels, None))[:, 0]

    # The first quantile is the median.
    forecast = ops.reshape(model(inputs), (-1, shape.horizon, shape.targets, shape.quantiles))[:, :, :, 0]
    forecast = _unscale_targets(forecast * window_scale + window_offset, encoded, series)

    # A target is bounded at zero unless it was negative in the training data or is negative in this window.
    lower_bound = _select_series(np.where(encoded.statistics.minimum >= 0, 0, _NO_LOWER_BOUND), series)
    if "past" in raw_inputs:
        window_minimum = ops.min(raw_inputs["past"][:, :, : shape.targets], axis=1, keepdims=True)
        lower_bound = ops.add(lower_bound, ops.cast(window_minimum < 0, "float32") * _NO_LOWER_BOUND)
    output = keras.layers.Identity(name="forecast")(ops.maximum(forecast, lower_bound))
    if series is not None:
        raw_inputs["series"] = series
    return keras.Model(raw_inputs, output)


def _select_series(table: np.ndarray, series: Tensor | None) -> Tensor:
    """Select each window's row of a (series, columns) table. The result broadcasts to (windows, steps, columns)."""
    if series is None:
        return table[:, None].astype(np.float32)
    lookup = keras.layers.Embedding(*table.shape, weights=table.astype(np.float32), trainable=False)
    return lookup(series)[:, None]


def _scale_targets(targets: Tensor, encoded: EncodedDataset, series: Tensor | None) -> Tensor:
    if encoded.log_shift is not None:
        targets = keras.ops.log(keras.ops.maximum(targets, 0.0) + _select_series(encoded.log_shift, series))
    return (targets - _select_series(encoded.center, series)) / _select_series(encoded.scale, series)


def _unscale_targets(scaled: Tensor, encoded: EncodedDataset, series: Tensor | None) -> Tensor:
    targets = scaled * _select_series(encoded.scale, series) + _select_series(encoded.center, series)
    if encoded.log_shift is not None:
        targets = keras.ops.exp(targets) - _select_series(encoded.log_shift, series)
    return targets


def _compute_window_normalization(target_history: Tensor, transform: Transform) -> tuple[Tensor, Tensor]:
    """Return the offset and scale of each window. Each has shape (windows, 1, targets), or is a constant."""
    ops = keras.ops
    mean = ops.mean(target_history, axis=1, keepdims=True)
    offset, scale = 0.0, 1.0
    if transform.center == "last":
        offset = target_history[:, -1:]
    elif transform.center == "mean":
        offset = mean
    if transform.rescale:
        scale = ops.sqrt(ops.mean(ops.square(target_history - mean), axis=1, keepdims=True) + MIN_WINDOW_SCALE**2)
    return offset, scale


def find_custom_layers(model: Any) -> list[str]:
    """Return the class names of the layers in `model` that Keras cannot load without the user's code."""
    return [
        type(layer).__name__
        for layer in model._flatten_layers()
        if not type(layer).__module__.startswith("keras.") or isinstance(layer, keras.layers.Lambda)
    ]


def write_onnx(model: Any, path: Path) -> None:
    """Convert a model from `build_export_model` to ONNX. Raise `InputError` if it has an unsupported operation."""
    try:
        import tf2onnx
    except ImportError:
        raise InputError(
            'ONNX needs tf2onnx. Install the extra from the project directory: pip install ".[onnx]"'
        ) from None
    import onnx

    _register_erfc_converter()
    signature = [tf.TensorSpec(tensor.shape, tensor.dtype, name) for name, tensor in model.input.items()]
    function = tf.function(
        lambda *values: {"forecast": model(dict(zip(model.input, values, strict=True)), training=False)}
    )
    with suppress_native_stderr():
        onnx_model, _ = tf2onnx.convert.from_function(function, signature, opset=_ONNX_OPSET)
    try:
        onnx.checker.check_model(onnx_model)
    except onnx.checker.ValidationError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"this network cannot be converted to ONNX ({reason}). Use --format keras.") from None
    path.write_bytes(onnx_model.SerializeToString())


def _register_erfc_converter() -> None:
    """Make tf2onnx convert `Erfc(x)` to `1 - Erf(x)`. GELU uses `Erfc`, and ONNX has only `Erf`."""
    from tf2onnx.handler import tf_op

    @tf_op("Erfc")
    class _ErfcConverter:
        @classmethod
        def version_9(cls, graph: Any, node: Any, **options: Any) -> None:  # tf2onnx reads the opset from this name.
            one = graph.make_const(f"{node.name}/one", np.ones((), np.float32))
            node.type = "Sub"
            graph.replace_inputs(node, [one.output[0], graph.make_node("Erf", node.input).output[0]])
