"""Control flow, calls and the floating-point mode within one LLVM function."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from llvmlite import ir

from forecast_cli.networks.fused.ir.values import INT32, INT64, Index, Integer, SplatConstant, Vector, to_ir_integer
from forecast_cli.networks.fused.target import Target

_X86_FLUSH_BITS = 0x8040  # MXCSR: flush-to-zero and denormals-are-zero
_ARM_FLUSH_BIT = 1 << 24  # FPCR.FZ


class FunctionBuilder:
    """Emits an LLVM module that defines one function, which returns nothing."""

    def __init__(self, target: Target, name: str, parameter_types: Sequence[ir.Type]) -> None:
        self.target = target
        self._module = ir.Module()
        self._module.triple = target.triple
        self._function = ir.Function(self._module, ir.FunctionType(ir.VoidType(), parameter_types), name)
        self._function.attributes.add("nounwind")
        self.ir_builder = ir.IRBuilder(self._function.append_basic_block())

    def finish_module(self) -> str:
        """End the function, and return the module's IR text."""
        self.ir_builder.ret_void()
        return str(self._module)

    def make_constant(self, number: float, lane_count: int) -> Vector:
        return Vector(self.ir_builder, SplatConstant(number, lane_count))

    def emit_call(self, name: str, return_type: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Call an LLVM intrinsic, declaring it on first use."""
        signature = ir.FunctionType(return_type, [argument.type for argument in arguments])
        function = self._module.globals.get(name) or ir.Function(self._module, signature, name)
        return self.ir_builder.call(function, arguments)

    def emit_loop(self, start: Integer, stop: Integer, step: Integer = 1) -> Iterator[Index]:
        """Emit a loop over `range(start, stop, step)`, yielding its index once.

        The condition is tested after the body, so the range must not be empty unless both bounds are `int`s.
        """
        if isinstance(start, int) and isinstance(stop, int) and start >= stop:
            return iter(())
        return self._emit_do_while(start, stop, lambda index: index + step)

    def _emit_do_while(self, start: Integer, stop: Integer, advance: Callable[[Index], Index]) -> Iterator[Index]:
        ir_builder = self.ir_builder
        entry_block = ir_builder.block
        body_block = ir_builder.append_basic_block()
        ir_builder.branch(body_block)
        ir_builder.position_at_end(body_block)
        index = Index(ir_builder, ir_builder.phi(INT64))
        index.value.add_incoming(to_ir_integer(start), entry_block)
        yield index
        next_index = advance(index)
        exit_block = ir_builder.append_basic_block()
        index.value.add_incoming(next_index.value, ir_builder.block)
        ir_builder.cbranch(next_index.is_less_than(stop), body_block, exit_block)
        ir_builder.position_at_end(exit_block)

    def emit_chunk_loop(self, length: int, chunk_size: int) -> Iterator[tuple[Integer, int]]:
        """Cover `range(length)` in chunks. Yield (offset, size) for a loop over the full ones, then for the rest."""
        remainder = length % chunk_size
        for offset in self.emit_loop(0, length - remainder, chunk_size):
            yield offset, chunk_size
        if remainder:
            yield length - remainder, remainder

    def emit_reduction(
        self,
        iteration_count: Integer,
        initial_values: list[Vector],
        update: Callable[[Index, list[Vector]], list[Vector]],
    ) -> list[Vector]:
        """Emit a loop of `accumulators = update(index, accumulators)` that keeps the accumulators in registers."""
        entry_block = self.ir_builder.block
        for index in self.emit_loop(0, iteration_count):
            accumulators = [
                Vector(self.ir_builder, self.ir_builder.phi(vector.value.type)) for vector in initial_values
            ]
            updated_values = update(index, accumulators)
            for accumulator, initial, updated in zip(accumulators, initial_values, updated_values, strict=True):
                accumulator.value.add_incoming(initial.value, entry_block)
                accumulator.value.add_incoming(updated.value, self.ir_builder.block)
        return updated_values

    def emit_if_less(self, left: Integer, right: Integer) -> AbstractContextManager[object]:
        """Make the code that the block emits conditional on `left < right`."""
        return self.ir_builder.if_then(self.ir_builder.icmp_signed("<", to_ir_integer(left), to_ir_integer(right)))

    @contextmanager
    def flush_denormals(self) -> Iterator[None]:
        """Make the code that the block emits flush denormals to zero, and restore the previous mode afterwards.

        TensorFlow's threads flush denormals and Python's do not. Results and speed must not depend on the thread.
        """
        ir_builder, void = self.ir_builder, ir.VoidType()
        if self.target.is_x86:
            saved_mode, flush_mode = ir_builder.alloca(INT32), ir_builder.alloca(INT32)
            self.emit_call("llvm.x86.sse.stmxcsr", void, saved_mode)
            ir_builder.store(ir_builder.or_(ir_builder.load(saved_mode), INT32(_X86_FLUSH_BITS)), flush_mode)
            self.emit_call("llvm.x86.sse.ldmxcsr", void, flush_mode)
            yield
            self.emit_call("llvm.x86.sse.ldmxcsr", void, saved_mode)
        elif self.target.is_arm:
            saved_mode = self.emit_call("llvm.aarch64.get.fpcr", INT64)
            self.emit_call("llvm.aarch64.set.fpcr", void, ir_builder.or_(saved_mode, INT64(_ARM_FLUSH_BIT)))
            yield
            self.emit_call("llvm.aarch64.set.fpcr", void, saved_mode)
        else:
            yield
