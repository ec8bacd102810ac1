"""Run-time integers and float vectors, whose operators emit LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from llvmlite import ir

FLOAT = ir.FloatType()
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
POINTER = ir.PointerType()


@dataclass(frozen=True, eq=False)
class Index:
    """A 64-bit integer whose value is known only when the kernel runs."""

    ir_builder: ir.IRBuilder
    value: ir.Value

    def _emit_operation(self, operation: Callable[..., ir.Value], other: Integer) -> Index:
        return Index(self.ir_builder, operation(self.value, to_ir_integer(other)))

    def __add__(self, other: Integer) -> Index:
        return self._emit_operation(self.ir_builder.add, other)

    def __sub__(self, other: Integer) -> Index:
        return self._emit_operation(self.ir_builder.sub, other)

    def __mul__(self, other: Integer) -> Index:
        return self._emit_operation(self.ir_builder.mul, other)

    def __mod__(self, other: Integer) -> Index:
        return self._emit_operation(self.ir_builder.urem, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def is_less_than(self, other: Integer) -> ir.Value:
        return self.ir_builder.icmp_signed("<", self.value, to_ir_integer(other))

    def clamp_max(self, limit: Integer) -> Index:
        """Return `min(self, limit)`."""
        minimum = self.ir_builder.select(self.is_less_than(limit), self.value, to_ir_integer(limit))
        return Index(self.ir_builder, minimum)


Integer = Index | int
"""An integer that is known at run time or at compile time."""


def to_ir_integer(number: Integer) -> ir.Value:
    return number.value if isinstance(number, Index) else INT64(number)


class Counter:
    """A mutable integer on the stack, initially 0, which may be updated inside loops."""

    def __init__(self, ir_builder: ir.IRBuilder) -> None:
        self._ir_builder = ir_builder
        with ir_builder.goto_entry_block():
            self._address = ir_builder.alloca(INT64)
        ir_builder.store(INT64(0), self._address)

    def fetch_add(self, amount: Integer) -> Index:
        """Add `amount`, and return the previous value."""
        previous = Index(self._ir_builder, self._ir_builder.load(self._address))
        self._ir_builder.store((previous + amount).value, self._address)
        return previous


@dataclass(frozen=True, eq=False)
class Vector:
    """A SIMD vector of float32 lanes.

    LLVM may fuse a multiplication with an addition. No other fast-math optimization is allowed, so NaN propagates.
    """

    ir_builder: ir.IRBuilder
    value: ir.Value

    def _to_ir_vector(self, operand: Vector | float) -> ir.Value:
        return operand.value if isinstance(operand, Vector) else SplatConstant(operand, self.value.type.count)

    def _emit_operation(
        self, operation: Callable[..., ir.Value], left: Vector | float, right: Vector | float
    ) -> Vector:
        result = operation(self._to_ir_vector(left), self._to_ir_vector(right), flags=["contract"])
        return Vector(self.ir_builder, result)

    def __add__(self, other: Vector | float) -> Vector:
        return self._emit_operation(self.ir_builder.fadd, self, other)

    def __sub__(self, other: Vector | float) -> Vector:
        return self._emit_operation(self.ir_builder.fsub, self, other)

    def __rsub__(self, other: float) -> Vector:
        return self._emit_operation(self.ir_builder.fsub, other, self)

    def __mul__(self, other: Vector | float) -> Vector:
        return self._emit_operation(self.ir_builder.fmul, self, other)

    def __truediv__(self, other: Vector) -> Vector:
        return self._emit_operation(self.ir_builder.fdiv, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def select_where(
        self, operator: str, threshold: float, if_true: Vector | float, if_false: Vector | float
    ) -> Vector:
        """Return `if_true if self <operator> threshold else if_false` in each lane. NaN selects `if_false`."""
        condition = self.ir_builder.fcmp_ordered(operator, self.value, self._to_ir_vector(threshold))
        result = self.ir_builder.select(condition, self._to_ir_vector(if_true), self._to_ir_vector(if_false))
        return Vector(self.ir_builder, result)

    def interleave_lanes(self, other: Vector) -> tuple[Vector, Vector]:
        """Return the low and high halves of `[self[0], other[0], self[1], other[1], ...]`."""
        lane_count = self.value.type.count
        source_lanes = [source for lane in range(lane_count) for source in (lane, lane_count + lane)]

        def shuffle_lanes(lanes: list[int]) -> Vector:
            mask = ir.Constant(ir.VectorType(INT32, lane_count), lanes)
            return Vector(self.ir_builder, self.ir_builder.shuffle_vector(self.value, other.value, mask))

        return shuffle_lanes(source_lanes[:lane_count]), shuffle_lanes(source_lanes[lane_count:])


class SplatConstant(ir.Value):
    """A constant vector with one number in every lane. llvmlite's constants print each lane, which is slow."""

    def __init__(self, number: float, lane_count: int) -> None:
        self.type = ir.VectorType(FLOAT, lane_count)
        self._element = FLOAT(float(number))

    def get_reference(self) -> str:
        return f"splat ({self._element})"

    def __str__(self) -> str:
        return f"{self.type} {self.get_reference()}"
