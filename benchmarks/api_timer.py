"""Time calls of the Python API on a DataFrame, and print the minimum seconds of each as JSON.

Usage: api_timer.py CONFIG CSV_FILE ROUND_COUNT COMMAND...

`benchmarks.commands` runs this in a new process, in which PYTHONPATH selects the checkout.
"""

import json
import math
import sys
import time

import pandas as pd

from forecast_cli import backtest, check, open_run, train

OVERRIDES = ["model=linear"]


def main() -> None:
    config_path, data_path, round_count, *commands = sys.argv[1:]
    frame = pd.read_csv(data_path)
    functions = {
        "check": lambda: check(config_path, frame, overrides=OVERRIDES),
        "backtest": lambda: backtest(config_path, frame, overrides=OVERRIDES),
        "train": lambda: train(config_path, frame, overrides=OVERRIDES),
        "evaluate": lambda: open_run("latest").evaluate(frame),
        "predict": lambda: open_run("latest").predict(),
        "explain": lambda: open_run("latest").explain(frame),
    }
    min_seconds = dict.fromkeys(commands, math.inf)
    for _ in range(int(round_count)):
        for command in commands:
            start_time = time.perf_counter()
            functions[command]()
            min_seconds[command] = min(min_seconds[command], time.perf_counter() - start_time)
    print(json.dumps(min_seconds))


if __name__ == "__main__":
    main()
