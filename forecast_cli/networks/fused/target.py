"""The description of the processor that kernels are compiled for."""

import os
from dataclasses import dataclass
from functools import cache, cached_property

import llvmlite.binding as llvm

from forecast_cli.networks.fused.cache import load_or_compile

_VECTOR_WIDTH_PROBE_IR = """
define void @probe(ptr %p) {
  %v = load <16 x float>, ptr %p
  %w = fadd <16 x float> %v, %v
  store <16 x float> %w, ptr %p
  ret void
}
"""


@dataclass(frozen=True)
class Target:
    """The settings of LLVM's code generator. Its `repr` is part of the cache key, so every setting is a field."""

    triple: str
    cpu: str
    features: str
    optimization_level: int = 3

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @cached_property
    def lane_count(self) -> int:
        """The number of floats in a vector register.

        It is read from the compiler's output, because `cpu` implies features that `features` does not list.
        """

        def emit_probe_assembly() -> bytes:
            return self.create_machine().emit_assembly(llvm.parse_assembly(_VECTOR_WIDTH_PROBE_IR)).encode()

        assembly = load_or_compile(emit_probe_assembly, _VECTOR_WIDTH_PROBE_IR, self)
        if b"zmm" in assembly:
            return 16
        if b"ymm" in assembly:
            return 8
        return 4

    @property
    def register_count(self) -> int:
        """The number of vector registers."""
        return 16 if self.is_x86 and self.lane_count < 16 else 32

    def create_machine(self) -> llvm.TargetMachine:
        """Initialize LLVM for this target, and return a code generator for just-in-time compilation."""
        if self.triple == llvm.get_process_triple():
            llvm.initialize_native_target()
            llvm.initialize_native_asmprinter()
        else:
            llvm.initialize_all_targets()
            llvm.initialize_all_asmprinters()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu, features=self.features, opt=self.optimization_level, jit=True
        )


@cache
def get_host_target() -> Target:
    """Return this machine's processor. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES override it, as they do in Numba."""
    return Target(
        triple=llvm.get_process_triple(),
        cpu=os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name()),
        features=os.environ.get("NUMBA_CPU_FEATURES", _get_host_features()),
    )


def _get_host_features() -> str:
    try:
        return llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features on every system.
        return ""
