"""The kernels' thread pool, with a Python callback as its job."""

import ctypes
import os
import re
import subprocess
import sys
import threading
import time

import llvmlite.binding as llvm
import pytest

from forecast_cli.networks.fused import thread_pool
from forecast_cli.networks.fused.target import Target


def run_barrier_job(thread_count):
    """Run a job that blocks until `thread_count` threads have joined. Return 100 + the index of each that finished."""
    barrier, results = threading.Barrier(thread_count, timeout=30), []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int64), ctypes.c_int64)
    def run_job(arguments, thread_index):
        barrier.wait()
        time.sleep(0.01 * thread_index)  # The workers finish after the calling thread.
        results.append(arguments[0] + thread_index)

    thread_pool.run_parallel(ctypes.cast(run_job, ctypes.c_void_p).value, [100], thread_count)
    return sorted(results)


def is_using_cpu(thread):
    clock = time.pthread_getcpuclockid(thread.ident)
    initial_cpu_time = time.clock_gettime(clock)
    time.sleep(0.1)
    return time.clock_gettime(clock) > initial_cpu_time


def test_run_parallel_uses_requested_threads_and_waits_for_all():
    # The delay is long enough for the workers to stop polling and block.
    for thread_count, delay_seconds in ((3, 0), (2, 0), (1, 0), (4, 0.2), (2, 0)):
        assert run_barrier_job(thread_count) == list(range(100, 100 + thread_count))
        time.sleep(delay_seconds)


@pytest.mark.skipif(not hasattr(time, "pthread_getcpuclockid"), reason="needs per-thread CPU clocks")
def test_idle_workers_stop_using_cpu():
    run_barrier_job(2)
    worker = next(thread for thread in threading.enumerate() if thread.name == thread_pool.WORKER_THREAD_NAME)
    deadline = time.monotonic() + 30
    while is_using_cpu(worker):
        assert time.monotonic() < deadline


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_child_starts_new_workers_and_both_processes_exit():
    script = (
        "import os, runpy, sys; from unittest.mock import Mock; sys.modules.update(keras=Mock(), tensorflow=Mock());"
        f"run_barrier_job = runpy.run_path({__file__!r})['run_barrier_job']; run_barrier_job(2); child_pid = os.fork();"
        "assert run_barrier_job(2) == [100, 101];"
        "sys.exit(os.waitstatus_to_exitcode(os.wait()[1]) if child_pid else 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize("cpu", ["generic", "neoverse-n1"])
def test_dispatch_code_needs_no_runtime_library_on_arm(cpu):
    machine = Target("aarch64-unknown-linux-gnu", cpu, "").create_machine()
    assembly = machine.emit_assembly(llvm.parse_assembly(thread_pool._DISPATCH_IR))
    assert set(re.findall(r"\tbl\t(\w+)", assembly)) == {"run_job"}
