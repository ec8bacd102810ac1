"""Conversion of weights and their gradients between Keras's layout and the layout of the matrix products.

Keras concatenates the gates along the last axis. Its bias has no row, one row, or an input row and a recurrent row.
"""

import numpy as np

from forecast_cli.networks.fused.cells import PreActivation
from forecast_cli.networks.fused.ir.kernel_builder import KernelBuilder
from forecast_cli.networks.fused.ir.matrix import Matrix
from forecast_cli.networks.fused.ir.values import Integer
from forecast_cli.networks.fused.matmul import Product
from forecast_cli.networks.fused.memory_ops import emit_copy, emit_fill, emit_transpose
from forecast_cli.networks.fused.spec import KernelSpec


class PackedWeights:
    """A thread's copy of a weight matrix, stored gate by gate and panel by panel so that products read it in order.

    Construction emits the code that packs it. `name` is `kernel` or `recurrent_kernel`. With `transpose`, each gate's
    matrix is transposed, for the backward pass.
    """

    def __init__(self, builder: KernelBuilder, spec: KernelSpec, name: str, transpose: bool = False) -> None:
        operand_layout = spec.operand_layouts[name]
        self._layout = operand_layout if transpose else spec.unit_layout
        self._row_count = spec.unit_count if transpose else operand_layout.column_count
        panel_count = spec.gate_count * self._layout.panel_count
        self._panels = builder.allocate_scratch(panel_count * self._row_count, self._layout.panel_width)
        for gate_index in builder.emit_loop(0, spec.gate_count):
            self._pack_gate(self._get_gate(gate_index), _get_keras_gate(builder, spec, name, gate_index), transpose)

    def make_product(self, left: Matrix, gate_index: int) -> Product:
        """Return the operands of `left @ weights[gate_index]`."""
        return Product(left, self._get_gate(gate_index), self._row_count, panel_stride=self._row_count)

    def _get_gate(self, gate_index: Integer) -> Matrix:
        return self._panels.get_view(gate_index * self._layout.panel_count * self._row_count)

    def _pack_gate(self, output: Matrix, source: Matrix, transpose: bool) -> None:
        builder, layout = output.builder, self._layout
        for column, width in builder.emit_chunk_loop(layout.column_count, layout.panel_width):
            panel = output.add_offset(column * self._row_count)
            if transpose:
                emit_transpose(panel, source.get_view(column), width, self._row_count)
            for row in builder.emit_loop(0, self._row_count):
                emit_fill(panel.get_view(row, width), layout.panel_width - width, 0)
                if not transpose:
                    emit_copy(panel.get_view(row), source.get_view(row, column), width)


def pack_biases(builder: KernelBuilder, spec: KernelSpec) -> dict[str, Matrix]:
    """Emit the code that sums each pre-activation's biases. Return each sum as a row that broadcasts over a block."""
    biases = {}
    for name, pre_activation in spec.cell.pre_activations.items():
        biases[name] = builder.allocate_scratch(1, spec.unit_layout.padded_width).with_row_stride(0)
        emit_fill(biases[name], spec.unit_layout.padded_width, 0)
        for row in _get_bias_rows(spec, pre_activation):
            source = _get_keras_gate(builder, spec, "bias", pre_activation.gate_index).get_view(row)
            emit_copy(biases[name], source, spec.unit_count, accumulate=True)
    return biases


def compute_projection_bias(spec: KernelSpec, bias: np.ndarray) -> np.ndarray:
    """Return the bias of an `InputProjection`: the summed biases of each pre-activation that reads the input."""
    biases = bias.reshape(spec.bias_row_count, spec.gate_count, spec.unit_count)
    return np.concatenate(
        [
            biases[_get_bias_rows(spec, pre_activation), pre_activation.gate_index].sum(axis=0)
            for pre_activation in spec.cell.pre_activations.values()
            if pre_activation.reads_input
        ]
    )


class GradientAccumulator:
    """The weight gradients of one group of batch tiles, stored in the array `partial_gradients`.

    It holds each gate's kernel and recurrent kernel, followed by a block for each pre-activation's bias. The rows of
    a bias block are summed only at the end, so that accumulating into it is a plain vector addition.
    """

    def __init__(self, builder: KernelBuilder, spec: KernelSpec, group_index: Integer) -> None:
        self._builder = builder
        self._spec = spec
        start = builder.arrays["partial_gradients"].add_offset(group_index * spec.partial_gradient_size)
        self._buffer = start.with_row_stride(spec.unit_layout.padded_width)

    def get_weight_gradient(self, name: str, gate_index: Integer) -> Matrix:
        """Return the view of one gate of `kernel` or `recurrent_kernel`."""
        spec = self._spec
        row_within_gate = spec.feature_count if name == "recurrent_kernel" else 0
        return self._buffer.get_view(gate_index * (spec.feature_count + spec.unit_count) + row_within_gate)

    def get_bias_gradient(self, name: str) -> Matrix:
        """Return the bias block of the pre-activation `name`."""
        spec = self._spec
        bias_blocks = self._buffer.get_view(spec.gate_count * (spec.feature_count + spec.unit_count))
        return bias_blocks.get_view(list(spec.cell.pre_activations).index(name) * spec.rows_per_tile)

    def clear_gradients(self) -> None:
        emit_fill(self._buffer, self._spec.partial_gradient_size, 0)

    def add_gradients(self, other: "GradientAccumulator") -> None:
        emit_copy(self._buffer, other._buffer, self._spec.partial_gradient_size, accumulate=True)

    def unpack_gradients(self) -> None:
        """Write the arrays `kernel_gradient`, `recurrent_kernel_gradient` and `bias_gradient` in Keras's layout."""
        builder, spec = self._builder, self._spec
        for name, operand_layout in spec.operand_layouts.items():
            for gate_index in builder.emit_loop(0, spec.gate_count):
                for row in builder.emit_loop(0, operand_layout.column_count):
                    output = _get_keras_gate(builder, spec, f"{name}_gradient", gate_index).get_view(row)
                    emit_copy(output, self.get_weight_gradient(name, gate_index).get_view(row), spec.unit_count)
        for name, pre_activation in spec.cell.pre_activations.items():
            for row in builder.emit_loop(1, spec.rows_per_tile):
                first_row = self.get_bias_gradient(name)
                emit_copy(first_row, self.get_bias_gradient(name).get_view(row), spec.unit_count, accumulate=True)
            for bias_row in _get_bias_rows(spec, pre_activation):
                output = _get_keras_gate(builder, spec, "bias_gradient", pre_activation.gate_index).get_view(bias_row)
                emit_copy(output, self.get_bias_gradient(name), spec.unit_count)


def _get_keras_gate(builder: KernelBuilder, spec: KernelSpec, array_name: str, gate_index: Integer) -> Matrix:
    """Return the view of one gate's columns in an array that has Keras's layout."""
    start = builder.arrays[array_name].add_offset(gate_index * spec.unit_count)
    return start.with_row_stride(spec.weight_column_count)


def _get_bias_rows(spec: KernelSpec, pre_activation: PreActivation) -> list[int]:
    """Return the rows of Keras's bias that `pre_activation` includes: 0 for the input and 1 for the state."""
    rows = []
    if pre_activation.reads_input and spec.bias_row_count >= 1:
        rows.append(0)
    if pre_activation.state_name and spec.bias_row_count == 2:
        rows.append(1)
    return rows
