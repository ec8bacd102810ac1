"""Compilation for other processors, and the cache of machine code."""

import subprocess
import sys
from dataclasses import replace

import llvmlite.binding as llvm
import pytest

from forecast_cli.networks.fused import activations, cells
from forecast_cli.networks.fused.backward_pass import build_backward_kernel
from forecast_cli.networks.fused.compiler import compile_object_code
from forecast_cli.networks.fused.forward_pass import build_forward_kernel
from forecast_cli.networks.fused.spec import KernelSpec
from forecast_cli.networks.fused.target import Target

HASWELL = Target("x86_64-unknown-linux-gnu", "haswell", "")
GRAVITON = Target("aarch64-unknown-linux-gnu", "neoverse-n1", "")
TANH, SIGMOID = activations.ACTIVATIONS["tanh"], activations.ACTIVATIONS["sigmoid"]


def make_small_spec(target):
    cell = cells.SimpleRNN(TANH, SIGMOID)
    return KernelSpec(
        target, cell, feature_count=3, unit_count=4, return_sequences=True, bias_row_count=1, rows_per_tile=8
    )


def compile_forward_kernel(target):
    return compile_object_code(build_forward_kernel(make_small_spec(target)).finish_module(), target)


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAST_KERNEL_CACHE", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


@pytest.mark.parametrize(
    ("target", "expected"),
    [(replace(HASWELL, cpu="skylake-avx512"), 16), (HASWELL, 8), (replace(HASWELL, cpu="x86-64"), 4), (GRAVITON, 4)],
)
def test_lane_count_depends_on_cpu(target, expected):
    assert target.lane_count == expected


def test_arm_kernels_use_fused_multiply_add_and_flush_denormals():
    spec = replace(
        make_small_spec(GRAVITON),
        cell=cells.ResetAfterGRU(TANH, SIGMOID),
        unit_count=20,
        bias_row_count=2,
        rows_per_tile=16,
        state_mask_count=3,
    )
    for builder in (build_forward_kernel(spec), build_backward_kernel(spec, needs_input_gradient=True)):
        assembly = GRAVITON.create_machine().emit_assembly(llvm.parse_assembly(builder.finish_module())).lower()
        assert "fmla" in assembly
        assert "fpcr" in assembly
        assert "\tbl\t" not in assembly  # A call instruction would need a runtime library.


def test_cache_spares_a_second_process_from_compiling(cache_directory):
    compile_forward_kernel(HASWELL)
    script = (
        "import runpy, sys, llvmlite.binding as llvm; llvm.TargetMachine.emit_object = None;"
        "from unittest.mock import Mock; sys.modules.update(keras=Mock(), tensorflow=Mock());"  # slow imports
        f"module = runpy.run_path({__file__!r}); module['compile_forward_kernel'](module['HASWELL'])"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_cache_key_covers_cpu_optimization_level_and_code_generators(cache_directory, monkeypatch):
    object_code = compile_forward_kernel(HASWELL)
    assert compile_forward_kernel(replace(HASWELL, cpu="znver2")) != object_code
    assert compile_forward_kernel(replace(HASWELL, optimization_level=0)) != object_code
    monkeypatch.setattr(activations, "_TANH_LIMIT", 8.0)
    assert compile_forward_kernel(HASWELL) != object_code


def test_cache_recompiles_a_corrupt_entry(cache_directory):
    object_code = compile_forward_kernel(HASWELL)
    [entry] = [path for path in cache_directory.iterdir() if path.read_bytes().endswith(object_code)]
    entry.write_bytes(entry.read_bytes()[:-100])
    assert compile_forward_kernel(HASWELL) == object_code


def test_compilation_works_without_a_writable_cache(cache_directory):
    cache_directory.write_text("a file in place of the directory")
    assert compile_forward_kernel(HASWELL).startswith(b"\x7fELF")
