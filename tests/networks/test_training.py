"""Building and training networks, from a config to the fitted weights."""

import random
from pathlib import Path

import numpy as np
import pytest

import forecast_cli as forecast
from forecast_cli.errors import ForecastError, InputError
from forecast_cli.monitor import Monitor
from forecast_cli.networks.model_factory import build_model
from forecast_cli.networks.runtime import keras
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.workflows.config import Config, read_document
from forecast_cli.workflows.fitting import fit_and_score
from tests.networks.support import assert_all_close, fit_forecaster
from tests.support import (
    PANEL_COLUMNS,
    PROJECT_ROOT,
    fit_model,
    make_config,
    make_daily_frame,
    make_panel_frame,
    make_seasonal_frame,
    prepare_data,
)

JENA_SHAPE = ModelShape(lookback=240, channels=14, horizon=1, targets=1, future=0, static=0)
ENERGY_SHAPE = ModelShape(lookback=0, channels=0, horizon=1, targets=2, future=0, static=8)


def build_example_model(name, shape, *overrides):
    config = read_document(PROJECT_ROOT / f"configs/{name}.yaml", overrides).validate(Config)
    return build_model(config.model.build, shape)


@pytest.mark.parametrize(
    ("name", "shape", "overrides", "expected_count"),
    [
        ("jena_dense", JENA_SHAPE, [], 107_585),
        ("jena_gru", JENA_SHAPE, [], 4_545),
        ("jena_gru", JENA_SHAPE, ["model.reset_after=true"], 4_641),
        ("jena_gru_stacked", JENA_SHAPE, [], 3 * 32 * 47 + 3 * 64 * 97 + 65),
        ("jena_gru_bidirectional", JENA_SHAPE, [], 2 * 3 * 32 * 47 + 65),
        ("jena_lstm", JENA_SHAPE, [], 4 * 32 * 47 + 33),
        ("daily_temperature_mlp", ModelShape(100, 1, 1, 1, 0, 0), [], 6_461),
        ("mackey_glass_cnn", ModelShape(100, 1, 400, 1, 0, 0), [], 1_326_656),
        ("energy_efficiency_mlp", ENERGY_SHAPE, [], 3_102),
        ("energy_efficiency_small", ENERGY_SHAPE, [], 982),
        ("multivariate_gru", ModelShape(25, 4, 1, 1, 0, 0), [], 4_097),
    ],
)
def test_example_networks_have_published_parameter_counts(name, shape, overrides, expected_count):
    model = build_example_model(name, shape, *overrides)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == expected_count


@pytest.mark.parametrize(("builder", "step"), [("tcn", 0), ("tcn", -1), ("conv", -1)])
def test_convolution_receptive_field_includes_window_ends(builder, step):
    model = build_example_model("mackey_glass_cnn", ModelShape(100, 1, 4, 1, 0, 0), f"model={{builder: {builder}}}")
    past = np.ones((2, 100, 1), np.float32)
    past[1, step] = 1e4
    unperturbed_output, perturbed_output = np.asarray(model({"past": past}))
    assert not np.array_equal(unperturbed_output, perturbed_output)


@pytest.mark.parametrize("options", [{}, {"use_ema": True, "ema_momentum": 0.6}, {"loss_scale_factor": 1000.0}])
def test_trainer_matches_keras_fit(options):
    train = {
        "optimizer": {"name": "adam", "epsilon": 0.01, **options},
        "epochs": 5,
        "batch_size": "full",
        "loss": "huber",
        "learning_rate": 0.01,
        "patience": None,
        "clip_norm": 0.1,
    }
    prepared = prepare_data(make_seasonal_frame(), {"builder": "dense", "units": [4]}, train=train)
    windows = prepared.fit_windows[0].drop_padded()
    reference = build_model(prepared.config.model.build, windows.shape)
    optimizer = keras.optimizers.Adam(0.01, epsilon=0.01, global_clipnorm=0.1, **options)
    reference.compile(optimizer, "huber", run_eagerly=True)  # For five steps, tracing is slower.
    targets = windows.gather_targets()[..., 0]
    reference.fit({"past": windows.gather_past()}, targets, batch_size=len(windows), epochs=5, verbose=0)
    assert_all_close(fit_forecaster(prepared).network.model.get_weights(), reference.get_weights())


def test_early_stopping_keeps_the_best_weights():
    frame = make_daily_frame(np.random.default_rng(0).normal(size=150))
    result = fit_model(frame, "dense", train={"epochs": 100, "patience": 3, "learning_rate": 0.01})
    losses = [record["validation_loss"] for record in result.metadata["epochs"]]
    assert len(losses) == np.argmin(losses) + 4 == result.metadata["best_epoch"] + 3
    assert result.compute_metrics().to_json()["validation"]["model"]["scaled_mae"] == pytest.approx(
        min(losses), rel=1e-5
    )


@pytest.mark.parametrize(("builder", "loss"), [("gru", "mae"), ("dense", "mse")])
def test_trainer_reports_divergence_in_the_first_epoch(builder, loss):
    with pytest.raises(ForecastError, match="diverged in epoch 1"):
        fit_model(make_seasonal_frame(), builder, train={"optimizer": "sgd", "learning_rate": 1e30, "loss": loss})


class InterruptingMonitor(Monitor):
    """Raises `KeyboardInterrupt` at the end of one epoch."""

    def __init__(self, interrupt_epoch):
        self.interrupt_epoch = interrupt_epoch

    def epoch(self, record, epochs):
        if record["epoch"] == self.interrupt_epoch:
            raise KeyboardInterrupt


def test_resumed_fit_is_bit_identical_to_uninterrupted_fit():
    def get_weights_and_history(forecaster):
        history = [record | {"seconds": None} for record in forecaster.get_fit_metadata()["epochs"]]
        return forecaster.network.model.get_weights(), history

    dropout_options = {"dropout": 0.2, "recurrent_dropout": 0.2, "dense_dropout": 0.1}
    model = {"builder": "gru", "units": [8], "dense": [4], **dropout_options}
    optimizer = {"name": "adam", "use_ema": True, "ema_momentum": 0.5}
    train = {"epochs": 8, "schedule": "plateau", "learning_rate": 0.2, "batch_size": 64, "optimizer": optimizer}
    prepared = prepare_data(make_seasonal_frame(400), model, train=train, window={"lookback": 100, "horizon": 2})
    with pytest.raises(KeyboardInterrupt):
        fit_forecaster(prepared, InterruptingMonitor(3), Path("checkpoints"))
    # This monitor fails the test if the fit restarts from epoch 1.
    resumed = fit_forecaster(prepared, InterruptingMonitor(1), Path("checkpoints"))
    np.testing.assert_equal(get_weights_and_history(resumed), get_weights_and_history(fit_forecaster(prepared)))


def test_quantile_loss_learns_interval_widths_that_depend_on_covariates():
    generator = np.random.default_rng(0)
    storm = (generator.random(3000) < 0.5).astype(int)
    frame = make_daily_frame(generator.normal(0, 1 + 4 * storm), storm=storm)
    sections = {
        "window": {"lookback": 1, "horizon": 1},
        "train": {"loss": "quantile", "epochs": 15, "learning_rate": 0.01},
    }
    prepared = prepare_data(frame, {"builder": "dense", "units": [8]}, {"future": ["storm"]}, **sections)
    windows = prepared.build_test_windows()
    predictor = fit_and_score(prepared, Monitor(), None).model.load_predictor(False)
    low, high = predictor.predict_batch(windows).intervals["80"]
    widths, is_storm = high - low, windows.gather_future() > 0
    assert widths[is_storm].mean() / widths[~is_storm].mean() == pytest.approx(5, rel=0.3)


@pytest.mark.parametrize(
    ("model", "train", "message"),
    [
        ({"builder": "dense", "units": [100_000, 100_000]}, {}, "parameters; the limit is"),
        ("dense", {"optimizer": "adamm"}, 'Did you mean "adam"'),
        ("dense", {"optimizer": {"name": "adam", "beta": 1}}, "cannot build this optimizer"),
        ({"builder": "layers", "layers": [{"Dense": {"unit": 3}}]}, {}, "cannot build this Dense"),
        ({"builder": "layers", "layers": ["Lambda"]}, {}, "not a layer that a config may use"),
        ({"builder": "layers", "layers": ["TextVectorization"]}, {}, "not a layer that a config may use"),
        ({"builder": "layers", "layers": [{"Dense": {"units": 1, "activation": {"module": "os"}}}]}, {}, "a number"),
    ],
)
def test_fit_rejects_invalid_layers_and_optimizers(model, train, message):
    with pytest.raises(InputError, match=message):
        fit_model(make_seasonal_frame(), model, train=train)


def test_custom_builder_must_use_every_input_and_return_every_output():
    Path("mine.py").write_text(
        "import keras\n"
        "def build(shape, size):\n"
        "    return keras.Sequential([keras.Input((shape.lookback, shape.channels)), keras.layers.Flatten(),"
        " keras.layers.Dense(size)])\n"
    )
    with pytest.raises(InputError, match="must read them all"):
        fit_model(make_panel_frame(), {"builder": "mine.py:build", "size": 3}, PANEL_COLUMNS)
    with pytest.raises(InputError, match="but 3 values are needed"):
        fit_model(make_seasonal_frame(), {"builder": "mine.py:build", "size": 1})
    with pytest.raises(InputError, match=r"mine.py:3: ValueError"):
        fit_model(make_seasonal_frame(), {"builder": "mine.py:build", "size": -1})


CUSTOM_BUILDER_TEMPLATE = """
import keras, numpy as np
def build(shape, adapt=False):
    past = keras.Input((shape.lookback, shape.channels))
    normalization = keras.layers.Normalization()
    if adapt:
        normalization.adapt(np.ones((4, shape.lookback, shape.channels)).cumsum(axis=0))
    layers = [past, normalization, keras.layers.LSTM(8), keras.layers.Dropout(0.1), keras.layers.Dense(shape.outputs)]
    model = keras.Sequential(layers)
    model.summary()
    {compile_statement}
    return model
"""


def test_custom_builder_may_compile_adapt_and_print(no_plots, capsys):
    for name, compile_statement in (
        ("plain", ""),
        ("compiled", "model.compile(optimizer='adam', loss=lambda y, f: y - f, metrics=['mae'])"),
    ):
        Path(f"{name}.py").write_text(CUSTOM_BUILDER_TEMPLATE.format(compile_statement=compile_statement))
    plain, compiled = (
        forecast.train(make_config({"builder": f"{name}.py:build", "adapt": True}), make_seasonal_frame())
        for name in ("plain", "compiled")
    )
    assert compiled.metrics == plain.metrics
    reopened = forecast.open_run(compiled.path, trust_code=True)
    assert reopened.predict().equals(plain.predict())
    reopened.export("model.keras")
    assert keras.saving.load_model("model.keras").output.shape == (None, 3, 1)
    assert capsys.readouterr().out == ""


def test_api_calls_preserve_global_random_state(no_plots):
    def sample_numbers():
        return random.random(), np.random.random()

    def seed_generators():
        random.seed(1)
        np.random.seed(1)

    seed_generators()
    expected = sample_numbers()
    seed_generators()
    config = make_config(
        {"builder": "gru", "units": [8], "dropout": 0.1, "dense": [2], "dense_dropout": 0.1}, PANEL_COLUMNS
    )
    forecast.check(config, make_panel_frame())
    run = forecast.open_run(forecast.train(config, make_panel_frame()).path)
    run.evaluate(make_panel_frame())
    run.export("model.keras")
    assert sample_numbers() == expected
