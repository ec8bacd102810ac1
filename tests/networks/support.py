"""Models, inputs and assertions that the network tests share."""

from functools import partial

import numpy as np

from forecast_cli.monitor import Monitor
from forecast_cli.networks.runtime import keras

RECURRENT_LAYERS = {
    "rnn": keras.layers.SimpleRNN,
    "lstm": keras.layers.LSTM,
    "gru": keras.layers.GRU,
    "gru_reset_before": partial(keras.layers.GRU, reset_after=False),
}


def make_random_array(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def make_random_model(*layers, feature_count=3):
    """Stack `layers`, and randomize their biases too: Keras's zeros would hide a bias added to the wrong gate."""
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, feature_count)), *layers])
    for seed, weight in enumerate(model.trainable_weights):
        weight.assign(make_random_array(*weight.shape, seed=seed) * 0.6 / np.sqrt(max(weight.shape[0], 4)))
    return model


def get_variable_values(model):
    return [variable.numpy() for variable in model.variables]


def set_variable_values(model, values):
    for variable, value in zip(model.variables, values, strict=True):
        variable.assign(value)


def fit_forecaster(prepared, monitor=None, checkpoint_directory=None):
    """Fit the model of a `PreparedData`, without calibrating or scoring it."""
    return prepared.config.model_spec.fit(prepared.build_task(monitor or Monitor(), checkpoint_directory)).forecaster


def assert_all_close(actual_arrays, expected_arrays):
    for actual, expected in zip(actual_arrays, expected_arrays, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)
