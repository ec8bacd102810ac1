"""The traced training loop, which runs many steps in each call into TensorFlow, with XLA where that is faster."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from forecast_cli.forecaster import FitTask
from forecast_cli.metrics.losses import compute_pointwise_loss
from forecast_cli.networks.backends.tensorflow.input_pipeline import DeviceInputPipeline, HostInputPipeline
from forecast_cli.networks.blocks import get_output_sizes
from forecast_cli.networks.network import Network
from forecast_cli.networks.runtime import HAS_GPU, keras, tf

MAX_STEPS_PER_CALL = 50
MAX_COPIED_VALUES_PER_CALL = 1_000_000
MAX_ACTIVATIONS_PER_CALL = 20_000_000
"""Counts the output values of all layers. A call cannot be interrupted and reports no progress, so it must be short."""

# XLA compilation takes about a second and 100 MB, so only a long fit recovers its cost.
MIN_XLA_STEPS = 1_000
MIN_XLA_LARGE_STEPS = 250
MIN_LARGE_STEP_ACTIVATIONS = 500_000
MIN_XLA_UPDATE_PARAMETERS = 50_000
"""The model size from which the optimizer update alone is compiled, if the whole step cannot be."""


class TrainStepRunner:
    """Applies gradient updates to a network, up to `steps_per_call` in each call of `run_steps`."""

    def __init__(self, network: Network, optimizer: Any, task: FitTask, steps_per_epoch: int) -> None:
        self._network = network
        self._optimizer = optimizer
        self._loss_name = task.train_options.loss
        self._traced_loop: Any = None

        activations_per_step = network.batch_size * sum(get_output_sizes(network.model.layers))
        min_xla_steps = MIN_XLA_LARGE_STEPS if activations_per_step >= MIN_LARGE_STEP_ACTIVATIONS else MIN_XLA_STEPS
        self._is_long_fit = steps_per_epoch * task.train_options.epochs >= min_xla_steps
        self._should_try_xla = self._is_long_fit and _supports_xla(network.training_model)

        self._pipeline: HostInputPipeline
        if self._should_try_xla and DeviceInputPipeline.supports_windows(task.train):
            self._pipeline = DeviceInputPipeline(network, task.train)
        else:
            self._pipeline = HostInputPipeline(network, task.train)

        copied_values_per_step = network.batch_size * self._pipeline.copied_values_per_window
        max_steps = min(
            MAX_COPIED_VALUES_PER_CALL // copied_values_per_step,
            MAX_ACTIVATIONS_PER_CALL // activations_per_step,
            MAX_STEPS_PER_CALL,
        )
        calls_per_epoch = math.ceil(steps_per_epoch / max(1, max_steps))
        self.steps_per_call = math.ceil(steps_per_epoch / calls_per_epoch)

    def run_steps(self, batch_indices: np.ndarray, learning_rates: np.ndarray) -> float:
        """Run one training step for each batch, and return the sum of their losses.

        Args:
            batch_indices: Indices of training windows, with shape (steps, batch_size) and steps <= `steps_per_call`.
            learning_rates: The float32 rate of each step.
        """
        # XLA compiles again for each input shape, so a short call is padded with batches that are not used.
        padded_shape = (self.steps_per_call, self._network.batch_size)
        padded_rates = np.resize(learning_rates, self.steps_per_call)
        with self._pipeline.open_arrays(np.resize(batch_indices, math.prod(padded_shape))) as arrays:
            arrays_by_step = tf.nest.map_structure(lambda array: array.reshape(*padded_shape, *array.shape[1:]), arrays)
            return float(self._call_loop((arrays_by_step, padded_rates), np.int32(len(learning_rates))))

    def _call_loop(self, *arguments: Any) -> Any:
        if self._traced_loop is None and self._should_try_xla:
            # Only a call reveals whether XLA supports every operation; it lacks the gradient of max pooling, for
            # example. Compilation fails before any variable is updated.
            with suppress(tf.errors.UnimplementedError, tf.errors.InvalidArgumentError):
                xla_loop = self._trace_loop(use_xla=True)
                loss_sum = xla_loop(*arguments)
                self._traced_loop = xla_loop
                return loss_sum
        if self._traced_loop is None:
            self._traced_loop = self._trace_loop(use_xla=False)
        return self._traced_loop(*arguments)

    def _trace_loop(self, use_xla: bool) -> Any:
        """Return a graph function that maps ((arrays, learning_rates), step_count) to the sum of the losses."""
        apply_gradients = self._apply_gradients
        if not use_xla and self._is_long_fit and self._network.model.count_params() >= MIN_XLA_UPDATE_PARAMETERS:
            apply_gradients = tf.function(apply_gradients, jit_compile=True, autograph=False)

        def run_step(tensors: Any, learning_rate: Any) -> Any:
            loss, gradients = self._compute_loss_and_gradients(*self._pipeline.build_batch(tensors))
            apply_gradients(gradients, learning_rate)
            return loss

        step_function = _trace_function(run_step, self._get_step_signature(), use_xla=True) if use_xla else run_step

        def run_loop(tensors_by_step: Any, step_count: Any) -> Any:
            def run_iteration(index: Any, loss_sum: Any) -> tuple[Any, Any]:
                step_arguments = tf.nest.map_structure(lambda tensor: tensor[index], tensors_by_step)
                return index + 1, loss_sum + step_function(*step_arguments)

            return tf.while_loop(lambda index, _: index < step_count, run_iteration, (0, 0.0), parallel_iterations=1)[1]

        # XLA's convolutions are over ten times slower inside a compiled loop.
        should_compile_loop = use_xla and not _has_convolution(step_function)
        loop_signature = (self._get_step_signature(self.steps_per_call), tf.TensorSpec((), tf.int32))
        return _trace_function(run_loop, loop_signature, use_xla=should_compile_loop)

    def _get_step_signature(self, *leading_shape: int) -> tuple[Any, Any]:
        """Return the `TensorSpec`s of the pipeline's arrays and of the learning rate, with these axes prepended."""
        return self._pipeline.get_signature(*leading_shape, self._network.batch_size), tf.TensorSpec(leading_shape)

    def _compute_loss_and_gradients(self, inputs: dict[str, Any], targets: Any) -> tuple[Any, list[Any]]:
        """Return the mean loss over the observed targets, and the gradients of that loss plus regularization."""
        network = self._network
        quantile_count = network.shape.quantiles
        if quantile_count > 1:
            target_shape, forecast_shape = [-1, 1], [-1, quantile_count]
        else:  # XLA would not vectorize a sum along a last axis of length 1.
            target_shape, forecast_shape = [-1], [-1]
        targets = tf.reshape(targets, target_shape)
        is_missing = tf.math.is_nan(targets)
        with tf.GradientTape() as tape:
            forecast = tf.reshape(network.run_forward(inputs, training=True), forecast_shape)
            errors = tf.where(is_missing, 0.0, targets - forecast)
            observed_count = tf.reduce_sum(1 - tf.cast(is_missing, tf.float32)) * quantile_count
            loss = tf.reduce_sum(compute_pointwise_loss(self._loss_name, errors)) / observed_count
            regularized_loss = self._optimizer.scale_loss(tf.add_n([loss, *network.training_model.losses]))
        return loss, tape.gradient(regularized_loss, network.model.trainable_variables)

    def _apply_gradients(self, gradients: list[Any], learning_rate: Any) -> None:
        self._optimizer.learning_rate = learning_rate
        self._optimizer.apply(gradients, self._network.model.trainable_variables)


def _supports_xla(model: Any) -> bool:
    """Return False if `model` calls the fused kernels or cuDNN, which XLA cannot compile."""
    return all(
        layer.supports_jit and not (HAS_GPU and isinstance(layer, keras.layers.RNN))
        for layer in model._flatten_layers()
    )


def _trace_function(function: Any, signature: tuple[Any, ...], use_xla: bool) -> Any:
    return tf.function(function, jit_compile=use_xla, autograph=False).get_concrete_function(*signature)


def _has_convolution(traced_function: Any) -> bool:
    graph = traced_function.graph.as_graph_def()
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    return any("Conv" in node.op for node in nodes)
