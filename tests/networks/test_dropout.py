"""The statistics and random state of `HashDropout`."""

import numpy as np
import pytest

from forecast_cli.networks.dropout import replace_dropout_layers
from forecast_cli.networks.runtime import keras, tf
from tests.networks.support import get_variable_values, set_variable_values

ONES = np.ones((400, 500), np.float32)


def make_dropout_model(rate, seed=1, **options):
    return keras.Sequential([keras.Input((500,)), keras.layers.Dropout(rate, seed=seed, **options)])


@pytest.mark.parametrize("rate", [0.01, 0.2, 0.5, 0.9])
def test_hash_dropout_drops_at_rate_and_rescales_the_rest(rate):
    model = replace_dropout_layers(make_dropout_model(rate))
    values = model(ONES, training=True).numpy()
    assert np.unique(values) == pytest.approx([0, 1 / (1 - rate)])
    assert (values == 0).mean() == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / ONES.size))
    assert (model(ONES, training=False).numpy() == 1).all()


def test_hash_dropout_masks_are_uncorrelated_across_positions_steps_and_seeds():
    def sample_centered_mask(model):
        return model(ONES, training=True).numpy().ravel() - 1

    model = replace_dropout_layers(make_dropout_model(0.5))
    mask, next_step_mask = sample_centered_mask(model), sample_centered_mask(model)
    other_seed_mask = sample_centered_mask(replace_dropout_layers(make_dropout_model(0.5, seed=2)))
    for other_mask, min_lag in ((mask, 1), (next_step_mask, 0), (other_seed_mask, 0)):
        correlation_by_lag = np.fft.irfft(np.fft.rfft(mask) * np.fft.rfft(other_mask).conj()) / ONES.size
        assert np.abs(correlation_by_lag[min_lag:]).max() < 6 / np.sqrt(ONES.size)


def test_hash_dropout_keeps_random_state_in_original_variables_with_or_without_xla():
    original = make_dropout_model(0.3)
    replaced = replace_dropout_layers(original)
    assert replaced is not original
    initial_values = get_variable_values(original)
    expected = replaced(ONES, training=True).numpy()
    set_variable_values(original, initial_values)
    assert (tf.function(lambda: replaced(ONES, training=True), jit_compile=True)().numpy() == expected).all()


def test_replace_dropout_layers_skips_layer_with_noise_shape():
    original = make_dropout_model(0.3, noise_shape=(None, 1))
    assert replace_dropout_layers(original) is original
