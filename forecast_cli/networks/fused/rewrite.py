"""Replacement of a model's recurrent layers with fused layers."""

from __future__ import annotations

import keras
import tensorflow as tf

from forecast_cli.networks.layer_replacement import replace_layers


def fuse(model: keras.Model, batch_size: int | None = None) -> keras.Model:
    """Return a model that shares the variables of `model` and runs its recurrent layers on the compiled kernels.

    The result is `model` itself if a GPU is visible or the kernels support none of its layers. Use the result to
    train and predict, and `model` to save and export.

    Args:
        model: A built Functional or Sequential model. It is not modified.
        batch_size: The typical number of sequences in a batch; the result accepts any number. If it is given, the
            kernels are tuned for it, and a model so small that XLA runs it faster is returned unchanged.
    """
    if tf.config.get_visible_devices("GPU"):
        return model
    microseconds_saved = 0.0
    follows_trainable_layer = False  # Before the first trainable layer, no input needs a gradient.

    def create_replacement(layer: keras.Layer) -> keras.Layer | None:
        nonlocal microseconds_saved, follows_trainable_layer
        fused_layer = None
        if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
            from forecast_cli.networks.fused.layers import create_fused_layer  # loads LLVM

            fused_layer = create_fused_layer(layer, batch_size, expects_input_gradient=follows_trainable_layer)
        if fused_layer is not None:
            microseconds_saved += fused_layer.estimate_microseconds_saved(batch_size)
        if layer.trainable_weights:
            follows_trainable_layer = True
        return fused_layer

    fused_model = replace_layers(model, create_replacement)
    # One fused layer prevents XLA compilation of the whole training step, so the decision covers the whole model.
    return fused_model if microseconds_saved > 0 else model
