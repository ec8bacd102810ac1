"""`forecast runs`: one row for each run in a store."""

from typing import Any

from forecast_cli.errors import InputError
from forecast_cli.reports.score_tables import Rows, summarize_metrics
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.runs.status import get_status
from forecast_cli.runs.store import RunStore


def summarize_runs(store: RunStore) -> Rows:
    """Return the id, status, command, builder and main scores of each run, oldest first."""
    return [_summarize_run(run) for run in store.list_runs()]


def _summarize_run(run: RunDirectory) -> dict[str, Any]:
    row: dict[str, Any] = {"run": run.id, "status": get_status(run)}
    try:
        row |= {"command": run.manifest.job.command, "builder": run.manifest.builder}
        if row["status"] == "finished":
            scores = summarize_metrics(run.metrics, "mae")
            row |= {name: scores.get(name) for name in ("test_mae", "skill", "verdict")}
    except InputError:
        row["status"] = "unreadable"
    return row
