"""The compile-time parameters of a kernel, and the memory sizes that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from forecast_cli.networks.fused.cells import Cell
from forecast_cli.networks.fused.matmul import PanelLayout
from forecast_cli.networks.fused.target import Target


@dataclass(frozen=True)
class KernelSpec:
    """Everything that is fixed when a kernel is compiled. Batch size, sequence length and direction are not.

    A batch tile is a set of batch rows that one thread takes through all time steps. A block is one of the cell's
    named values for a tile at one step. A slot holds all the blocks of one step, and a tape is a sequence of slots.
    Sizes are in floats.
    """

    target: Target
    cell: Cell
    feature_count: int
    unit_count: int
    return_sequences: bool
    bias_row_count: int
    """0 without a bias, 1 for a single bias, or 2 for an input bias and a recurrent bias."""
    rows_per_tile: int
    input_mask_count: int = 0
    """The number of dropout masks: 0, 1 that all gates share, or one for each gate."""
    state_mask_count: int = 0
    """The same for recurrent dropout."""
    has_projected_input: bool = False
    """Whether the input is the output of an `InputProjection`, so that the input kernel is already applied."""

    @cached_property
    def feature_layout(self) -> PanelLayout:
        return PanelLayout.from_column_count(self.feature_count, self.target)

    @cached_property
    def unit_layout(self) -> PanelLayout:
        return PanelLayout.from_column_count(self.unit_count, self.target)

    @cached_property
    def operand_layouts(self) -> dict[str, PanelLayout]:
        """For each weight matrix, the layout of the operand that it multiplies: the input or the state."""
        return {"kernel": self.feature_layout, "recurrent_kernel": self.unit_layout}

    @cached_property
    def gate_count(self) -> int:
        return len({pre_activation.gate_index for pre_activation in self.cell.pre_activations.values()})

    @cached_property
    def weight_column_count(self) -> int:
        """The width of Keras's weight matrices, which concatenate the gates."""
        return self.gate_count * self.unit_count

    @cached_property
    def forward_weight_names(self) -> tuple[str, ...]:
        """The weight matrices that the forward pass multiplies by."""
        names = []
        if not self.has_projected_input:
            names.append("kernel")
        if self.cell.state_names:
            names.append("recurrent_kernel")
        return tuple(names)

    @cached_property
    def block_names(self) -> tuple[str, ...]:
        """The blocks of a slot, in memory order."""
        return (*self.cell.pre_activations, *self.cell.state_names, *self.cell.intermediate_names)

    @cached_property
    def block_size(self) -> int:
        return self.rows_per_tile * self.unit_layout.padded_width

    @cached_property
    def slot_size(self) -> int:
        return len(self.block_names) * self.block_size

    @cached_property
    def partial_gradient_size(self) -> int:
        """The size of one `GradientAccumulator`."""
        weight_row_count = self.gate_count * (self.feature_count + self.unit_count)
        bias_row_count = len(self.cell.pre_activations) * self.rows_per_tile
        return (weight_row_count + bias_row_count) * self.unit_layout.padded_width

    def get_output_shape(self, input_shape: Sequence[int]) -> tuple[int, ...]:
        """Return the layer's output shape for an input of shape (batch, steps, features)."""
        if self.return_sequences:
            return input_shape[0], input_shape[1], self.unit_count
        return input_shape[0], self.unit_count

    def count_multiplications(self, *extra_weight_names: str) -> int:
        """Count those of one step of a tile: a product for each of `forward_weight_names` and `extra_weight_names`."""
        weight_names = (*self.forward_weight_names, *extra_weight_names)
        return self.gate_count * self.block_size * sum(self.operand_layouts[name].column_count for name in weight_names)
