"""Which models `fuse` rewrites, and that the result behaves like a Keras model."""

import sys
from importlib import import_module

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from forecast_cli import networks
from forecast_cli.networks.fused import fuse
from forecast_cli.networks.fused.kernel import RecurrentKernel
from tests.networks.support import assert_all_close, get_variable_values, make_random_array, set_variable_values

SEQUENCES = make_random_array(20, 6, 3)
TARGETS = SEQUENCES[:, -1, :1]

ignore_mask_warning = pytest.mark.filterwarnings("ignore:.*destroy the mask")


class UnserializableLayer(keras.Layer):
    """A custom layer that cannot be rebuilt from its config."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def build(self, shape):
        self.factor = self.add_weight(shape=(), initializer="ones")

    def call(self, x):
        return self.function(x) * self.factor


class SubclassedGRU(layers.GRU):
    pass


class SubclassedModel(keras.Sequential):
    pass


def make_functional(build_output):
    x = keras.Input((6, 3), batch_size=20)
    return keras.Model(x, build_output(x))


def make_sequential(*model_layers):
    return keras.Sequential([keras.Input((6, 3), batch_size=20), *model_layers])


def make_regularized_model():
    keras.utils.set_random_seed(0)
    gru = layers.GRU(5, dropout=0.2, recurrent_dropout=0.2, kernel_regularizer="l2")
    return keras.Sequential([keras.Input((6, 3)), gru, layers.Dense(1)])


UNSUPPORTED_MODELS = {
    "no recurrent layer": lambda: make_sequential(layers.Dense(2)),
    "mask": lambda: make_sequential(layers.Masking(), layers.GRU(2)),
    "masked bidirectional": lambda: make_sequential(layers.Masking(), layers.Bidirectional(layers.GRU(2))),
    "stateful": lambda: make_sequential(layers.GRU(2, stateful=True)),
    "initial state": lambda: make_functional(lambda x: layers.GRU(3)(x, initial_state=x[:, 0])),
    "constant initial state": lambda: make_functional(lambda x: layers.GRU(3)(x, initial_state=tf.ones((20, 3)))),
    "return_state": lambda: make_functional(layers.LSTM(2, return_state=True)),
    "unknown activation": lambda: make_sequential(layers.GRU(2, "gelu")),
    "unknown gate activation": lambda: make_sequential(layers.LSTM(2, recurrent_activation="softplus")),
    "dropout rate of 1": lambda: make_sequential(layers.GRU(2, dropout=1.0)),
    "float64": lambda: make_sequential(layers.GRU(2, dtype="float64")),
    "activity regularizer": lambda: make_sequential(layers.GRU(2, activity_regularizer="l2")),
    "generic RNN layer": lambda: make_sequential(layers.RNN(layers.GRUCell(2))),
    "subclassed layer": lambda: make_sequential(SubclassedGRU(2)),
    "subclassed model": lambda: SubclassedModel([keras.Input((6, 3)), layers.GRU(2)]),
}


@ignore_mask_warning
@pytest.mark.parametrize("case", UNSUPPORTED_MODELS)
def test_fuse_returns_unsupported_model_unchanged(case):
    model = UNSUPPORTED_MODELS[case]()
    assert fuse(model) is model


@ignore_mask_warning
def test_fused_layer_applies_mask_from_outside_its_nested_model():
    original = make_sequential(layers.Masking(), make_functional(layers.GRU(2)))
    x = SEQUENCES.copy()
    x[:, 4:] = 0
    np.testing.assert_allclose(fuse(original)(x), original(x), atol=1e-5)


def test_fuse_skips_model_that_is_faster_with_xla():
    model = make_sequential(layers.GRU(32))
    assert fuse(model, batch_size=16) is model
    assert fuse(model, batch_size=1024) is not model


def test_fuse_replaces_small_layer_together_with_large_one():
    original = make_sequential(layers.GRU(256, return_sequences=True), layers.GRU(1))
    fused = fuse(original, batch_size=128)
    assert all(new is not old for new, old in zip(fused.layers, original.layers, strict=True))


def test_fuse_returns_model_unchanged_on_gpu(monkeypatch):
    model = make_sequential(layers.GRU(2))
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda device_type: [device_type])
    assert fuse(model) is model


def test_fuse_imports_llvm_only_for_recurrent_layers(monkeypatch):
    # Import the package again with llvmlite blocked. A subprocess would take seconds to import TensorFlow.
    for name in [name for name in sys.modules if name.startswith(("forecast_cli.networks.fused", "llvmlite"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr(networks, "fused")
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    fuse_without_llvm = import_module("forecast_cli.networks.fused").fuse

    model = make_sequential(layers.Dense(1))
    assert fuse_without_llvm(model) is model
    with pytest.raises(ModuleNotFoundError, match="llvmlite"):
        fuse_without_llvm(make_sequential(layers.GRU(2)))


def test_fuse_preserves_variables_and_outputs_of_nested_shared_and_custom_layers():
    inputs = {"past": keras.Input((6, 3), name="past"), "static": keras.Input((3,), name="static")}
    shared = layers.GRU(3, return_sequences=True)
    nested = keras.Sequential([UnserializableLayer(tf.sin), layers.Bidirectional(layers.LSTM(4))])
    encoded = nested(shared(shared(inputs["past"]))[:, 1:] * 2)
    original = keras.Model(inputs, layers.Dense(1)(keras.ops.concatenate([encoded, inputs["static"]], axis=1)))
    fused, batch = fuse(original), {"past": SEQUENCES, "static": SEQUENCES[:, 0]}

    assert [id(variable) for variable in fused.variables] == [id(variable) for variable in original.variables]
    np.testing.assert_allclose(fused(batch), original(batch), atol=1e-5)
    operations = tf.function(fused).get_concrete_function(batch).graph.get_operations()
    assert not [operation for operation in operations if "While" in operation.type]


def test_original_model_can_be_saved_after_fuse(tmp_path):
    original = make_regularized_model()
    expected = fuse(original)(SEQUENCES)
    original.save(tmp_path / "model.keras")
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(SEQUENCES), expected, atol=1e-5)


def test_fuse_preserves_frozen_weights():
    original = make_sequential(layers.Bidirectional(layers.GRU(2)))
    original.layers[0].forward_layer.trainable = False
    assert len(fuse(original).trainable_weights) == 3


def test_keras_fit_gives_same_losses_and_weights_with_fused_model():
    def fit_losses_and_weights(should_fuse):
        original = make_regularized_model()
        model = fuse(original) if should_fuse else original
        if should_fuse:
            model.compile("sgd", "mse", steps_per_execution=2)
        else:
            model.compile("sgd", "mse", run_eagerly=True)  # For eight steps, tracing is slower.
        history = model.fit(SEQUENCES, TARGETS, batch_size=6, epochs=2, shuffle=False, verbose=0)
        return [history.history["loss"], *original.get_weights()]

    assert_all_close(fit_losses_and_weights(should_fuse=True), fit_losses_and_weights(should_fuse=False))


def test_training_skips_input_gradient_of_first_layer(monkeypatch):
    calls, run_backward = [], RecurrentKernel.run_backward

    def record_backward_call(kernel, operands, tape_id, y_gradient, needs_input_gradient):
        calls.append((kernel.spec.unit_count, needs_input_gradient))
        return run_backward(kernel, operands, tape_id, y_gradient, needs_input_gradient)

    monkeypatch.setattr(RecurrentKernel, "run_backward", record_backward_call)
    model = fuse(make_sequential(layers.GRU(5, return_sequences=True), layers.GRU(1)))
    model.compile("sgd", "mse", steps_per_execution=2)
    model.fit(SEQUENCES, TARGETS, batch_size=20, verbose=0)
    assert calls == [(1, True), (5, False)]


def test_restoring_variables_reproduces_training_loop_exactly():
    original = make_regularized_model()
    fused = fuse(original)

    @tf.function(input_signature=[tf.TensorSpec((None, 6, 3))])
    def run_training_loop(x):
        for _ in tf.range(3):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(fused(x, training=True) ** 2)
            weights = fused.trainable_weights
            for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
                weight.assign_sub(0.1 * gradient)

    initial_values = get_variable_values(original)
    run_training_loop(SEQUENCES)
    expected = get_variable_values(original)
    assert not any(map(np.array_equal, initial_values, expected))

    set_variable_values(original, initial_values)
    fused(SEQUENCES, training=False)  # Inference must not advance dropout's random state.
    run_training_loop(SEQUENCES)
    np.testing.assert_equal(get_variable_values(original), expected)
