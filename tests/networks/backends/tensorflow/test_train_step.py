"""Compiled calls of several training steps give the same result as single uncompiled steps."""

from unittest.mock import Mock

import numpy as np
import pytest

from forecast_cli.networks.backends.tensorflow import train_step
from tests.networks.support import assert_all_close, fit_forecaster
from tests.support import make_seasonal_frame, prepare_data


def fit_weights_and_losses(prepared):
    forecaster = fit_forecaster(prepared)
    losses = [record["loss"] for record in forecaster.get_fit_metadata()["epochs"]]
    return [*forecaster.network.model.get_weights(), losses]


@pytest.mark.parametrize(
    ("model", "loss", "lookback", "expects_xla_loop"),
    [
        ({"builder": "dense", "units": [4], "dropout": 0.2}, "quantile", 14, True),
        ({"builder": "conv", "filters": [3], "activation": "tanh"}, "mse", 14, False),
        ({"builder": "gru", "units": [4]}, "mse", 3, True),
        ({"builder": "lstm", "units": [16]}, "mse", 100, False),
        ({"builder": "layers", "layers": [{"Dense": {"units": 3}}, "MaxPooling1D"]}, "mse", 14, False),
    ],
    ids=["whole loop", "each step", "unfused recurrent layer", "update only", "unsupported by XLA"],
)
def test_compiled_multi_step_calls_match_uncompiled_single_steps(model, loss, lookback, expects_xla_loop, monkeypatch):
    frame = make_seasonal_frame(300)
    frame.loc[110:190:9, "y"] = np.nan
    train = {"epochs": 2, "steps_per_epoch": 7, "batch_size": 32, "loss": loss, "schedule": "cosine", "patience": None}
    prepared = prepare_data(frame, model, train=train, window={"lookback": lookback, "horizon": 3})
    monkeypatch.setattr(train_step, "MAX_STEPS_PER_CALL", 1)
    expected = fit_weights_and_losses(prepared)

    trace_spy = Mock(wraps=train_step._trace_function)
    monkeypatch.setattr(train_step, "_trace_function", trace_spy)
    monkeypatch.setattr(train_step, "MAX_STEPS_PER_CALL", 3)
    monkeypatch.setattr(train_step, "MIN_XLA_STEPS", 1)
    monkeypatch.setattr(train_step, "MIN_XLA_UPDATE_PARAMETERS", 1)
    assert_all_close(fit_weights_and_losses(prepared), expected)
    assert trace_spy.call_args.kwargs["use_xla"] == expects_xla_loop
