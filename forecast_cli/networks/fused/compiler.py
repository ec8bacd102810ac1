"""Compilation of LLVM IR to callable machine code, through the on-disk cache."""

import ctypes
from collections.abc import Callable, Mapping

import llvmlite.binding as llvm
import numpy as np

from forecast_cli.networks.fused.cache import load_or_compile
from forecast_cli.networks.fused.ir.kernel_builder import ENTRY_POINT, KernelBuilder
from forecast_cli.networks.fused.target import Target


class CompiledModule:
    """An LLVM module that is compiled and loaded into this process. Its code is freed with this object."""

    def __init__(self, ir_text: str, target: Target) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.create_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(compile_object_code(ir_text, target)))
        self._engine.finalize_object()

    def get_function_address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def get_function(self, name: str) -> Callable[..., None]:
        """Return a callable for a function that takes two 64-bit arguments. A call releases the GIL."""
        return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(self.get_function_address(name))


class CompiledKernel:
    """The machine code of a `KernelBuilder`. `scratch_size` is the number of scratch floats that each thread needs."""

    def __init__(self, builder: KernelBuilder) -> None:
        self._array_names = list(builder.arrays)
        self._integer_names = list(builder.integers)
        self._counter_count = len(builder.counters)
        self._module = CompiledModule(builder.finish_module(), builder.target)
        self.address = self._module.get_function_address(ENTRY_POINT)
        self.scratch_size = builder.scratch_size

    def pack_arguments(self, arrays: Mapping[str, np.ndarray], integers: Mapping[str, int]) -> list[int]:
        """Return the argument words in the order that `KernelBuilder` defines, with every counter at 0."""
        addresses = [arrays[name].ctypes.data for name in self._array_names]
        integer_values = [integers[name] for name in self._integer_names]
        return [*addresses, self.scratch_size, *integer_values, *[0] * self._counter_count]


def compile_object_code(ir_text: str, target: Target) -> bytes:
    """Return the object file for `ir_text`.

    The cache key contains the IR itself, so it covers every module that generates code.
    """

    def emit_object() -> bytes:
        module = llvm.parse_assembly(ir_text)
        module.verify()
        return target.create_machine().emit_object(module)

    return load_or_compile(emit_object, ir_text, target)
