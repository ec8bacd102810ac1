"""Running the compiled forward and backward passes on NumPy arrays in Keras's layout."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import ceil
from typing import NamedTuple

import numpy as np

from forecast_cli.networks.fused.backward_pass import build_backward_kernel
from forecast_cli.networks.fused.cells import InputProjection
from forecast_cli.networks.fused.compiler import CompiledKernel
from forecast_cli.networks.fused.forward_pass import build_forward_kernel
from forecast_cli.networks.fused.ir.kernel_builder import KernelBuilder
from forecast_cli.networks.fused.memory import NO_TAPE_ID, TapePool, allocate_aligned, get_workspace
from forecast_cli.networks.fused.sequences import SequenceBatch
from forecast_cli.networks.fused.spec import KernelSpec
from forecast_cli.networks.fused.thread_pool import run_parallel
from forecast_cli.networks.fused.weights import compute_projection_bias

_MAX_GRADIENT_GROUPS = 8  # independent of the thread count, so that the order of summation is too
_MIN_MULTIPLICATIONS_PER_THREAD = 1_000_000  # Less work takes less time than dispatching it to another thread.
_MIN_READS_PER_SHARED_ROW = 8  # on average
_MIN_SHARED_MULTIPLICATIONS = 100_000_000  # A shared projection compiles two more kernels.
_MAX_PROJECTION_FLOATS = 4_000_000
_compilation_lock = threading.Lock()


class Operands(NamedTuple):
    """The inputs of a recurrent layer. Every array is contiguous float32, and an unused one is empty."""

    x: SequenceBatch
    kernel: np.ndarray  # (features, gates * units)
    recurrent_kernel: np.ndarray  # (units, gates * units)
    bias: np.ndarray  # (gates * units,) or (2, gates * units)
    input_masks: np.ndarray  # (masks, batch, features)
    state_masks: np.ndarray  # (masks, batch, units)


class RecurrentKernel:
    """Runs one direction of a recurrent layer, compiling its kernels on first use.

    Unlike in Keras, output sequences are in the time order of the input even with `go_backwards`.
    """

    def __init__(self, spec: KernelSpec, go_backwards: bool, max_threads: int, tape_pool: TapePool) -> None:
        self.spec = spec
        self._go_backwards = go_backwards
        self._max_threads = max_threads
        self._tape_pool = tape_pool

    def run_forward(self, operands: Operands, record_tape: bool) -> tuple[np.ndarray, int]:
        """Return the output, and the id of the recorded tape or `NO_TAPE_ID`."""
        x = operands.x
        # The compiled code checks no bounds, so shapes and rows are validated here.
        _validate_shape("input", x.shape, (x.batch_size, max(1, x.step_count), self.spec.feature_count))
        y = allocate_aligned(*self.spec.get_output_shape(x.shape))
        if not x.batch_size:
            return y, NO_TAPE_ID
        rows = x.row_range
        if x.row_stride < 1:
            raise ValueError(f"Expected row_stride >= 1, got row_stride={x.row_stride}.")
        if rows.start < 0 or rows.stop > len(x.table):
            raise ValueError(f"Row range [{rows.start}, {rows.stop}) is out of bounds for row_count={len(x.table)}.")
        if record_tape:
            return y, self._tape_pool.put(self._record_tape(operands, y))
        self._tape_pool.clear_free_list()  # Training has paused or ended.
        if self._should_share_projection(x, rows):
            self._run_with_shared_projection(operands, rows, y)
        else:
            self._call_forward_kernel(self.spec, operands, y)
        return y, NO_TAPE_ID

    def run_backward(
        self, operands: Operands, tape_id: int, y_gradient: np.ndarray, needs_input_gradient: bool
    ) -> list[np.ndarray]:
        """Return the gradients of `x`, `kernel`, `recurrent_kernel` and `bias`. The first may be empty if not needed.

        If the pool has no tape with `tape_id`, this runs the forward pass again to record one.
        """
        x, spec = operands.x, self.spec
        weights = (operands.kernel, operands.recurrent_kernel, operands.bias)
        if not x.batch_size:
            return [np.zeros(operand.shape, np.float32) for operand in (x, *weights)]
        _validate_shape("output gradient", y_gradient.shape, spec.get_output_shape(x.shape))
        tape = self._tape_pool.pop(tape_id)
        if tape is None:
            tape = self._record_tape(operands, allocate_aligned(*y_gradient.shape))
        group_count = min(self._count_tiles(x), _MAX_GRADIENT_GROUPS)
        gradients = {
            "x_gradient": allocate_aligned(*x.shape) if needs_input_gradient else np.empty(0, np.float32),
            "kernel_gradient": allocate_aligned(*operands.kernel.shape),
            "recurrent_kernel_gradient": allocate_aligned(*operands.recurrent_kernel.shape),
            "bias_gradient": allocate_aligned(*operands.bias.shape),
        }
        partial_gradients = get_workspace("partial_gradients", group_count * spec.partial_gradient_size)
        extra_arrays = gradients | {"partial_gradients": partial_gradients, "y_gradient": y_gradient}
        compiled_kernel = _get_compiled_kernel(build_backward_kernel, spec, needs_input_gradient)
        self._call_kernel(compiled_kernel, spec, operands, tape, group_count, extra_arrays)
        self._tape_pool.release(tape)
        return list(gradients.values())

    def _record_tape(self, operands: Operands, y: np.ndarray) -> np.ndarray:
        slot_count = operands.x.step_count + 1
        tape = self._tape_pool.acquire(self._count_tiles(operands.x) * slot_count * self.spec.slot_size)
        self._call_forward_kernel(self.spec, operands, y, tape)
        return tape

    def _should_share_projection(self, x: SequenceBatch, rows: range) -> bool:
        spec = self.spec
        read_count = x.batch_size * x.step_count
        return (
            read_count >= len(rows) * _MIN_READS_PER_SHARED_ROW
            and read_count * spec.feature_count * spec.weight_column_count >= _MIN_SHARED_MULTIPLICATIONS
            and len(rows) * spec.weight_column_count <= _MAX_PROJECTION_FLOATS
        )

    def _run_with_shared_projection(self, operands: Operands, rows: range, y: np.ndarray) -> None:
        """Run the forward pass on overlapping windows, multiplying each table row by the input kernel only once.

        The terms are added in the same order as without sharing, so the result is bit-identical.
        """
        spec, x = self.spec, operands.x
        width = spec.weight_column_count
        # The padding of the last gate is loaded, though never used, from beyond the last row.
        projection = allocate_aligned(len(rows) * width + spec.unit_layout.padded_width)[: len(rows) * width]
        projection_cell = InputProjection(spec.cell.activation, spec.cell.gate_activation)
        self._call_forward_kernel(
            replace(spec, cell=projection_cell, unit_count=width, return_sequences=False, bias_row_count=1),
            operands._replace(
                x=SequenceBatch.from_array(x.table[rows.start : rows.stop, None]),
                bias=compute_projection_bias(spec, operands.bias),
            ),
            projection,
        )
        projected_x = x._replace(table=projection.reshape(-1, width), start_rows=x.start_rows - rows.start)
        recurrent_spec = replace(spec, feature_count=width, has_projected_input=True)
        self._call_forward_kernel(recurrent_spec, operands._replace(x=projected_x), y)

    def _call_forward_kernel(
        self, spec: KernelSpec, operands: Operands, y: np.ndarray, tape: np.ndarray | None = None
    ) -> None:
        compiled_kernel = _get_compiled_kernel(build_forward_kernel, spec)
        self._call_kernel(compiled_kernel, spec, operands, tape, self._count_tiles(operands.x), {"y": y})

    def _call_kernel(
        self,
        compiled_kernel: CompiledKernel,
        spec: KernelSpec,
        operands: Operands,
        tape: np.ndarray | None,
        group_count: int,
        extra_arrays: dict[str, np.ndarray],
    ) -> None:
        x = operands.x
        tile_count = self._count_tiles(x)
        multiplication_count = tile_count * x.step_count * spec.count_multiplications()
        thread_count = min(self._max_threads, group_count, 1 + multiplication_count // _MIN_MULTIPLICATIONS_PER_THREAD)
        is_recording = tape is not None
        slot_count = x.step_count + 1 if is_recording else 2
        if tape is None:
            tape = get_workspace("ring_buffers", thread_count * slot_count * spec.slot_size)
        arrays = extra_arrays | {
            "tape": tape,
            "x": x.table,
            "start_rows": x.start_rows,
            "kernel": operands.kernel,
            "recurrent_kernel": operands.recurrent_kernel,
            "bias": operands.bias,
            "input_masks": operands.input_masks,
            "state_masks": operands.state_masks,
            "scratch": get_workspace("scratch", thread_count * compiled_kernel.scratch_size),
        }
        integers = {
            "batch_size": x.batch_size,
            "step_count": x.step_count,
            "row_stride": x.row_stride,
            "go_backwards": self._go_backwards,
            "tile_count": tile_count,
            "group_count": group_count,
            "is_recording": is_recording,
            "slot_count": slot_count,
        }
        run_parallel(compiled_kernel.address, compiled_kernel.pack_arguments(arrays, integers), thread_count)

    def _count_tiles(self, x: SequenceBatch) -> int:
        return ceil(x.batch_size / self.spec.rows_per_tile)


def _validate_shape(name: str, shape: tuple[int, ...], expected_shape: tuple[int, ...]) -> None:
    if shape != expected_shape:
        raise ValueError(f"The {name} of a recurrent layer has shape {shape}, but {expected_shape} was expected.")


def _get_compiled_kernel(build_kernel: Callable[..., KernelBuilder], *arguments: object) -> CompiledKernel:
    with _compilation_lock:
        return _compile_kernel(build_kernel, *arguments)


@cache
def _compile_kernel(build_kernel: Callable[..., KernelBuilder], *arguments: object) -> CompiledKernel:
    return CompiledKernel(build_kernel(*arguments))
