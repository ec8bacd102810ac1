"""Code generation for backpropagation through time of any recurrent cell, from the tape of a forward pass."""

from forecast_cli.networks.fused.batch_tile import BatchTile, get_gate_mask
from forecast_cli.networks.fused.ir.kernel_builder import KernelBuilder
from forecast_cli.networks.fused.ir.values import Index
from forecast_cli.networks.fused.matmul import Product, emit_matmul
from forecast_cli.networks.fused.memory_ops import emit_copy, emit_fill
from forecast_cli.networks.fused.prefetch import Prefetcher
from forecast_cli.networks.fused.spec import KernelSpec
from forecast_cli.networks.fused.tile_groups import claim_groups, create_kernel_builder, emit_tile_loop
from forecast_cli.networks.fused.weights import GradientAccumulator, PackedWeights

_GRADIENT_ARRAY_NAMES = (
    "partial_gradients",
    "y_gradient",
    "x_gradient",
    "kernel_gradient",
    "recurrent_kernel_gradient",
    "bias_gradient",
)
_ROWS_PER_CHUNK = 64
"""The inner size of a weight-gradient product. Covering several steps amortizes the loads of its accumulators."""


def build_backward_kernel(spec: KernelSpec, needs_input_gradient: bool) -> KernelBuilder:
    """Emit the kernel that computes the weights' gradients, and optionally `x_gradient`, from `y_gradient`."""
    builder = create_kernel_builder(spec, _GRADIENT_ARRAY_NAMES, ["finished_groups"])
    with claim_groups(builder) as group_indices:
        weight_names = ("kernel", "recurrent_kernel") if needs_input_gradient else ("recurrent_kernel",)
        transposed_weights = {name: PackedWeights(builder, spec, name, transpose=True) for name in weight_names}
        for group_index in group_indices:
            accumulator = GradientAccumulator(builder, spec, group_index)
            accumulator.clear_gradients()
            for tile_index in emit_tile_loop(builder, group_index):
                _BackwardTile(builder, spec, tile_index, transposed_weights, accumulator).emit_time_loop()
            _emit_final_reduction(builder, spec)
    return builder


def _emit_final_reduction(builder: KernelBuilder, spec: KernelSpec) -> None:
    """Count a group as finished. The thread that finishes the last group sums and unpacks all their gradients.

    The groups are added in index order, so the result does not depend on which thread ran which group.
    """
    group_count = builder.integers["group_count"]
    # The increment returns the previous count, which is group_count - 1 for the last group.
    with builder.emit_if_less(group_count - 2, builder.counters["finished_groups"].increment_atomically()):
        total = GradientAccumulator(builder, spec, group_index=0)
        with builder.emit_if_less(1, group_count):
            for group_index in builder.emit_loop(1, group_count):
                total.add_gradients(GradientAccumulator(builder, spec, group_index))
        total.unpack_gradients()


class _BackwardTile(BatchTile):
    """Emits the backward pass of one tile. It is the `TimeStep` of `Cell.emit_backward`.

    The steps run in chunks, from last to first. The weight gradients of a whole chunk are computed at its end.
    """

    step_direction = -1

    def __init__(
        self,
        builder: KernelBuilder,
        spec: KernelSpec,
        tile_index: Index,
        transposed_weights: dict[str, PackedWeights],
        accumulator: GradientAccumulator,
    ) -> None:
        self._steps_per_chunk = max(1, _ROWS_PER_CHUNK // spec.rows_per_tile)
        super().__init__(builder, spec, tile_index, staged_step_count=self._steps_per_chunk)
        self._transposed_weights = transposed_weights
        self._accumulator = accumulator
        self._needs_input_gradient = "kernel" in transposed_weights
        self._prefetcher = Prefetcher(-spec.slot_size / spec.count_multiplications(*transposed_weights))
        self._pre_activation_gradients = {
            name: self.allocate_blocks(spec.unit_layout, self._steps_per_chunk) for name in self.cell.pre_activations
        }
        self._state_gradients = {
            name: self.allocate_blocks(spec.unit_layout)
            for name in (*self.cell.state_names, *self.cell.intermediate_names)
        }

    def emit_time_loop(self) -> None:
        spec = self.spec
        for name in self.cell.state_names:
            emit_fill(self._state_gradients[name], spec.block_size, 0)
        if not spec.return_sequences:
            y_gradient = self.builder.arrays["y_gradient"].with_row_stride(spec.unit_count)
            self.add_from_batch(self._state_gradients["h"], y_gradient, spec.unit_layout)
        for completed_steps in self.builder.emit_loop(0, self.step_count, self._steps_per_chunk):
            chunk_length = (self.step_count - completed_steps).clamp_max(self._steps_per_chunk)
            first_step = self.step_count - completed_steps - chunk_length
            self._prefetcher.reset_cursor(self.tape.add_offset((first_step + 1) * spec.slot_size))
            for iteration in self.builder.emit_loop(0, chunk_length):
                index_in_chunk = chunk_length - 1 - iteration
                self._emit_step(first_step + index_in_chunk, row_offset=index_in_chunk * spec.rows_per_tile)
            self._accumulate_weight_gradients(chunk_length)

    def _emit_step(self, step: Index, row_offset: Index) -> None:
        """Backpropagate one step, and keep its weight gradients' operands at `row_offset` of the chunk's buffers."""
        self.select_step(step)
        self.gradient_blocks = self._state_gradients | {
            name: chunk.get_view(row_offset) for name, chunk in self._pre_activation_gradients.items()
        }
        if self.spec.return_sequences:
            y_gradient = self.get_step_view("y_gradient", step, self.spec.unit_layout)
            self.add_from_batch(self.gradient_blocks["h"], y_gradient, self.spec.unit_layout)
        self.cell.emit_backward(self)
        if self._needs_input_gradient:
            self._write_input_gradient(step)
        self.stage_inputs(step, row_offset)
        for state_name, gate_index in self.staged_states:
            self.stage_state(state_name, gate_index, row_offset)

    def emit_products(self, *names: str) -> None:
        """Add the gradients of the named pre-activations to the gradients of the states that they read."""
        spec = self.spec
        for name in names:
            pre_activation = self.cell.pre_activations[name]
            assert pre_activation.state_name
            gate_index = pre_activation.gate_index
            output = self.gradient_blocks[pre_activation.state_name]
            product = self._transposed_weights["recurrent_kernel"].make_product(self.gradient_blocks[name], gate_index)
            mask = get_gate_mask(self.state_masks, gate_index)
            emit_matmul(output, spec.rows_per_tile, spec.unit_layout, [product], self._prefetcher, output, mask)

    def _write_input_gradient(self, step: Index) -> None:
        layout = self.spec.feature_layout
        x_gradient = self.allocate_blocks(layout)
        addend = None  # The first product overwrites the block, and later ones add to it.
        for name, pre_activation in self.cell.pre_activations.items():
            if pre_activation.reads_input:
                gate_index = pre_activation.gate_index
                product = self._transposed_weights["kernel"].make_product(self.gradient_blocks[name], gate_index)
                mask = get_gate_mask(self.input_masks, gate_index)
                emit_matmul(x_gradient, self.spec.rows_per_tile, layout, [product], self._prefetcher, addend, mask)
                addend = x_gradient
        self.copy_to_batch(x_gradient, self.get_step_view("x_gradient", step, layout), layout)

    def _accumulate_weight_gradients(self, chunk_length: Index) -> None:
        spec = self.spec
        for name, pre_activation in self.cell.pre_activations.items():
            gate_index, state_name = pre_activation.gate_index, pre_activation.state_name
            chunk_gradient = self._pre_activation_gradients[name]
            operands = {}
            if pre_activation.reads_input:
                operands["kernel"] = self.get_staged_input(gate_index)
            if state_name:
                operands["recurrent_kernel"] = self.staged_states[self.get_state_key(state_name, gate_index)]
            for weight_name, operand in operands.items():
                output = self._accumulator.get_weight_gradient(weight_name, gate_index)
                row_count = spec.operand_layouts[weight_name].column_count
                product = Product(operand.transpose(), chunk_gradient, inner_size=chunk_length * spec.rows_per_tile)
                emit_matmul(output, row_count, spec.unit_layout, [product], self._prefetcher, addend=output)
            for row_offset in self.builder.emit_loop(0, chunk_length * spec.rows_per_tile, spec.rows_per_tile):
                bias_gradient = self._accumulator.get_bias_gradient(name)
                emit_copy(bias_gradient, chunk_gradient.get_view(row_offset), spec.block_size, accumulate=True)
