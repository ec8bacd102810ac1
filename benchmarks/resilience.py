"""Write the table of docs/tuning.md: resuming killed runs, concurrent runs, and the scaling of searches."""

import random
import subprocess
import time
from pathlib import Path

import forecast_cli as forecast
from benchmarks.harness import (
    FORECAST_COMMAND,
    WORKING_DIRECTORY,
    Measurement,
    build_example_arguments,
    measure_example_training,
    measure_process,
    publish_table,
)

CONFIG_NAME = "multivariate_gru"
KILL_COUNT = 20
CONCURRENT_RUN_COUNT = 20
LONG_FIT_OVERRIDES = ("train.epochs=60", "train.patience=40", "train.schedule=plateau")
SEARCH_OVERRIDES = (
    "model={builder: dense, units: [16]}",
    "train={epochs: 40, patience: null}",
    "tune={train.learning_rate: {low: 1e-3, high: 1e-2}}",
    "search={method: random, prune: false}",
)
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1")


def _start_training(runs_directory: Path, *overrides: str) -> subprocess.Popen[bytes]:
    command = [*FORECAST_COMMAND, "train", *build_example_arguments(CONFIG_NAME, *overrides)]
    return subprocess.Popen(
        [*command, "--runs-dir", runs_directory],
        cwd=WORKING_DIRECTORY,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _list_run_paths(runs_directory: Path) -> list[Path]:
    return list(runs_directory.glob("[!.]*"))


def _predict_csv(run_path: Path) -> str:
    return forecast.open_run(run_path).predict().to_csv()


def check_killed_runs() -> str:
    """Kill training processes at random times, resume them, and compare their forecasts with an uninterrupted run's."""
    reference = measure_example_training(CONFIG_NAME, *LONG_FIT_OVERRIDES)
    run_seconds = reference.read_run_json("run.json")["timings"]["total"]
    generator = random.Random(0)
    killed_run_paths: list[Path] = []
    while len(killed_run_paths) < KILL_COUNT:
        runs_directory = WORKING_DIRECTORY / f"killed-{time.monotonic_ns()}"
        process = _start_training(runs_directory, *LONG_FIT_OVERRIDES)
        while not _list_run_paths(runs_directory):
            time.sleep(0.01)
        time.sleep(generator.uniform(0, run_seconds))
        process.kill()
        if process.wait() < 0:  # Otherwise it had already finished.
            killed_run_paths += _list_run_paths(runs_directory)
    for path in killed_run_paths:
        forecast.resume(path)
    expected = _predict_csv(reference.run_path)
    match_count = sum(_predict_csv(path) == expected for path in killed_run_paths)
    return f"{match_count} of {KILL_COUNT} give the same forecasts, to the last digit"


def check_concurrent_runs() -> str:
    """Start many identical runs in one runs directory, and count their distinct forecasts."""
    runs_directory = WORKING_DIRECTORY / "concurrent"
    processes = [_start_training(runs_directory, "train.epochs=2") for _ in range(CONCURRENT_RUN_COUNT)]
    for process in processes:
        process.wait()
    forecasts = [_predict_csv(path) for path in runs_directory.iterdir()]
    return f"{len(forecasts)} whole runs, {len(set(forecasts))} distinct result"


def _measure_search(trial_count: int, job_count: int) -> Measurement:
    command = [*FORECAST_COMMAND, "tune", *build_example_arguments(CONFIG_NAME, *SEARCH_OVERRIDES)]
    options = ["--trials", trial_count, "--jobs", job_count]
    return measure_process([*command, *options], environment=SINGLE_THREAD_ENVIRONMENT)


def measure_search_scaling() -> tuple[str, str]:
    """Return descriptions of the speedup from a second job, and of the memory growth with more trials."""
    short = _measure_search(trial_count=10, job_count=1)
    serial = _measure_search(trial_count=100, job_count=1)
    parallel = _measure_search(trial_count=100, job_count=2)
    speedup = serial.seconds / parallel.seconds
    return (
        f"{speedup:.2f} times as fast: {parallel.seconds:.0f} s against {serial.seconds:.0f} s",
        f"{short.peak_memory_gb:.2f} GB after 10, {serial.peak_memory_gb:.2f} GB after 100",
    )


def measure_example_search() -> str:
    command = [*FORECAST_COMMAND, "tune", *build_example_arguments("energy_efficiency_tune"), "--jobs", 2]
    measurement = measure_process(command)
    target_scores = measurement.read_run_json("metrics.json")["test"]["targets"]
    heating_mae, cooling_mae = (scores["mae"] for scores in target_scores.values())
    return f"test MAE {heating_mae:.2f} for heating and {cooling_mae:.2f} for cooling, in {measurement.seconds:.0f} s"


def main() -> None:
    speedup, memory_growth = measure_search_scaling()
    results = {
        "100 trials of a small network, `--jobs 2` against one single-threaded job": speedup,
        "Peak memory over those trials": memory_growth,
        "`energy_efficiency_tune`, `--jobs 2`": measure_example_search(),
        f"A dropout GRU killed with SIGKILL at {KILL_COUNT} random moments, then resumed": check_killed_runs(),
        f"{CONCURRENT_RUN_COUNT} `train` commands started at once": check_concurrent_runs(),
    }
    publish_table("tuning.md", "resilience", [{"check": name, "result": result} for name, result in results.items()])


if __name__ == "__main__":
    main()
