"""The memory of one batch tile and the code that accesses it, as shared by the forward and backward passes.

`KernelSpec` defines the terms tile, block, slot and tape.
"""

from collections.abc import Iterator, Mapping

from forecast_cli.networks.fused.ir.kernel_builder import KernelBuilder
from forecast_cli.networks.fused.ir.matrix import FLOATS_PER_WORD, IndexedRows, Matrix
from forecast_cli.networks.fused.ir.values import Index, Integer, Vector
from forecast_cli.networks.fused.matmul import PanelLayout
from forecast_cli.networks.fused.memory_ops import emit_copy, emit_prefetch
from forecast_cli.networks.fused.spec import KernelSpec

PREFETCH_DISTANCE_STEPS = 2


def get_gate_mask(masks: list[Matrix], gate_index: int) -> Matrix | None:
    """Return a gate's dropout mask. `masks` is empty, or has one mask for all gates, or one for each."""
    return masks[gate_index % len(masks)] if masks else None


class _BlockVectors:
    """Exposes the vector at one offset of each named block as an attribute.

    The first read of an attribute emits a load, and an assignment emits a store. Both cache the vector in the
    instance dictionary, so later reads bypass `__getattr__`.
    """

    _blocks: Mapping[str, Matrix]
    _offset: Index
    _lane_count: int

    def __init__(self, blocks: Mapping[str, Matrix], offset: Index, lane_count: int) -> None:
        vars(self).update(_blocks=blocks, _offset=offset, _lane_count=lane_count)  # bypasses `__setattr__`

    def __getattr__(self, name: str) -> Vector:
        vector = self._blocks[name].add_offset(self._offset).load_vector(self._lane_count)
        vars(self)[name] = vector
        return vector

    def __setattr__(self, name: str, value: Vector | float) -> None:
        block = self._blocks[name]
        vector = value if isinstance(value, Vector) else block.builder.make_constant(value, self._lane_count)
        block.add_offset(self._offset).store_value(vector)
        vars(self)[name] = vector


class BatchTile:
    """Base class of the code generators for one tile. Construction emits the tile's setup code.

    The tape has `slot_count` slots, and slot 0 holds the initial state. When recording, each tile has its own tape
    with a slot for every step. Otherwise each thread reuses a ring buffer of two slots.

    Staging copies the left operands of the matrix products, with dropout applied, into contiguous buffers that hold
    `staged_step_count` steps.
    """

    step_direction: int
    """1 if the pass visits the steps in increasing order, or -1."""

    def __init__(self, builder: KernelBuilder, spec: KernelSpec, tile_index: Index, staged_step_count: int) -> None:
        self.builder = builder
        self.spec = spec
        self.cell = spec.cell
        self.step_count = builder.integers["step_count"]
        self.slot_count = builder.integers["slot_count"]
        self.first_batch_row = tile_index * spec.rows_per_tile
        self.valid_row_count = (builder.integers["batch_size"] - self.first_batch_row).clamp_max(spec.rows_per_tile)

        # Without a branch: tile_index if is_recording else thread_index.
        tape_index = builder.thread_index + builder.integers["is_recording"] * (tile_index - builder.thread_index)
        all_tapes = builder.arrays["tape"].with_row_stride(spec.unit_layout.padded_width)
        self.tape = all_tapes.add_offset(tape_index * self.slot_count * spec.slot_size)

        self._input_rows = self._load_input_offsets()
        self.input_masks = self._load_masks("input_masks", spec.input_mask_count, spec.feature_layout)
        self.state_masks = self._load_masks("state_masks", spec.state_mask_count, spec.unit_layout)
        self._staged_inputs = [
            self.allocate_blocks(spec.feature_layout, staged_step_count) for _ in range(spec.input_mask_count or 1)
        ]
        state_keys = dict.fromkeys(
            self.get_state_key(pre_activation.state_name, pre_activation.gate_index)
            for pre_activation in self.cell.pre_activations.values()
            if pre_activation.state_name
        )
        self.staged_states = {key: self.allocate_blocks(spec.unit_layout, staged_step_count) for key in state_keys}

        self.current_blocks: dict[str, Matrix] = {}
        self.previous_blocks: dict[str, Matrix] = {}
        self.gradient_blocks: dict[str, Matrix] = {}

    def allocate_blocks(self, layout: PanelLayout, block_count: int = 1) -> Matrix:
        """Reserve a scratch matrix of shape (block_count * rows_per_tile, layout.padded_width)."""
        return self.builder.allocate_scratch(block_count * self.spec.rows_per_tile, layout.padded_width)

    def _emit_padded_row_loop(self) -> Iterator[tuple[Index, Index]]:
        """Yield (tile row, batch row). A partial tile repeats its last row, so padding is finite if the batch is."""
        for row in self.builder.emit_loop(0, self.spec.rows_per_tile):
            yield row, self.first_batch_row + row.clamp_max(self.valid_row_count - 1)

    def _load_input_offsets(self) -> IndexedRows:
        row_offsets = self.builder.allocate_scratch(self.spec.rows_per_tile, FLOATS_PER_WORD)
        for row, batch_row in self._emit_padded_row_loop():
            destination = row_offsets.get_word_view(row)
            start_row = self.builder.arrays["start_rows"].get_word_view(batch_row).load_integer()
            destination.store_value(start_row * self.spec.feature_count)
        return IndexedRows(self.builder.arrays["x"], row_offsets)

    def _load_masks(self, array_name: str, mask_count: int, layout: PanelLayout) -> list[Matrix]:
        source = self.builder.arrays[array_name].with_row_stride(layout.column_count)
        masks = [self.allocate_blocks(layout) for _ in range(mask_count)]
        for mask_index, mask in enumerate(masks):
            for row, batch_row in self._emit_padded_row_loop():
                destination = mask.get_view(row)
                source_row = mask_index * self.builder.integers["batch_size"] + batch_row
                emit_copy(destination, source.get_view(source_row), layout.column_count)
        return masks

    def get_slot_blocks(self, slot_index: Integer) -> dict[str, Matrix]:
        slot = self.tape.add_offset(slot_index * self.spec.slot_size)
        return {name: slot.add_offset(index * self.spec.block_size) for index, name in enumerate(self.spec.block_names)}

    def select_step(self, step: Index) -> None:
        """Point `previous_blocks` and `current_blocks` at the slots before and after `step`."""
        self.previous_blocks = self.get_slot_blocks(step % self.slot_count)
        self.current_blocks = self.get_slot_blocks((step + 1) % self.slot_count)

    def _get_time_indices(self, step: Index) -> list[Index]:
        """Return the positions on the arrays' time axis of `step` and of the step to prefetch.

        The rows of one step are too far apart for the hardware prefetcher to follow.
        """
        go_backwards = self.builder.integers["go_backwards"]
        steps = (step, step + PREFETCH_DISTANCE_STEPS * self.step_direction)
        # Without a branch: step_count - 1 - index if go_backwards else index.
        return [index + go_backwards * (self.step_count - 1 - 2 * index) for index in steps]

    def get_step_view(self, array_name: str, step: Index, layout: PanelLayout) -> Matrix:
        """Return the (batch, columns) view of a (batch, steps, columns) array at `step`, and prefetch a later step."""
        array = self.builder.arrays[array_name].with_row_stride(self.step_count * layout.column_count)
        current, upcoming = (array.add_offset(index * layout.column_count) for index in self._get_time_indices(step))
        for row in self.builder.emit_loop(0, self.valid_row_count):
            emit_prefetch(upcoming.get_view(self.first_batch_row + row), layout.column_count)
        return current

    def get_input_rows(self, step: Index) -> IndexedRows:
        """Return the tile's (rows_per_tile, features) input at `step`, and prefetch a later step."""
        step_stride = self.builder.integers["row_stride"] * self.spec.feature_count
        current, upcoming = (self._input_rows.add_offset(index * step_stride) for index in self._get_time_indices(step))
        for row in self.builder.emit_loop(0, self.spec.rows_per_tile):
            emit_prefetch(upcoming.get_view(row), self.spec.feature_count)
        return current

    def copy_to_batch(self, block: Matrix, batch_array: Matrix, layout: PanelLayout) -> None:
        """Copy `block` to the tile's rows of a (batch, columns) array."""
        for block_row, array_row in self._emit_row_pair_loop(block, batch_array):
            emit_copy(array_row, block_row, layout.column_count)

    def add_from_batch(self, block: Matrix, batch_array: Matrix, layout: PanelLayout) -> None:
        """Add the tile's rows of a (batch, columns) array to `block`."""
        for block_row, array_row in self._emit_row_pair_loop(block, batch_array):
            emit_copy(block_row, array_row, layout.column_count, accumulate=True)

    def _emit_row_pair_loop(self, block: Matrix, batch_array: Matrix) -> Iterator[tuple[Matrix, Matrix]]:
        for row in self.builder.emit_loop(0, self.valid_row_count):
            yield block.get_view(row), batch_array.get_view(self.first_batch_row + row)

    def stage_inputs(self, step: Index, row_offset: Integer = 0) -> None:
        """Stage the input at `step` once for each input mask, starting at `row_offset` of the buffers."""
        input_rows = self.get_input_rows(step)
        for row in self.builder.emit_loop(0, self.spec.rows_per_tile):
            for mask_index, buffer in enumerate(self._staged_inputs):
                mask = self.input_masks[mask_index].get_view(row) if self.input_masks else None
                emit_copy(buffer.get_view(row_offset + row), input_rows.get_view(row), self.spec.feature_count, mask)

    def get_staged_input(self, gate_index: int) -> Matrix:
        return self._staged_inputs[gate_index % len(self._staged_inputs)]

    def get_state(self, name: str) -> Matrix:
        """Return the block that a recurrent product reads: the previous step's state, or this step's intermediate."""
        return self.previous_blocks[name] if name in self.cell.state_names else self.current_blocks[name]

    def get_state_key(self, name: str, gate_index: int) -> tuple[str, int]:
        """Return the key in `staged_states`. Without recurrent dropout, all gates share one copy of a state."""
        return (name, gate_index) if self.state_masks else (name, 0)

    def stage_state(self, name: str, gate_index: int, row_offset: Integer = 0) -> Matrix:
        """Stage a state for one gate, starting at `row_offset` of its buffer, and return the copy."""
        staged = self.staged_states[self.get_state_key(name, gate_index)].get_view(row_offset)
        emit_copy(staged, self.get_state(name), self.spec.block_size, get_gate_mask(self.state_masks, gate_index))
        return staged

    def iter_elements(self) -> Iterator[tuple[_BlockVectors, _BlockVectors, _BlockVectors]]:
        """Implement `TimeStep.iter_elements`."""
        # A vector spans several registers, so that the long dependency chains of an activation overlap.
        target = self.builder.target
        lane_count = target.lane_count * target.register_count // 8
        for offset in self.builder.emit_loop(0, self.spec.block_size, lane_count):
            yield (
                _BlockVectors(self.current_blocks, offset, lane_count),
                _BlockVectors(self.previous_blocks, offset, lane_count),
                _BlockVectors(self.gradient_blocks, offset, lane_count),
            )
