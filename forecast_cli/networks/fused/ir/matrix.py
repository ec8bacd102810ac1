"""Views of float32 memory, whose methods emit address arithmetic, loads and stores. No access is bounds-checked."""

from __future__ import annotations

from dataclasses import dataclass, replace

from llvmlite import ir

from forecast_cli.networks.fused.ir.function_builder import FunctionBuilder
from forecast_cli.networks.fused.ir.values import FLOAT, INT32, INT64, POINTER, Index, Integer, Vector, to_ir_integer

FLOATS_PER_WORD = 2
"""A word is 64 bits: an integer or an address."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """A strided view of memory, with no size. Strides are in floats, and a row stride of 0 repeats one row."""

    builder: FunctionBuilder
    address: ir.Value
    row_stride: Integer = 0
    column_stride: Integer = 1

    def add_offset(self, float_count: Integer) -> Matrix:
        """Return the view that starts `float_count` floats later."""
        address = self.builder.ir_builder.gep(self.address, [to_ir_integer(float_count)], source_etype=FLOAT)
        return replace(self, address=address)

    def get_view(self, row: Integer, column: Integer = 0) -> Matrix:
        """Return `self[row:, column:]`."""
        return self.add_offset(row * self.row_stride + column * self.column_stride)

    def get_word_view(self, index: Integer) -> Matrix:
        """Return the view that starts at word `index`, for memory that holds 64-bit words."""
        return self.add_offset(index * FLOATS_PER_WORD)

    def with_row_stride(self, row_stride: Integer) -> Matrix:
        return replace(self, row_stride=row_stride)

    def transpose(self) -> Matrix:
        return replace(self, row_stride=self.column_stride, column_stride=self.row_stride)

    def load_vector(self, lane_count: int) -> Vector:
        """Load the first `lane_count` contiguous floats."""
        ir_builder = self.builder.ir_builder
        return Vector(ir_builder, ir_builder.load(self.address, typ=ir.VectorType(FLOAT, lane_count), align=4))

    def load_broadcast(self, lane_count: int) -> Vector:
        """Load the first float into every lane."""
        ir_builder = self.builder.ir_builder
        scalar = self.load_vector(1).value
        zero_mask = ir.Constant(ir.VectorType(INT32, lane_count), None)
        return Vector(ir_builder, ir_builder.shuffle_vector(scalar, scalar, zero_mask))

    def load_integer(self) -> Index:
        """Load the first word as an integer."""
        return Index(self.builder.ir_builder, self.builder.ir_builder.load(self.address, typ=INT64))

    def load_pointer(self) -> Matrix:
        """Load the first word as an address, and return a view of the memory there."""
        return Matrix(self.builder, self.builder.ir_builder.load(self.address, typ=POINTER))

    def store_value(self, value: Vector | Index) -> None:
        self.builder.ir_builder.store(value.value, self.address, align=4)

    def increment_atomically(self) -> Index:
        """Add 1 to the first word, and return its previous value.

        With acquire-release ordering, the thread then sees everything that other threads wrote before they incremented.
        """
        ir_builder = self.builder.ir_builder
        return Index(ir_builder, ir_builder.atomic_rmw("add", self.address, INT64(1), "acq_rel"))

    def prefetch_cache_line(self) -> None:
        for_reading, max_locality, data_cache = INT32(0), INT32(3), INT32(1)
        self.builder.emit_call("llvm.prefetch.p0", ir.VoidType(), self.address, for_reading, max_locality, data_cache)


@dataclass(frozen=True, eq=False)
class IndexedRows:
    """A matrix whose rows have arbitrary addresses: word `i` of `row_offsets` is row `i`'s offset from `base`."""

    base: Matrix
    row_offsets: Matrix

    def add_offset(self, float_count: Integer) -> IndexedRows:
        """Return the view in which every row starts `float_count` floats later."""
        return replace(self, base=self.base.add_offset(float_count))

    def get_view(self, row: Integer, column: Integer = 0) -> Matrix:
        """Return `self[row, column:]`."""
        return self.base.add_offset(self.row_offsets.get_word_view(row).load_integer() + column)
