"""Time this project's training step and prediction, including the gathering of windows.

It uses internal modules, because the public API cannot run an epoch or a prediction without the rest of a command.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from step_server import StepCase, Timer, create_timer, generate_series, serve_requests

from forecast_cli.models.model_spec import FittedModel
from forecast_cli.models.neural.base import NetworkForecaster
from forecast_cli.monitor import Monitor
from forecast_cli.networks.model_factory import build_model
from forecast_cli.networks.network import Network
from forecast_cli.networks.trainer import Trainer
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.preparation import PreparedData, load_dataset, split_dataset


def build_config(case: StepCase) -> Config:
    return Config.model_validate(
        {
            "dataset": {"time": [], "target": "x0", "past": "all"},
            "window": {"lookback": case.lookback, "horizon": 1},
            "split": {"validation": 0, "test": 0},
            "model": {
                "builder": case.cell,
                "units": list(case.units),
                "dropout": case.dropout,
                "recurrent_dropout": case.dropout,
                "bidirectional": case.is_bidirectional,
            },
            "train": {
                "batch_size": case.batch_size,
                "steps_per_epoch": case.batch_count,
                "epochs": 1_000,  # so that the step is compiled as it is for a long fit
                "optimizer": "rmsprop",
            },
        }
    )


def prepare_timer(case: StepCase) -> Timer:
    config, dataset = load_dataset(build_config(case), Monitor(), pd.DataFrame(generate_series()).add_prefix("x"))
    task = PreparedData.from_config(config, split_dataset(config, dataset)).build_task(Monitor(), None)
    windows = task.train.drop_padded()
    network = Network(build_model(config.model.build, windows.shape), windows.shape, case.batch_size)
    if case.is_inference:
        model = FittedModel(config.model_spec, NetworkForecaster(config.model, network), windows.shape)
        window_count = case.batch_count * case.batch_size
        return create_timer(lambda: model.predict(windows[np.arange(window_count)]), case.batch_count)
    trainer = Trainer(network, replace(task, train=windows))
    return create_timer(trainer.run_epoch, case.batch_count)


if __name__ == "__main__":
    serve_requests(prepare_timer)
