"""The fused layers compute the same outputs and gradients as Keras's layers."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from forecast_cli.networks.fused import fuse
from forecast_cli.networks.fused.target import get_host_target
from tests.networks.support import (
    RECURRENT_LAYERS,
    get_variable_values,
    make_random_array,
    make_random_model,
    set_variable_values,
)

LAYER_OPTIONS = {
    "units": [1, 5, 16, 32, 37, 70, 130],
    "activation": ["tanh", "relu", "sigmoid", "elu", "linear"],
    "recurrent_activation": ["sigmoid", "tanh"],
    "use_bias": [True, False],
    "dropout": [0.0, 0.3],
    "recurrent_dropout": [0.0, 0.4],
    "return_sequences": [False, True],
    "go_backwards": [False, True],
}
CALL_OPTIONS = {
    "batch_size": [1, 16, 17, 150],
    "step_count": [1, 4, 5, 11],
    "feature_count": [1, 3, 14, 16, 67],
    "training": [True, False],
    "batch_size_hint": [16, 128],
}
CASES_PER_LAYER = 5


def generate_cases():
    """Yield random combinations of options, with each option's values sampled without replacement.

    So every value is tested, and every layer type is tested with each activation and both values of each flag.
    """
    generator = random.Random(0)
    options = LAYER_OPTIONS | CALL_OPTIONS
    remaining_values = {name: [] for name in options}
    for layer_name in RECURRENT_LAYERS:
        for index in range(CASES_PER_LAYER):
            for name, values in options.items():
                if not remaining_values[name]:
                    remaining_values[name] = generator.sample(values, len(values))
            case = {name: values.pop() for name, values in remaining_values.items()}
            yield pytest.param(layer_name, case, id=f"{layer_name}-{index}")


def compute_output_and_gradients(model, x, training=True):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = model(x, training=training)
        loss = tf.reduce_sum(y * make_random_array(*y.shape, seed=1))
    return [y, *tape.gradient(loss, [x, *model.trainable_weights])]


def compute_result_bytes(model, x):
    return [tensor.numpy().tobytes() for tensor in compute_output_and_gradients(model, x)]


def assert_close_for_magnitude(actual_arrays, expected_arrays):
    for actual, expected in zip(actual_arrays, expected_arrays, strict=True):
        tolerance = 2e-5 * max(1, np.abs(expected).max())
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def assert_fused_matches_keras(original, x, training=True, batch_size_hint=128, use_graph=False):
    fused, x = fuse(original, batch_size=batch_size_hint), tf.constant(x)
    assert fused is not original
    initial_values = get_variable_values(original)
    expected = compute_output_and_gradients(original, x, training)
    set_variable_values(original, initial_values)  # Restore dropout's random state.
    compute = tf.function(compute_output_and_gradients) if use_graph else compute_output_and_gradients
    assert_close_for_magnitude(compute(fused, x, training), expected)


@pytest.mark.parametrize(("layer_name", "case"), list(generate_cases()))
def test_fused_layer_matches_keras_across_shapes_and_options(layer_name, case):
    options = {name: case[name] for name in LAYER_OPTIONS}
    if layer_name == "rnn":
        del options["recurrent_activation"]
    original = make_random_model(RECURRENT_LAYERS[layer_name](seed=1, **options), feature_count=case["feature_count"])
    x = make_random_array(case["batch_size"], case["step_count"], case["feature_count"])
    assert_fused_matches_keras(original, x, case["training"], case["batch_size_hint"])


@pytest.mark.parametrize("layer_name", RECURRENT_LAYERS)
def test_stack_with_dropout_matches_keras(layer_name):
    layer_class, options = RECURRENT_LAYERS[layer_name], {"dropout": 0.2, "recurrent_dropout": 0.3, "seed": 2}
    original = make_random_model(layer_class(20, return_sequences=True, **options), layer_class(40, **options))
    assert_fused_matches_keras(original, make_random_array(19, 6, 3))


@pytest.mark.parametrize(
    ("merge_mode", "return_sequences"),
    [("concat", False), ("concat", True), ("sum", True), ("ave", False), ("mul", True)],
)
def test_bidirectional_matches_keras(merge_mode, return_sequences):
    layer = layers.GRU(6, return_sequences=return_sequences, dropout=0.2, seed=3)
    original = make_random_model(layers.Bidirectional(layer, merge_mode=merge_mode))
    assert_fused_matches_keras(original, make_random_array(4, 5, 3))


def test_bidirectional_with_reversed_first_layer_matches_keras():
    first = layers.GRU(6, return_sequences=True, go_backwards=True)
    second = layers.GRU(6, return_sequences=True)
    original = make_random_model(layers.Bidirectional(first, backward_layer=second))
    assert_fused_matches_keras(original, make_random_array(4, 5, 3))


@pytest.mark.parametrize("training", [True, False])
def test_graph_computes_input_gradient_of_first_layer_on_request(training):
    assert_fused_matches_keras(make_random_model(layers.GRU(5)), make_random_array(4, 5, 3), training, use_graph=True)


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "elu"])
def test_saturated_activation_matches_keras(activation):
    x = np.linspace(-60, 60, 4001, dtype="float32").reshape(-1, 1, 1)
    original = make_random_model(layers.SimpleRNN(1, activation, use_bias=False), feature_count=1)
    original.weights[0].assign([[1.0]])
    np.testing.assert_allclose(fuse(original)(x), original(x), rtol=0, atol=5e-7)


@pytest.mark.parametrize("layer_name", RECURRENT_LAYERS)
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_nan_propagates_only_within_its_row(layer_name, activation):
    x = make_random_array(5, 4, 3)
    x[4, 1, 0] = np.nan
    fused = fuse(make_random_model(RECURRENT_LAYERS[layer_name](5, activation)))
    y, x_gradient, *_ = compute_output_and_gradients(fused, tf.constant(x))
    assert np.isnan(y[4]).all()
    assert np.isfinite(y[:4]).all()
    assert np.isfinite(x_gradient[:4]).all()


def test_denormals_are_flushed_only_inside_the_kernel():
    original = make_random_model(layers.SimpleRNN(1, "linear", use_bias=False), feature_count=1)
    original.weights[0].assign([[1e-20]])
    x = np.full((1, 1, 1), 1e-20, "float32")
    assert fuse(original)(x).numpy().item() == 0
    assert (x * x).item() > 0


def test_results_are_bit_identical_for_any_thread_count(monkeypatch):
    fused, x = fuse(make_random_model(layers.LSTM(32))), tf.constant(make_random_array(300, 40, 3))
    results = []
    for thread_count in (1, 2, 5):
        monkeypatch.setattr(tf.config.threading, "get_intra_op_parallelism_threads", lambda count=thread_count: count)
        results.append(compute_result_bytes(fused, x))
    assert results[0] == results[1] == results[2]


def test_fused_model_is_thread_safe():
    fused = fuse(make_random_model(layers.LSTM(32)))
    batches = [tf.constant(make_random_array(100 + index, 40, 3, seed=index)) for index in range(12)]
    with ThreadPoolExecutor(4) as pool:
        concurrent_results = list(pool.map(lambda x: compute_result_bytes(fused, x), batches))
    assert concurrent_results == [compute_result_bytes(fused, x) for x in batches]


@pytest.mark.parametrize("pass_count", [2, 5])
def test_gradients_are_correct_after_several_forward_passes(pass_count):
    def compute_gradients_twice(model):
        batches = [make_random_array(4, 5, 3, seed=seed) for seed in range(pass_count)]
        with tf.GradientTape(persistent=True) as tape:
            loss = sum(tf.reduce_sum(model(x, training=True)) for x in batches)
        return [*tape.gradient(loss, model.trainable_weights), *tape.gradient(loss, model.trainable_weights)]

    original = make_random_model(layers.GRU(5))
    assert_close_for_magnitude(compute_gradients_twice(fuse(original)), compute_gradients_twice(original))


def test_fused_layer_rejects_wrong_feature_count():
    layer = fuse(make_random_model(layers.GRU(5))).layers[0]
    with pytest.raises(ValueError, match=r"shape \(4, 5, 2\), but \(4, 5, 3\)"):
        layer(make_random_array(4, 5, 2))


def test_empty_batch_gives_empty_output_and_zero_gradients():
    y, _, *weight_gradients = compute_output_and_gradients(fuse(make_random_model(layers.GRU(5))), tf.zeros((0, 4, 3)))
    assert y.shape == (0, 5)
    assert not any(np.any(gradient) for gradient in weight_gradients)


@pytest.mark.skipif(
    not get_host_target().is_x86 or get_host_target().lane_count < 16,
    reason="the other tests already run without AVX-512",
)
def test_avx2_kernels_match_keras():
    script = (
        "import sys, pytest; from forecast_cli.networks.fused.target import get_host_target;"
        "assert get_host_target().lane_count == 8;"
        f"sys.exit(pytest.main([{__file__!r}, '-q', '-p', 'no:cacheprovider', '-k', 'stack_with_dropout']))"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
