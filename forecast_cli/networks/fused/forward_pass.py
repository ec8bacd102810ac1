"""Code generation for the forward pass of any recurrent cell, over all batch tiles and time steps."""

from forecast_cli.networks.fused.batch_tile import PREFETCH_DISTANCE_STEPS, BatchTile
from forecast_cli.networks.fused.ir.kernel_builder import KernelBuilder
from forecast_cli.networks.fused.ir.matrix import IndexedRows, Matrix
from forecast_cli.networks.fused.ir.values import Index
from forecast_cli.networks.fused.matmul import emit_matmul
from forecast_cli.networks.fused.memory_ops import emit_fill
from forecast_cli.networks.fused.prefetch import Prefetcher
from forecast_cli.networks.fused.spec import KernelSpec
from forecast_cli.networks.fused.tile_groups import claim_groups, create_kernel_builder, emit_tile_loop
from forecast_cli.networks.fused.weights import PackedWeights, pack_biases


def build_forward_kernel(spec: KernelSpec) -> KernelBuilder:
    """Emit the kernel that writes the layer's output to the array `y` and, when recording, every step to `tape`."""
    builder = create_kernel_builder(spec, ["y"])
    with claim_groups(builder) as group_indices:
        weights = {name: PackedWeights(builder, spec, name) for name in spec.forward_weight_names}
        biases = pack_biases(builder, spec)
        for group_index in group_indices:
            for tile_index in emit_tile_loop(builder, group_index):
                _ForwardTile(builder, spec, tile_index, weights, biases).emit_time_loop()
    return builder


class _ForwardTile(BatchTile):
    """Emits the forward pass of one tile. It is the `TimeStep` of `Cell.emit_forward`."""

    step_direction = 1

    def __init__(
        self,
        builder: KernelBuilder,
        spec: KernelSpec,
        tile_index: Index,
        weights: dict[str, PackedWeights],
        biases: dict[str, Matrix],
    ) -> None:
        super().__init__(builder, spec, tile_index, staged_step_count=1)
        self._weights = weights
        self._biases = biases
        self._prefetcher = Prefetcher(spec.slot_size / spec.count_multiplications())

    def emit_time_loop(self) -> None:
        spec = self.spec
        for name in self.cell.state_names:
            emit_fill(self.get_slot_blocks(0)[name], spec.block_size, 0)
        for step in self.builder.emit_loop(0, self.step_count):
            self.select_step(step)
            prefetch_slot = (step + PREFETCH_DISTANCE_STEPS) % self.slot_count
            self._prefetcher.reset_cursor(self.tape.add_offset(prefetch_slot * spec.slot_size))
            if spec.has_projected_input:
                self._projected_input = self.get_input_rows(step)
            else:
                self.stage_inputs(step)
            self.cell.emit_forward(self)
            if spec.return_sequences:
                output = self.get_step_view("y", step, spec.unit_layout)
                self.copy_to_batch(self.current_blocks["h"], output, spec.unit_layout)
        if not spec.return_sequences:
            output = self.builder.arrays["y"].with_row_stride(spec.unit_count)
            self.copy_to_batch(self.current_blocks["h"], output, spec.unit_layout)

    def emit_products(self, *names: str) -> None:
        """Compute the named pre-activations into `current_blocks`."""
        spec = self.spec
        for name in names:
            pre_activation = self.cell.pre_activations[name]
            gate_index, state_name = pre_activation.gate_index, pre_activation.state_name
            addend: Matrix | IndexedRows = self._biases[name]
            products = []
            if pre_activation.reads_input and spec.has_projected_input:
                addend = self._projected_input.add_offset(gate_index * spec.unit_count)  # includes the bias
            elif pre_activation.reads_input:
                products.append(self._weights["kernel"].make_product(self.get_staged_input(gate_index), gate_index))
            if state_name:
                state = self.stage_state(state_name, gate_index) if self.state_masks else self.get_state(state_name)
                products.append(self._weights["recurrent_kernel"].make_product(state, gate_index))
            output = self.current_blocks[name]
            emit_matmul(output, spec.rows_per_tile, spec.unit_layout, products, self._prefetcher, addend=addend)
