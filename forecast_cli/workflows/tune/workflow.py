"""`forecast tune`: rank trials on validation, then fit the best one again and score it on test."""

import json
import math
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

from forecast_cli.atomic import write_text
from forecast_cli.errors import ForecastError, InputError
from forecast_cli.execution.executors import Executor, open_executor
from forecast_cli.monitor import Monitor
from forecast_cli.reports.score_tables import Rows
from forecast_cli.runs.manifest import SearchSummary
from forecast_cli.runs.provenance import hash_dataset
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.workflows.fitting import fit_and_score
from forecast_cli.workflows.preparation import PreparedData, split_dataset
from forecast_cli.workflows.runner import RunRequest, start_run, write_results
from forecast_cli.workflows.search_options import SearchOptions
from forecast_cli.workflows.tune.pruning import compute_pruning_thresholds
from forecast_cli.workflows.tune.search import Search
from forecast_cli.workflows.tune.search_space import SearchSpace
from forecast_cli.workflows.tune.trial import Trial, run_trial

MAX_LIVE_TABLE_ROWS = 12


def run_tune(request: RunRequest) -> RunDirectory:
    """Search the config's `tune:` block, and return a finished run of the best trial."""
    config, dataset = request.load_dataset()
    if not config.tune:
        raise InputError(
            "there is nothing to tune. Add a block such as: tune: {train.learning_rate: [1e-3, 1e-2]}", "tune"
        )
    space = SearchSpace(request.document, config, split_dataset(config, dataset), request.frame)
    space.validate()
    options, monitor = config.search or SearchOptions(), request.monitor
    search = Search(config.tune, options, config.seed)

    with start_run("tune", request, config, dataset) as run:
        scheduler = _TrialScheduler(search, space, options, run.checkpoint_directory / "trials", monitor)
        scheduler.restore_checkpoints()
        with open_executor(request.executor_options, monitor) as executor:
            scheduler.run_trials(executor)
        trial_rows = scheduler.build_rows(search.finished_trials)
        monitor.table("Trials", trial_rows)
        best_trial = search.find_best_trial()
        if best_trial is None:
            raise ForecastError(f"every trial failed. The first error: {search.finished_trials[0].error}")

        monitor.note(f"Trial {best_trial.number} is the best. Fitting it again, to score it on test.")
        best_values = search.get_config_values(best_trial)
        best_inputs = space.load_trial_inputs(best_values)
        prepared = PreparedData.from_config(best_inputs.config, best_inputs.data_split)
        fit = fit_and_score(prepared, monitor, run.checkpoint_directory)

        run.manifest.search = SearchSummary(
            method=search.method, winner=best_trial.number, values=best_values, importance=search.compute_importance()
        )
        run.manifest.builder = best_inputs.config.model.builder
        run.manifest.winner_data_hash = hash_dataset(best_inputs.data_split.dataset)
        run.manifest.repairs = list(best_inputs.data_split.dataset.repairs)
        tables = {"trials": sorted(trial_rows, key=lambda row: row["trial"])}
        write_results(run, fit, fit.compute_metrics(), monitor, tables)
    return run


class _TrialScheduler:
    """Keeps an executor's workers supplied with trials, and writes a checkpoint of each result."""

    def __init__(
        self, search: Search, space: SearchSpace, options: SearchOptions, checkpoint_directory: Path, monitor: Monitor
    ) -> None:
        self._search = search
        self._space = space
        self._time_limit = options.time_limit or math.inf
        self._should_prune = options.prune and search.method != "grid" and space.has_comparable_training_losses
        self._checkpoint_directory = checkpoint_directory
        self._monitor = monitor

    def restore_checkpoints(self) -> None:
        """Add to the search the trials that finished before the run was interrupted."""
        for path in sorted(self._checkpoint_directory.glob("*.json")):
            self._search.add_result(Trial.model_validate(json.loads(path.read_bytes())))

    def run_trials(self, executor: Executor) -> None:
        """Run the remaining trials. None starts after the time limit, except that a search always has one trial."""
        search = self._search
        finished_numbers = {trial.number for trial in search.finished_trials}
        pending_numbers = (number for number in range(search.trial_count) if number not in finished_numbers)
        elapsed_seconds = sum(trial.seconds for trial in search.finished_trials) / executor.worker_count
        deadline = time.monotonic() - elapsed_seconds + self._time_limit
        running: set[Future[Trial]] = set()
        while True:
            is_first_trial = not (search.finished_trials or running)
            can_start = len(running) < executor.worker_count and (is_first_trial or time.monotonic() < deadline)
            number = next(pending_numbers, None) if can_start else None
            if number is not None:
                if future := self._submit_trial(executor, search.suggest_trial(number)):
                    running.add(future)
            elif running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for future in finished:
                    self._record_result(executor.get_result(future))
            else:
                return

    def _submit_trial(self, executor: Executor, trial: Trial) -> Future[Trial] | None:
        """Start `trial`. If its config or data is invalid, record it as failed and return None."""
        try:
            inputs = self._space.load_trial_inputs(self._search.get_config_values(trial))
        except InputError as error:
            trial.mark_failed(error)
            self._record_result(trial)
            return None
        thresholds = []
        if self._should_prune:
            thresholds = compute_pruning_thresholds([complete.curve for complete in self._search.complete_trials])
        return executor.submit(run_trial, inputs.split_without_test, None, inputs.config, trial, thresholds)

    def _record_result(self, trial: Trial) -> None:
        write_text(self._checkpoint_directory / f"{trial.number:06}.json", json.dumps(trial.model_dump()))
        self._search.add_result(trial)
        latest_trials = self._search.finished_trials[-MAX_LIVE_TABLE_ROWS:]
        self._monitor.table("Trials", self.build_rows(latest_trials), final=False)

    def build_rows(self, trials: Sequence[Trial]) -> Rows:
        """Return the row of trials.csv for each of `trials`."""
        rows = []
        for trial in trials:
            row: dict[str, Any] = {"trial": trial.number, "state": trial.state, self._space.loss_name: trial.loss}
            row |= self._search.get_config_values(trial)
            row["seconds"] = trial.seconds
            if trial.error:
                row["error"] = trial.error
            rows.append(row)
        return rows
