"""Code generation for the register-tiled matrix product that every kernel uses."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from forecast_cli.networks.fused.ir.matrix import IndexedRows, Matrix
from forecast_cli.networks.fused.ir.values import Index, Integer, Vector
from forecast_cli.networks.fused.prefetch import Prefetcher
from forecast_cli.networks.fused.target import Target

_MAX_REGISTER_TILE_ROWS = 16


@dataclass(frozen=True)
class PanelLayout:
    """The division of a matrix's columns into panels. A panel is as wide as a register tile: a few whole vectors."""

    column_count: int
    panel_width: int

    @classmethod
    def from_column_count(cls, column_count: int, target: Target) -> "PanelLayout":
        """Choose the panel width that needs the least padding, preferring the widest."""
        vector_count = ceil(column_count / target.lane_count)
        candidates = (4, 3, 2) if target.register_count > 16 else (3, 2)
        vectors_per_panel = min(candidates, key=lambda candidate: -vector_count % candidate)
        return cls(column_count, target.lane_count * min(vector_count, vectors_per_panel))

    @property
    def panel_count(self) -> int:
        return ceil(self.column_count / self.panel_width)

    @property
    def padded_width(self) -> int:
        return self.panel_count * self.panel_width


@dataclass(frozen=True)
class Product:
    """The operands of `left @ right`. `left` may have any strides, but the rows of `right` must be contiguous."""

    left: Matrix
    right: Matrix
    inner_size: Integer
    """The number of columns of `left`, and of rows of `right`."""
    panel_stride: int = 1
    """The panel of `right` at column `c` starts at offset `c * panel_stride`: 1 if `right` is row-major, and
    `inner_size` if it is packed one panel after another."""


def emit_matmul(
    output: Matrix,
    row_count: int,
    layout: PanelLayout,
    products: Sequence[Product],
    prefetcher: Prefetcher,
    addend: Matrix | IndexedRows | None = None,
    mask: Matrix | None = None,
) -> None:
    """Emit `output = addend + mask * sum(products)` for matrices of shape (row_count, layout.padded_width)."""
    builder = output.builder
    vectors_per_panel = layout.panel_width // builder.target.lane_count
    # The accumulators share the registers with one row of `right` and one broadcast element of `left`.
    accumulator_registers = builder.target.register_count - vectors_per_panel - 1
    max_height = min(_MAX_REGISTER_TILE_ROWS, accumulator_registers // vectors_per_panel)
    balanced_height = ceil(row_count / ceil(row_count / max_height))

    for column in builder.emit_loop(0, layout.padded_width, layout.panel_width):
        for row, height in builder.emit_chunk_loop(row_count, balanced_height):
            tile = _RegisterTile(output, row, column, height, layout.panel_width)
            accumulators = tile.load_vectors(addend if mask is None else None)
            for product in products:
                accumulators = tile.accumulate_product(accumulators, product, prefetcher)
            if mask is not None:
                operands = zip(tile.load_vectors(mask), accumulators, tile.load_vectors(addend), strict=True)
                accumulators = [factor * accumulator + offset for factor, accumulator, offset in operands]
            tile.store_vectors(accumulators)


class _RegisterTile:
    """A (height, width) region of the output at (row, column), held in registers as a row-major list of vectors."""

    def __init__(self, output: Matrix, row: Integer, column: Index, height: int, width: int) -> None:
        self._output = output
        self._row, self._column = row, column
        self._height, self._width = height, width
        self._lane_count = output.builder.target.lane_count
        self._column_offsets = range(0, width, self._lane_count)
        self._positions = list(itertools.product(range(height), self._column_offsets))

    def load_vectors(self, matrix: Matrix | IndexedRows | None) -> list[Vector]:
        """Load the same region of `matrix`, or zeros if it is None."""
        if matrix is None:
            return [self._output.builder.make_constant(0, self._lane_count)] * len(self._positions)
        rows = [matrix.get_view(self._row + offset, self._column) for offset in range(self._height)]
        return [rows[row].add_offset(column).load_vector(self._lane_count) for row, column in self._positions]

    def accumulate_product(self, accumulators: list[Vector], product: Product, prefetcher: Prefetcher) -> list[Vector]:
        """Return `accumulators` plus this region of `product`, computed as a sum of outer products."""
        left = product.left.get_view(self._row)
        right = product.right.add_offset(self._column * product.panel_stride)
        emit_prefetch = prefetcher.prepare_loop(product.inner_size, self._height * self._width)

        def add_outer_product(inner_index: Index, partial_sums: list[Vector]) -> list[Vector]:
            emit_prefetch(inner_index)
            left_column, right_row = left.get_view(0, inner_index), right.get_view(inner_index)
            factor_pairs = itertools.product(
                [left_column.get_view(row).load_broadcast(self._lane_count) for row in range(self._height)],
                [right_row.add_offset(column).load_vector(self._lane_count) for column in self._column_offsets],
            )
            return [a * b + partial_sum for (a, b), partial_sum in zip(factor_pairs, partial_sums, strict=True)]

        return self._output.builder.emit_reduction(product.inner_size, accumulators, add_outer_product)

    def store_vectors(self, vectors: list[Vector]) -> None:
        region = self._output.get_view(self._row, self._column)
        for (row, column), vector in zip(self._positions, vectors, strict=True):
            region.get_view(row, column).store_value(vector)
