"""Time plain PyTorch, darts and neuralforecast. None has recurrent dropout, so they do less work in that case."""

import time
from typing import Any

import numpy as np
import pandas as pd
import pytorch_lightning as lightning
import torch
from step_server import CHANNEL_COUNT, StepCase, Timer, create_timer, generate_series, serve_requests
from torch_common import QUIET_TRAINER_OPTIONS

WARMUP_STEPS = 3


class StepTimeRecorder(lightning.Callback):
    """Records when each training step ends. The list is a class attribute, since a library may copy its callbacks."""

    end_times: list[float] = []

    def on_train_batch_end(self, *arguments: Any, **options: Any) -> None:
        StepTimeRecorder.end_times.append(time.perf_counter())


def prepare_timer(case: StepCase) -> Timer:
    if case.implementation == "PyTorch":
        return _prepare_torch_timer(case)
    fit_model = _fit_darts if case.implementation == "darts" else _fit_neuralforecast

    def measure_step_interval() -> float:
        fit_model(case, case.batch_count + WARMUP_STEPS)
        return float(np.mean(np.diff(StepTimeRecorder.end_times[-case.batch_count - 1 :])))

    return measure_step_interval


def _prepare_torch_timer(case: StepCase) -> Timer:
    layer_class = {"gru": torch.nn.GRU, "lstm": torch.nn.LSTM}[case.cell]
    layers, input_size = [], CHANNEL_COUNT
    for width in case.units:
        layers.append(layer_class(input_size, width, batch_first=True, bidirectional=case.is_bidirectional))
        input_size = 2 * width if case.is_bidirectional else width
    output_layer = torch.nn.Linear(input_size, 1)
    optimizer = torch.optim.RMSprop(torch.nn.ModuleList([*layers, output_layer]).parameters(), 1e-3)
    inputs = torch.randn(case.batch_size, case.lookback, CHANNEL_COUNT)

    def run_batches() -> None:
        for _ in range(case.batch_count):
            with torch.inference_mode(case.is_inference):
                x = inputs
                if case.dropout:  # one mask for all time steps, as in Keras
                    x = x * torch.nn.functional.dropout(torch.ones(case.batch_size, 1, CHANNEL_COUNT), case.dropout)
                for layer in layers:
                    x = layer(x)[0]
                forecast = output_layer(x[:, -1])
            if not case.is_inference:
                optimizer.zero_grad()
                (forecast - inputs[:, 0, :1]).abs().mean().backward()
                optimizer.step()

    torch.set_flush_denormal(True)  # This is PyTorch's best case: vanishing gradients are otherwise very slow.
    return create_timer(run_batches, case.batch_count)


def _fit_darts(case: StepCase, step_count: int) -> None:
    from darts import TimeSeries
    from darts.models import BlockRNNModel

    model = BlockRNNModel(
        case.lookback,
        1,
        model=case.cell.upper(),
        hidden_dim=case.units[0],
        batch_size=case.batch_size,
        n_epochs=1,
        optimizer_cls=torch.optim.RMSprop,
        loss_fn=torch.nn.L1Loss(),
        pl_trainer_kwargs=QUIET_TRAINER_OPTIONS
        | {"callbacks": [StepTimeRecorder()], "limit_train_batches": step_count},
    )
    values = generate_series()
    model.fit(TimeSeries.from_values(values[:, :1]), past_covariates=TimeSeries.from_values(values[:, 1:]))


def _fit_neuralforecast(case: StepCase, step_count: int) -> None:
    from neuralforecast import NeuralForecast, models

    # It builds every window of a series at each step, so a short series is its best case.
    frame = pd.DataFrame(generate_series(1_000)).add_prefix("x")
    model_class = {"gru": models.GRU, "lstm": models.LSTM}[case.cell]
    model = model_class(
        h=1,
        input_size=case.lookback,
        encoder_n_layers=1,
        encoder_hidden_size=case.units[0],
        decoder_layers=1,
        scaler_type="identity",
        hist_exog_list=list(frame)[1:],
        windows_batch_size=case.batch_size,
        optimizer=torch.optim.RMSprop,
        max_steps=step_count,
        callbacks=[StepTimeRecorder()],
        **QUIET_TRAINER_OPTIONS,
    )
    NeuralForecast([model], freq=1).fit(frame.rename(columns={"x0": "y"}).assign(unique_id=0, ds=frame.index))


if __name__ == "__main__":
    serve_requests(prepare_timer)
