"""Train neuralforecast's best model for a task with its default settings, and print its test scores as JSON.

Usage: torch_accuracy.py etth1 FILE, or torch_accuracy.py m4 TRAIN_FILE TEST_FILE
"""

import json
import sys

import numpy as np
import pandas as pd
from neuralforecast import NeuralForecast, models
from torch_common import (
    ETTH1_CROSS_VALIDATION_OPTIONS,
    ETTH1_HORIZON,
    ETTH1_LOOKBACK,
    ETTH1_TRAIN_ROWS,
    QUIET_TRAINER_OPTIONS,
    read_etth1,
)


def score_etth1(path: str) -> dict[str, float]:
    wide_frame = read_etth1(path)
    train_frame = wide_frame[:ETTH1_TRAIN_ROWS]
    wide_frame = (wide_frame - train_frame.mean()) / train_frame.std(ddof=0)
    long_frame = wide_frame.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")
    model = models.DLinear(h=ETTH1_HORIZON, input_size=ETTH1_LOOKBACK, **QUIET_TRAINER_OPTIONS)
    forecasts = NeuralForecast([model], freq="h").cross_validation(long_frame, **ETTH1_CROSS_VALIDATION_OPTIONS)
    return {"scaled_mse": float(((forecasts.DLinear - forecasts.y) ** 2).mean())}


def score_m4(train_path: str, test_path: str) -> dict[str, float]:
    train_frame, test_frame = (pd.read_csv(path, index_col=0) for path in (train_path, test_path))
    values = train_frame.set_axis(range(train_frame.shape[1]), axis=1).stack().dropna()
    long_frame = values.rename_axis(["unique_id", "ds"]).rename("y").reset_index()
    model = models.NHITS(h=48, input_size=336, scaler_type="standard", **QUIET_TRAINER_OPTIONS)
    forecaster = NeuralForecast([model], freq=1)
    forecaster.fit(long_frame)
    forecast = np.stack(forecaster.predict().groupby("unique_id").NHITS.apply(np.array)[test_frame.index])
    actual = test_frame.to_numpy()
    absolute_errors = np.abs(forecast - actual)
    seasonal_naive_mae = train_frame.diff(24, axis=1).abs().mean(axis=1).to_numpy()
    return {
        "smape": float((200 * absolute_errors / (np.abs(forecast) + np.abs(actual))).mean()),
        "mase": float((absolute_errors.mean(axis=1) / seasonal_naive_mae).mean()),
    }


def main() -> None:
    task_name, *paths = sys.argv[1:]
    score_task = {"etth1": score_etth1, "m4": score_m4}[task_name]
    print(json.dumps(score_task(*paths)))


if __name__ == "__main__":
    main()
