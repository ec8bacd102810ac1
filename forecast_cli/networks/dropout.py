"""Dropout whose mask is a hash of each element's index and the random state.

On a CPU, the random generator of Keras's layer takes twice as long, and up to a hundred times as long under XLA.
"""

from typing import Any

import numpy as np

from forecast_cli.networks.layer_replacement import replace_layers
from forecast_cli.networks.runtime import HAS_GPU, keras, tf

_GOLDEN_RATIO_MULTIPLIER = np.uint32(0x9E3779B1)


def replace_dropout_layers(model: keras.Model) -> keras.Model:
    """Return a model that shares the variables of `model` and uses `HashDropout` where possible. On a GPU, `model`."""
    if HAS_GPU:
        return model
    return replace_layers(model, _create_hash_dropout)


def _create_hash_dropout(layer: keras.Layer) -> keras.Layer | None:
    if type(layer) is keras.layers.Dropout and layer.noise_shape is None and 0 < layer.rate < 1:
        return HashDropout(layer)
    return None


class HashDropout(keras.Layer):
    """A replacement for a `Dropout` layer.

    It uses the original layer's seed generator, so a checkpoint of the original model includes its random state.
    """

    def __init__(self, original: keras.layers.Dropout) -> None:
        super().__init__(name=original.name, dtype=original.dtype_policy)
        self.rate = original.rate
        self.seed_generator = original.seed_generator
        self.supports_masking = True

    def call(self, x: Any, training: bool = False) -> Any:
        if not training:
            return x
        seed, call_count = tf.unstack(tf.cast(self.seed_generator.next(), tf.uint32))
        indices = tf.reshape(tf.cast(tf.range(tf.size(x)), tf.uint32), tf.shape(x))
        hashes = _hash_uint32(indices * _GOLDEN_RATIO_MULTIPLIER + _hash_uint32(_hash_uint32(seed) + call_count))
        return tf.where(hashes >= np.uint32(self.rate * 2**32), x * (1 / (1 - self.rate)), tf.zeros((), x.dtype))

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


def _hash_uint32(bits: Any) -> Any:
    """Apply the two rounds of Chris Wellons's `lowbias32`.

    Its final shift is omitted: it mixes only the low bits, which hardly affect a comparison with a threshold.
    """
    for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, shift)) * np.uint32(multiplier)
    return bits
