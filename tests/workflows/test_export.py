"""An exported network gives the forecasts of `predict`, in a process that cannot import this package."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from forecast_cli.networks.runtime import keras
from tests.models.small_models import SMALL_MODELS
from tests.support import PANEL_COLUMNS, PROJECT_ROOT, make_config, make_seasonal_frame, make_table_frame

pytestmark = pytest.mark.usefixtures("no_plots")

SAVED_RUNS_DIRECTORY = PROJECT_ROOT / "tests/runs/saved/format-1"
INFERENCE_SCRIPT = """
import gc, json, sys
gc.disable()  # This speeds up the import of TensorFlow.
sys.modules["forecast_cli"] = None
import numpy as np
forecasts = {}
for path in sys.argv[1:]:
    inputs = dict(np.load(path + ".npz"))
    if path.endswith(".keras"):
        import keras
        forecasts[path] = np.asarray(keras.saving.load_model(path)(inputs)).ravel().tolist()
    else:
        import onnxruntime
        forecasts[path] = onnxruntime.InferenceSession(path).run(["forecast"], inputs)[0].ravel().tolist()
print(json.dumps(forecasts))
"""


def get_feature_values(frame, feature_name):
    if feature_name in frame:
        return frame[feature_name]
    column, _, label = feature_name.partition("=")
    return frame[column] == label


def build_raw_inputs(signature, history, future):
    """Build the model's inputs from its signature and the user's rows alone."""
    inputs = {}
    for entry in signature["inputs"]:
        if entry["name"] == "series":
            inputs["series"] = np.arange(len(entry["columns"]), dtype=np.int32)
            continue
        frame = future if entry["name"] == "future" else history
        values = np.column_stack([get_feature_values(frame, name) for name in entry["columns"]]).astype(np.float32)
        if "shop" in frame:
            values = values.reshape(frame.shop.nunique(), -1, len(entry["columns"]))
            values = values[:, -1] if entry["name"] == "static" else values[:, -entry["shape"][1] :]
        inputs[entry["name"]] = values
    return inputs


@pytest.mark.parametrize("format", ["keras", "onnx"])
def test_exported_network_matches_predict_without_this_package(format):
    if format == "onnx":
        pytest.importorskip("tf2onnx")
    frame = pd.read_csv(SAVED_RUNS_DIRECTORY / "series.csv", parse_dates=["date"])
    angle = 2 * np.pi * frame.date.dt.day_of_week / 7
    features = frame.assign(**{"day_of_week=sin": np.sin(angle), "day_of_week=cos": np.cos(angle)})
    history, future = features[frame.y.notna()], features[frame.y.isna()]
    expected_forecasts = {}

    def export_run(name, run, forecasts, history, future=None):
        path = f"{name}.{format}"
        np.savez(f"{path}.npz", **build_raw_inputs(run.export(path), history, future))
        expected_forecasts[path] = forecasts.forecast.tolist()

    # The saved runs cover the architectures without training. test_saved_runs.py holds `predict` to expected.csv.
    for name in ("gru", "lstm", "conv", "tcn", "nhits", "patchtst"):
        run = forecast.open_run(SAVED_RUNS_DIRECTORY / name)
        export_run(name, run, pd.read_csv(run.path / "expected.csv"), history, future)
    transform = {"log": True, "center": "last", "rescale": True}
    run = forecast.train(make_config(SMALL_MODELS["dense"], PANEL_COLUMNS, transform=transform), frame)
    export_run("transformed", run, run.predict(), history, future)
    run = forecast.train(make_config(SMALL_MODELS["dense"], {"layout": "table"}), make_table_frame())
    export_run("table", run, run.predict(make_table_frame(5)), make_table_frame(5))

    command = [sys.executable, "-c", INFERENCE_SCRIPT, *expected_forecasts]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    exported_forecasts = json.loads(result.stdout)
    for path, expected in expected_forecasts.items():
        assert exported_forecasts[path] == pytest.approx(expected, rel=1e-5, abs=1e-4), path


def test_export_rejects_model_that_is_not_a_network():
    with pytest.raises(forecast.InputError, match="trees cannot be exported"):
        forecast.open_run(SAVED_RUNS_DIRECTORY / "trees").export("model.keras")


def test_export_distinguishes_data_column_from_calendar_feature_of_same_name():
    frame = make_seasonal_frame(300).assign(month=lambda rows: rows.date.dt.month, weekend=np.arange(300) * 3.0)
    dataset = {"past": ["month", "weekend"], "calendar": ["month", "weekend"]}
    run = forecast.train(make_config(SMALL_MODELS["dense"], dataset, train={"epochs": 1}), frame[:-3])
    signature = run.export("model.keras")
    angle = 2 * np.pi * (frame.month - 1) / 12
    is_weekend = frame.date.dt.day_of_week > 4
    features = frame.assign(
        **{"month=sin": np.sin(angle), "month=cos": np.cos(angle), "weekend (calendar)": is_weekend}
    )
    rows = {"past": features[-17:-3], "future": features[-3:]}
    inputs = {
        entry["name"]: rows[entry["name"]][entry["columns"]].to_numpy("float32")[None] for entry in signature["inputs"]
    }
    exported_forecasts = np.ravel(keras.saving.load_model("model.keras")(inputs))
    assert exported_forecasts == pytest.approx(run.predict().forecast.to_numpy(), rel=1e-5)
