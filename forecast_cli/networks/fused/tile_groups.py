"""The arguments that the forward and backward kernels share, and how their threads divide the batch.

The batch is split into tiles, and tile `i` belongs to group `i % group_count`. Every thread runs the same function,
and claims one group at a time from an atomic counter.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from forecast_cli.networks.fused.ir.kernel_builder import KernelBuilder
from forecast_cli.networks.fused.ir.values import Index
from forecast_cli.networks.fused.spec import KernelSpec

_ARRAY_NAMES = ("tape", "x", "start_rows", "kernel", "recurrent_kernel", "bias", "input_masks", "state_masks")
_INTEGER_NAMES = (
    "batch_size",
    "step_count",
    "row_stride",
    "go_backwards",
    "tile_count",
    "group_count",
    "is_recording",
    "slot_count",
)


def create_kernel_builder(
    spec: KernelSpec, extra_array_names: Sequence[str], extra_counter_names: Sequence[str] = ()
) -> KernelBuilder:
    """Start a kernel that takes the shared arguments and these additional ones."""
    array_names = [*_ARRAY_NAMES, *extra_array_names]
    return KernelBuilder(spec.target, array_names, _INTEGER_NAMES, ["claimed_groups", *extra_counter_names])


@contextmanager
def claim_groups(builder: KernelBuilder) -> Iterator[Iterator[Index]]:
    """Yield the loop over the groups that the running thread claims. A thread that gets no group skips the block."""
    counter, group_count = builder.counters["claimed_groups"], builder.integers["group_count"]
    first_group = counter.increment_atomically()
    with builder.emit_if_less(first_group, group_count), builder.flush_denormals():
        yield builder.emit_claim_loop(counter, first_group, group_count)


def emit_tile_loop(builder: KernelBuilder, group_index: Index) -> Iterator[Index]:
    """Emit a loop over the indices of the tiles in one group."""
    return builder.emit_loop(group_index, builder.integers["tile_count"], builder.integers["group_count"])
