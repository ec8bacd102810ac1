"""Construction of Keras models and optimizers, with Keras's exceptions converted to config errors."""

import random
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from forecast_cli.config.training import TrainOptions
from forecast_cli.errors import InputError, format_suggestion
from forecast_cli.networks.blocks import Inputs, Tensor, get_input_shapes, get_output_sizes
from forecast_cli.networks.runtime import keras
from forecast_cli.windows.model_shape import ModelShape

MAX_PARAMETERS = 250_000_000
MAX_BATCH_ACTIVATIONS = 1_000_000_000
"""The limit on the output values of all layers for one batch."""

_ANSI_STYLE_PATTERN = r"\x1b\[\d+m"


@contextmanager
def wrap_keras_errors(key: str, description: str) -> Iterator[None]:
    """Convert an argument error in the block to an `InputError` at config `key`, about building `description`."""
    try:
        yield
    except (ValueError, TypeError, NotImplementedError, OverflowError) as error:
        message = re.sub(_ANSI_STYLE_PATTERN, "", str(error)).split("\n\nArguments received")[0]
        raise InputError(f"Keras cannot build {description}: {' '.join(message.split()):.400}", key) from None


@contextmanager
def preserve_random_state() -> Iterator[None]:
    """Restore the global random generators of Python and NumPy after the block, since Keras seeds and uses them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def build_model(
    build_output: Callable[[Inputs, ModelShape], Tensor],
    shape: ModelShape,
    seed: int = 0,
    batch_size: int = 1,
    is_user_code: bool = False,
) -> Any:
    """Build a Keras model. Raise `InputError` if Keras rejects it or it exceeds the size limits.

    This seeds the global random generators, so call it inside `preserve_random_state`.

    Args:
        build_output: Applies layers to the inputs, and returns a tensor of shape (windows, shape.outputs).
        shape: The sizes of the inputs and the output.
        seed: The seed of the initial weights and of dropout.
        batch_size: The number of windows in a training batch, for the check against `MAX_BATCH_ACTIVATIONS`.
        is_user_code: Whether `build_output` calls a user's function, which may need allocated weights.
    """

    def create_model() -> Any:
        keras.utils.set_random_seed(seed)
        inputs = {name: keras.Input(input_shape, name=name) for name, input_shape in get_input_shapes(shape).items()}
        with wrap_keras_errors("model", "this model"):
            return keras.Model(inputs, build_output(inputs, shape))

    keras.config.set_dtype_policy("float32")
    # A dry run allocates no weights, so an oversized model is rejected before it exhausts memory.
    dry_run_model = None
    try:
        with keras.StatelessScope(initialize_variables=False):
            dry_run_model = create_model()
    except InputError:
        # A user's function may call `compile` or `adapt`, which need weights. Any other error is raised again below.
        if not is_user_code:
            raise
    finally:
        keras.backend.clear_session(free_memory=False)
    if dry_run_model is not None:
        _validate_model_size(dry_run_model, batch_size)
    model = create_model()
    if dry_run_model is None:
        _validate_model_size(model, batch_size)
    return model


def discard_compilation(model: Any) -> None:
    """Undo `compile` on `model` and its nested models.

    Training follows the `train:` section, so a clone or an export must not include an optimizer that a builder set.
    """
    for layer in model._flatten_layers():
        if isinstance(layer, keras.Model) and layer.compiled:
            layer.compiled = False
            layer.optimizer = None


def _validate_model_size(model: Any, batch_size: int) -> None:
    parameter_count = model.count_params()
    if parameter_count > MAX_PARAMETERS:
        raise InputError(
            f"this model has {parameter_count:,} parameters; the limit is {MAX_PARAMETERS:,}.\n"
            "Use fewer units, or a shorter window.lookback.",
            "model",
        )
    activation_count = batch_size * sum(get_output_sizes(model.layers))
    if activation_count > MAX_BATCH_ACTIVATIONS:
        raise InputError(
            f"a batch of {batch_size:,} windows holds {activation_count:,} values in this model; "
            f"the limit is {MAX_BATCH_ACTIVATIONS:,}.\nLower train.batch_size.",
            "train.batch_size",
        )


def build_optimizer(options: TrainOptions) -> Any:
    """Create the Keras optimizer that `options` names. Raise `InputError` for an unknown name or argument."""
    # The suffix excludes the base class and wrappers such as `LossScaleOptimizer`.
    optimizer_classes = {
        name.lower(): value
        for name, value in vars(keras.optimizers).items()
        if isinstance(value, type) and issubclass(value, keras.Optimizer) and not name.endswith("Optimizer")
    }
    name = options.optimizer.name
    if name.lower() not in optimizer_classes:
        hint = format_suggestion(name, optimizer_classes)
        raise InputError(f'there is no optimizer "{name}". {hint}', "train.optimizer")
    arguments = {"global_clipnorm": options.clip_norm} | (options.optimizer.model_extra or {})
    with wrap_keras_errors("train.optimizer", "this optimizer"):
        return optimizer_classes[name.lower()](learning_rate=options.learning_rate, **arguments)
