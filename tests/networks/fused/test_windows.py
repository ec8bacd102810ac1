"""Windows that the kernels read in place give the same results as gathered copies."""

from unittest.mock import create_autospec

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from forecast_cli.networks.fused import array_handles, fuse, kernel
from forecast_cli.networks.fused.sequences import SequenceBatch
from forecast_cli.networks.model_factory import build_model
from forecast_cli.networks.network import Network
from tests.networks.support import (
    RECURRENT_LAYERS,
    assert_all_close,
    fit_forecaster,
    make_random_array,
    make_random_model,
)
from tests.support import PANEL_COLUMNS, make_panel_frame, prepare_data

GRU_MODEL = {"builder": "gru", "units": [8]}
CONV_GRU_MODEL = {"builder": "layers", "layers": [{"Conv1D": {"filters": 4, "kernel_size": 3}}, {"GRU": {"units": 8}}]}
LOOKBACK = 12
BATCH_SIZE_HINT = 4_096
"""Large enough that `fuse` replaces the layers of a small model on short windows."""


def build_network_and_windows(model=GRU_MODEL, every=1, build_output=None, **sections):
    window = {"lookback": LOOKBACK, "horizon": 2, "every": every}
    prepared = prepare_data(make_panel_frame(), model, PANEL_COLUMNS, window=window, **sections)
    windows = prepared.config.model_spec.transform_windows(prepared.fit_windows[0])
    keras_model = build_model(build_output or prepared.config.model.build, windows.shape)
    network = Network(keras_model, windows.shape, BATCH_SIZE_HINT)
    assert network.fused_model is not network.model
    return network, windows


def assert_predict_matches_keras(network, windows):
    inputs = {"past": windows.gather_past(), "future": windows.gather_future(), "static": windows.gather_static()}
    expected = np.asarray(network.model(inputs)).reshape(len(windows), 2, 1, 1)
    np.testing.assert_allclose(network.predict(windows), expected, atol=2e-5)


def predict_from_handles(model, table, start_rows, step_count, row_stride):
    graph = tf.function(
        lambda handles: model(array_handles.gather_from_handles(handles, step_count, table.shape[1])), autograph=False
    )
    with array_handles.register_array(table, np.asarray(start_rows), row_stride) as handles:
        return graph(handles).numpy()


def spy_on_method(monkeypatch, owner, name):
    method = getattr(owner, name)
    spy = create_autospec(method, side_effect=method)
    monkeypatch.setattr(owner, name, spy)
    return spy


@pytest.mark.parametrize(
    "options",
    [{}, {"every": 3}, {"transform": {"center": "last", "rescale": True}}, {"model": CONV_GRU_MODEL}],
    ids=["default", "strided", "normalized", "convolution"],
)
def test_predict_matches_keras_with_and_without_padded_windows(options):
    network, windows = build_network_and_windows(**options)
    assert 0 < len(windows.drop_padded()) < len(windows)
    assert_predict_matches_keras(network, windows)
    assert_predict_matches_keras(network, windows.drop_padded())


@pytest.mark.parametrize(("model", "expects_copy"), [(GRU_MODEL, False), (CONV_GRU_MODEL, True)])
def test_predict_copies_windows_only_for_unfused_layers(model, expects_copy, monkeypatch):
    to_array = spy_on_method(monkeypatch, SequenceBatch, "to_array")
    network, windows = build_network_and_windows(model)
    network.predict(windows.drop_padded())
    assert to_array.called == expects_copy


@pytest.mark.parametrize("model", [GRU_MODEL | {"bidirectional": True, "units": [8, 4]}, CONV_GRU_MODEL])
def test_training_from_handles_matches_unfused_training(model, monkeypatch):
    window = {"lookback": 5, "horizon": 2, "every": 2}
    train = {"epochs": 2, "batch_size": 128, "optimizer": "sgd", "learning_rate": 0.1}
    split = {"validation": 0}  # Without validation windows, no inference graph is traced.
    prepared = prepare_data(make_panel_frame(), model, PANEL_COLUMNS, window=window, train=train, split=split)

    # Without a batch size, `fuse` replaces the layers of even a small model.
    monkeypatch.setattr("forecast_cli.networks.network.fuse", lambda model, batch_size: fuse(model))
    fused_network = fit_forecaster(prepared).network
    assert fused_network.fused_model is not fused_network.model
    monkeypatch.setattr("forecast_cli.networks.network.fuse", lambda model, batch_size: model)
    assert_all_close(fused_network.model.get_weights(), fit_forecaster(prepared).network.model.get_weights())


@pytest.mark.parametrize("layer_name", RECURRENT_LAYERS)
@pytest.mark.parametrize(
    "options", [{"units": 32}, {"units": 21, "go_backwards": True, "use_bias": False, "return_sequences": True}]
)
def test_shared_input_projection_is_bit_identical(layer_name, options, monkeypatch):
    original = make_random_model(RECURRENT_LAYERS[layer_name](**options))
    fused, table, start_rows = fuse(original), make_random_array(120, 3), np.arange(5, 70)
    copies = np.stack([table[start : start + 40 : 2] for start in start_rows])
    monkeypatch.setattr(kernel, "_MIN_SHARED_MULTIPLICATIONS", 0)
    shared_run = spy_on_method(monkeypatch, kernel.RecurrentKernel, "_run_with_shared_projection")
    actual = predict_from_handles(fused, table, start_rows, step_count=20, row_stride=2)
    np.testing.assert_array_equal(actual, fused(copies))
    np.testing.assert_allclose(actual, original(copies), atol=2e-5)
    assert shared_run.call_count == 1


@pytest.mark.parametrize(
    ("start_row", "row_stride", "message"),
    [
        (-1, 1, r"Row range \[-1, 5\) is out of bounds for row_count=10"),
        (6, 1, r"Row range \[0, 11\) is out of bounds for row_count=10"),
        (2, 2, r"Row range \[0, 11\) is out of bounds for row_count=10"),
        (9, -1, "got row_stride=-1"),
    ],
)
def test_fused_layer_rejects_rows_outside_the_table(start_row, row_stride, message):
    fused = fuse(make_random_model(layers.GRU(5)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        predict_from_handles(fused, make_random_array(10, 3), [0, start_row], step_count=5, row_stride=row_stride)


def test_predict_matches_keras_for_nested_model_with_shared_layer():
    def build_output(inputs, shape):
        shared, window = layers.GRU(8), keras.Input(inputs["past"].shape[1:])
        nested = keras.Model(window, [shared(window), shared(window[:, LOOKBACK // 2 :])])
        side_inputs = [layers.Flatten()(inputs[name]) for name in ("future", "static")]
        return layers.Dense(shape.outputs)(layers.Concatenate()([*nested(inputs["past"]), *side_inputs]))

    network, windows = build_network_and_windows(build_output=build_output)
    assert_predict_matches_keras(network, windows.drop_padded()[::3])
