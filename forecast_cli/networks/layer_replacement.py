"""Cloning a Keras model with some of its layers replaced, while sharing its variables."""

from __future__ import annotations

from collections.abc import Callable

import keras


def replace_layers(model: keras.Model, create_replacement: Callable[[keras.Layer], keras.Layer | None]) -> keras.Model:
    """Return a clone of `model` with layers replaced, or `model` itself if none is.

    `create_replacement` is called once for each layer, in topological order and including those of nested models.
    It returns None to keep the layer.
    """
    resolved_layers: dict[int, keras.Layer] = {}  # by the id of the original

    def resolve_layer(layer: keras.Layer) -> keras.Layer:
        if id(layer) not in resolved_layers:
            replacement = clone_if_changed(layer) if _is_builtin_graph_model(layer) else create_replacement(layer)
            resolved_layers[id(layer)] = layer if replacement is None else replacement
        return resolved_layers[id(layer)]

    def clone_if_changed(graph_model: keras.Model) -> keras.Model | None:
        replaced_layers = [layer for layer in graph_model.layers if resolve_layer(layer) is not layer]
        if not replaced_layers:
            return None
        return keras.models.clone_model(graph_model, clone_function=lambda layer: resolved_layers.get(id(layer), layer))

    return resolve_layer(model)


def _is_builtin_graph_model(layer: keras.Layer) -> bool:
    """Return whether `layer` is a Sequential or Functional model. A subclass may override `call`, so it is not."""
    return isinstance(layer, keras.Sequential | keras.Function) and type(layer).__module__.startswith("keras.")
