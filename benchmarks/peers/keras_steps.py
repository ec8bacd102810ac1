"""Time plain Keras `fit` and `predict`, on batches that are already in memory, with ten steps in each call."""

import keras
import numpy as np
import tensorflow as tf
from step_server import CHANNEL_COUNT, StepCase, Timer, create_timer, serve_requests


def prepare_timer(case: StepCase) -> Timer:
    layer_class = {"gru": keras.layers.GRU, "lstm": keras.layers.LSTM}[case.cell]
    model = keras.Sequential([keras.Input((case.lookback, CHANNEL_COUNT))])
    for index, width in enumerate(case.units):
        is_last = index == len(case.units) - 1
        layer = layer_class(width, dropout=case.dropout, recurrent_dropout=case.dropout, return_sequences=not is_last)
        model.add(keras.layers.Bidirectional(layer) if case.is_bidirectional else layer)
    model.add(keras.layers.Dense(1))
    use_xla = case.implementation == "Keras XLA"
    model.compile("rmsprop", "mae", jit_compile=use_xla, steps_per_execution=min(case.batch_count, 10))
    inputs = np.random.default_rng(0).normal(size=(case.batch_size, case.lookback, CHANNEL_COUNT)).astype(np.float32)
    batches = tf.data.Dataset.from_tensors((inputs, inputs[:, 0, :1])).repeat(case.batch_count)
    run_model = model.predict if case.is_inference else model.fit
    return create_timer(lambda: run_model(batches, verbose=0), case.batch_count)


if __name__ == "__main__":
    serve_requests(prepare_timer)
