"""Train the tutorial model that `jena_gru` reproduces, in plain Keras, for 5 epochs. Usage: keras_jena.py FILE"""

import sys
from collections.abc import Iterator

import keras
import numpy as np
import pandas as pd

BATCH_SIZE = 128
TRAIN_ROW_COUNT = 200_000
MAX_LAG = 1_434
INPUT_OFFSETS = np.arange(-MAX_LAG, 1, 6)  # 240 hourly steps of the 10-minute rows
LEAD_ROWS = 144  # 24 hours
TEMPERATURE_COLUMN = slice(1, 2)


def generate_batches(
    values: np.ndarray, start_row: int, stop_row: int, shuffle: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (inputs, targets) without end, for the origins in rows [start_row, stop_row)."""
    while True:
        for batch_start in range(start_row, stop_row - BATCH_SIZE, BATCH_SIZE):
            if shuffle:
                origins = np.random.randint(start_row, stop_row, BATCH_SIZE)
            else:
                origins = np.arange(batch_start, batch_start + BATCH_SIZE)
            yield values[origins[:, None] + INPUT_OFFSETS], values[origins + LEAD_ROWS, TEMPERATURE_COLUMN]


def main() -> None:
    values = pd.read_csv(sys.argv[1]).iloc[:, 1:].to_numpy(np.float32)
    values = (values - values[:TRAIN_ROW_COUNT].mean(axis=0)) / values[:TRAIN_ROW_COUNT].std(axis=0)
    model = keras.Sequential([keras.Input((240, 14)), keras.layers.GRU(32, reset_after=False), keras.layers.Dense(1)])
    model.compile("rmsprop", "mae")
    model.fit(
        generate_batches(values, MAX_LAG, TRAIN_ROW_COUNT - LEAD_ROWS, shuffle=True),
        steps_per_epoch=500,
        epochs=5,
        validation_data=generate_batches(values, TRAIN_ROW_COUNT, 300_000 - LEAD_ROWS, shuffle=False),
        validation_steps=156,  # as many windows as `forecast train` validates on, a fifth of the tutorial's
        verbose=0,
    )
    print(model.evaluate(generate_batches(values, 300_000, 420_000, shuffle=False), steps=937, verbose=0))


if __name__ == "__main__":
    main()
