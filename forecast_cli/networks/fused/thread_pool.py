"""A thread pool that runs one compiled function on the calling thread and on worker threads at once.

Waking a blocked thread can take a tenth of a training step. So after a job, a worker polls for the next one for a few
milliseconds before it blocks again. It polls in native code, without the GIL, and yields its core after each poll.
"""

import ctypes
import os
import sys
import threading
from functools import cache

import numpy as np

from forecast_cli.networks.fused.compiler import CompiledModule
from forecast_cli.networks.fused.target import get_host_target

WORKER_THREAD_NAME = "fused"
_MAX_IDLE_POLLS = 5_000

# A job is an array of words: the function's address, the thread count, and then the function's arguments.
# @dispatch_job publishes a job, runs it as thread 0, withdraws it, and waits until no worker is still running it.
# @poll_jobs runs each published job once, and returns after _MAX_IDLE_POLLS polls without a new one.
# @run_job calls the job's function, unless the thread's index is beyond the job's thread count.
_DISPATCH_IR = f"""
@current_job = internal global ptr null
@job_count = internal global i64 0
@active_workers = internal global i64 0

define void @dispatch_job(ptr %job, ptr %yield) nounwind {{
  store atomic ptr %job, ptr @current_job seq_cst, align 8
  atomicrmw add ptr @job_count, i64 1 seq_cst
  call void @run_job(ptr %job, i64 0)
  store atomic ptr null, ptr @current_job seq_cst, align 8
  br label %poll
poll:
  %active_workers = load atomic i64, ptr @active_workers seq_cst, align 8
  %is_finished = icmp eq i64 %active_workers, 0
  br i1 %is_finished, label %done, label %wait
wait:
  call i32 %yield()
  br label %poll
done:
  ret void
}}

define void @poll_jobs(i64 %thread_index, ptr %yield) nounwind {{
start:
  br label %poll
poll:
  %last_job_count = phi i64 [0, %start], [%job_count, %leave], [%last_job_count, %wait]
  %idle_polls = phi i64 [0, %start], [0, %leave], [%next_idle_polls, %wait]
  %job_count = load atomic i64, ptr @job_count seq_cst, align 8
  %is_idle = icmp eq i64 %job_count, %last_job_count
  br i1 %is_idle, label %wait, label %enter
enter:
  atomicrmw add ptr @active_workers, i64 1 seq_cst
  %job = load atomic ptr, ptr @current_job seq_cst, align 8
  %is_withdrawn = icmp eq ptr %job, null
  br i1 %is_withdrawn, label %leave, label %work
work:
  call void @run_job(ptr %job, i64 %thread_index)
  br label %leave
leave:
  atomicrmw sub ptr @active_workers, i64 1 seq_cst
  br label %poll
wait:
  call i32 %yield()
  %next_idle_polls = add i64 %idle_polls, 1
  %should_poll = icmp ult i64 %next_idle_polls, {_MAX_IDLE_POLLS}
  br i1 %should_poll, label %poll, label %done
done:
  ret void
}}

define void @run_job(ptr %job, i64 %thread_index) nounwind {{
  %thread_count_address = getelementptr i64, ptr %job, i64 1
  %thread_count = load i64, ptr %thread_count_address
  %is_included = icmp ult i64 %thread_index, %thread_count
  br i1 %is_included, label %work, label %done
work:
  %function = load ptr, ptr %job
  %arguments = getelementptr i64, ptr %job, i64 2
  call void %function(ptr %arguments, i64 %thread_index)
  br label %done
done:
  ret void
}}
"""


def run_parallel(function_address: int, arguments: list[int], thread_count: int) -> None:
    """Call the native `function(arguments, thread_index)` on up to `thread_count` threads, and wait for all calls.

    Only the call on the current thread is guaranteed, so each call must claim work items until none is left.
    """
    job = np.array([function_address, thread_count, *arguments], np.int64)
    _get_thread_pool(os.getpid()).execute_job(job, thread_count)


class _ThreadPool:
    """Runs one job at a time, starting workers on demand. A concurrent job runs on its calling thread alone."""

    def __init__(self) -> None:
        self._module = CompiledModule(_DISPATCH_IR, get_host_target())
        self._dispatch_job = self._module.get_function("dispatch_job")
        self._poll_jobs = self._module.get_function("poll_jobs")
        self._run_job = self._module.get_function("run_job")
        if sys.platform == "win32":
            yield_function = ctypes.windll.kernel32.SwitchToThread
        else:
            yield_function = ctypes.CDLL(None).sched_yield
        self._yield_address = ctypes.cast(yield_function, ctypes.c_void_p).value
        self._job_lock = threading.Lock()
        self._wake_locks: list[threading.Lock] = []  # A worker blocks on its lock, and a release wakes it.

    def execute_job(self, job: np.ndarray, thread_count: int) -> None:
        if thread_count == 1 or self._job_lock.locked():
            self._run_job(job.ctypes.data, 0)
            return
        with self._job_lock:
            while len(self._wake_locks) < thread_count - 1:
                self._start_worker()
            for wake_lock in self._wake_locks[: thread_count - 1]:
                if wake_lock.locked():
                    wake_lock.release()
            self._dispatch_job(job.ctypes.data, self._yield_address)

    def _start_worker(self) -> None:
        wake_lock = threading.Lock()
        self._wake_locks.append(wake_lock)
        thread_index = len(self._wake_locks)
        threading.Thread(
            target=self._run_worker, args=(thread_index, wake_lock), name=WORKER_THREAD_NAME, daemon=True
        ).start()

    def _run_worker(self, thread_index: int, wake_lock: threading.Lock) -> None:
        while wake_lock.acquire():
            self._poll_jobs(thread_index, self._yield_address)


@cache
def _get_thread_pool(process_id: int) -> _ThreadPool:
    """Return the pool of this process. A forked child needs a new one, because threads do not survive a fork."""
    return _ThreadPool()
