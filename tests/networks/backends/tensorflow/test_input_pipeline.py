"""The two input pipelines deliver the same batches."""

import numpy as np
import pytest

from forecast_cli.networks.backends.tensorflow.input_pipeline import DeviceInputPipeline, HostInputPipeline
from forecast_cli.networks.model_factory import build_model
from forecast_cli.networks.network import Network
from forecast_cli.networks.runtime import keras
from tests.support import PANEL_COLUMNS, make_panel_frame, prepare_data


@pytest.mark.parametrize("transform", [{}, {"log": True}, {"targets_only": True}])
def test_device_pipeline_matches_host_pipeline(transform):
    frame = make_panel_frame()
    frame.loc[60:90:7, "y"] = np.nan
    window = {"lookback": 5, "every": 2, "lead": 3, "horizon": 4}
    prepared = prepare_data(frame, "dense", PANEL_COLUMNS, window=window, transform=transform)
    padded_windows = prepared.fit_windows[0]
    windows = prepared.config.model_spec.transform_windows(padded_windows).drop_padded()
    assert DeviceInputPipeline.supports_windows(windows)
    assert not DeviceInputPipeline.supports_windows(padded_windows)

    network = Network(build_model(prepared.config.model.build, windows.shape), windows.shape, batch_size=8)
    host_pipeline, device_pipeline = HostInputPipeline(network, windows), DeviceInputPipeline(network, windows)
    indices = np.arange(len(windows))[::-1]
    with host_pipeline.open_arrays(indices) as expected, device_pipeline.open_arrays(indices) as device_arrays:
        actual = keras.tree.map_structure(np.asarray, device_pipeline.build_batch(device_arrays))
        np.testing.assert_equal(actual, expected)
