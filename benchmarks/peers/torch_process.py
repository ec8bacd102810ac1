"""Read ETTh1, train a network on its column `OT`, forecast the held-out rows, and print the MAE.

Usage: torch_process.py NETWORK FILE STEP_COUNT, where NETWORK is dense, conv, nhits or patchtst
"""

import sys

import pandas as pd
import torch
from torch import nn
from torch_common import (
    ETTH1_CROSS_VALIDATION_OPTIONS,
    ETTH1_HORIZON,
    ETTH1_LOOKBACK,
    ETTH1_TRAIN_ROWS,
    QUIET_TRAINER_OPTIONS,
    read_etth1,
)

BATCH_SIZE = 128


def build_torch_model(network_name: str) -> nn.Module:
    if network_name == "dense":
        hidden_layers = [nn.Linear(ETTH1_LOOKBACK, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
        return nn.Sequential(*hidden_layers, nn.Linear(256, ETTH1_HORIZON))
    convolutions = [nn.Conv1d(1, 32, 5, 2), nn.ReLU(), nn.Conv1d(32, 32, 5, 2), nn.ReLU()]
    output_layer = nn.Linear(32 * 81, ETTH1_HORIZON)  # The convolutions reduce 336 steps to 81.
    return nn.Sequential(nn.Unflatten(1, (1, ETTH1_LOOKBACK)), *convolutions, nn.Flatten(), output_layer)


def compute_mae(model: nn.Module, windows: torch.Tensor) -> torch.Tensor:
    return (model(windows[:, :ETTH1_LOOKBACK]) - windows[:, ETTH1_LOOKBACK:]).abs().mean()


def score_torch_model(network_name: str, series: pd.Series, step_count: int) -> float:
    window_length = ETTH1_LOOKBACK + ETTH1_HORIZON
    windows = torch.tensor(series.to_numpy("float32")).unfold(0, window_length, 1)
    train_window_count = ETTH1_TRAIN_ROWS - window_length + 1
    model = build_torch_model(network_name)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(step_count):
        batch = windows[torch.randint(train_window_count, (BATCH_SIZE,))]
        optimizer.zero_grad()
        compute_mae(model, batch).backward()
        optimizer.step()
    with torch.inference_mode():
        return float(compute_mae(model, windows[ETTH1_TRAIN_ROWS - ETTH1_LOOKBACK :]))


def score_neuralforecast_model(network_name: str, series: pd.Series, step_count: int) -> float:
    from neuralforecast import NeuralForecast, models  # The plain PyTorch cases must not pay for this import.

    options = QUIET_TRAINER_OPTIONS | {
        "h": ETTH1_HORIZON,
        "input_size": ETTH1_LOOKBACK,
        "windows_batch_size": BATCH_SIZE,
        "max_steps": step_count,
        "val_check_steps": step_count,
    }
    if network_name == "nhits":
        model = models.NHITS(mlp_units=3 * [[256, 256]], n_pool_kernel_size=[4, 2, 1], **options)
    else:
        model = models.PatchTST(hidden_size=16, n_heads=4, linear_hidden_size=128, **options)
    frame = pd.DataFrame({"unique_id": 0, "ds": series.index, "y": series.to_numpy()})
    forecasts = NeuralForecast([model], freq="h").cross_validation(frame, **ETTH1_CROSS_VALIDATION_OPTIONS)
    return float((forecasts.iloc[:, 3] - forecasts.y).abs().mean())  # Column 3 is named after the model.


def main() -> None:
    network_name, path, step_count = sys.argv[1:]
    series = read_etth1(path)["OT"]
    train_series = series.iloc[:ETTH1_TRAIN_ROWS]
    series = (series - train_series.mean()) / train_series.std()
    score_model = score_torch_model if network_name in ("dense", "conv") else score_neuralforecast_model
    print(score_model(network_name, series, int(step_count)))


if __name__ == "__main__":
    main()
