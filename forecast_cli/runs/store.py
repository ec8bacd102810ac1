"""The directory that holds the runs: creating, finding and listing them."""

import json
import re
import shutil
import uuid
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from forecast_cli.atomic import write_text
from forecast_cli.config.yaml_io import dump_yaml
from forecast_cli.errors import InputError, format_suggestion
from forecast_cli.runs.manifest import RUN_FORMAT, DataSummary, Job, RunManifest
from forecast_cli.runs.provenance import get_git_commit, get_versions
from forecast_cli.runs.run_directory import CONFIG_FILE_NAME, MANIFEST_FILE_NAME, RunDirectory
from forecast_cli.runs.status import get_status

MAX_NAME_LENGTH = 50
_ID_TIME_FORMAT = "%Y%m%d-%H%M%S-"
_ID_TIME_LENGTH = len("20270104-153012-")


@dataclass(frozen=True)
class RunStore:
    """A directory with one subdirectory for each run. A run's id is the name of its subdirectory."""

    path: Path

    def create_run(self, name: str, job: Job, builder: str, data: DataSummary, repairs: list[str]) -> RunDirectory:
        """Create a run directory with the status `running`. `RunManifest` documents the parameters.

        The directory is written under a temporary name and then renamed, so it never exists without its manifest.
        """
        start_time = datetime.now().astimezone()
        manifest = RunManifest(
            format=RUN_FORMAT,
            status="running",
            name=name,
            created=start_time.isoformat(),
            files={},
            builder=builder,
            data=data,
            repairs=repairs,
            versions=get_versions(),
            git_commit=get_git_commit(),
            job=job,
        )
        safe_name = re.sub(r"[^\w.-]+", "_", name)[:MAX_NAME_LENGTH].strip("._") or "run"
        temp_path = self.path / f".new-{uuid.uuid4().hex}"
        try:
            write_text(temp_path / MANIFEST_FILE_NAME, json.dumps(manifest.to_json(), indent=2))
            write_text(temp_path / CONFIG_FILE_NAME, dump_yaml(job.config))
            return RunDirectory(self._rename_uniquely(temp_path, start_time.strftime(_ID_TIME_FORMAT) + safe_name))
        except OSError as error:
            raise InputError(
                f"cannot write a run in {self.path}: {error.strerror}. Choose another directory with --runs-dir."
            ) from None
        finally:
            shutil.rmtree(temp_path, ignore_errors=True)

    def _rename_uniquely(self, temp_path: Path, run_id: str) -> Path:
        path, suffix_number = self.path / run_id, 1
        while True:
            try:
                return temp_path.rename(path)
            except OSError:
                if not path.exists():
                    raise
            suffix_number += 1
            path = self.path / f"{run_id}-{suffix_number}"

    def list_runs(self) -> list[RunDirectory]:
        """Return all runs in order of their start times, including unreadable ones."""
        runs = [
            RunDirectory(path)
            for path in self.path.glob("[!.]*")
            if path.is_dir() and (_parse_start_time(path.name) or (path / MANIFEST_FILE_NAME).exists())
        ]
        return sorted(runs, key=lambda run: (_get_start_time(run), run.id))

    def find_run(self, name: str | Path, finished: bool = True) -> RunDirectory:
        """Return the run with the path or id `name`, or raise `InputError`.

        The name `latest` means the run that finished last or, if `finished` is false, the newest unfinished run.
        """
        if name == "latest":
            return self._find_latest_run(finished)
        if name:
            for path in (Path(name), self.path / name):
                if path.is_dir():
                    return RunDirectory(path)
        run_ids = [run.id for run in reversed(self.list_runs())]
        if run_ids:
            hint = format_suggestion(Path(name).name, run_ids, 3)
        else:
            hint = f"{self.path} contains no runs. Check --runs-dir."
        raise InputError(f'there is no run "{name}". {hint}')

    def _find_latest_run(self, finished: bool) -> RunDirectory:
        candidates = []
        for run in self.list_runs():
            status = get_status(run)
            # An unreadable run may be the one that the user means, so it is never skipped silently.
            if status == "unreadable" or (status == "finished") == finished:
                candidates.append(run)
        if not candidates:
            description = "finished" if finished else "unfinished"
            raise InputError(f"{self.path} contains no {description} run. Check --runs-dir.")
        latest_run = sorted(candidates, key=_get_finish_time)[-1]
        if get_status(latest_run) == "unreadable":
            try:
                latest_run.validate_finished()
            except InputError as error:
                raise InputError(f"the latest run cannot be read: {error}\nTo use an earlier run, name it.") from None
        return latest_run


def _parse_start_time(run_id: str) -> float | None:
    try:
        return datetime.strptime(run_id[:_ID_TIME_LENGTH], _ID_TIME_FORMAT).timestamp()
    except ValueError:
        return None


def _get_start_time(run: RunDirectory) -> float:
    try:
        return datetime.fromisoformat(run.manifest.created).timestamp()
    except (InputError, ValueError):
        return _parse_start_time(run.id) or 0


def _get_finish_time(run: RunDirectory) -> float:
    """Return a POSIX timestamp: the start for an unfinished run, and an estimate for an unreadable one."""
    try:
        manifest = run.manifest
        if manifest.finished is not None:
            return datetime.fromisoformat(manifest.finished).timestamp()
        return _get_start_time(run) + (manifest.timings.total if manifest.timings else 0)
    except (InputError, ValueError):
        # Damage changes the modification time of run.json, but not that of config.yaml, written as training ends.
        start_time = _parse_start_time(run.id)
        path = run.config_path if start_time else run.path / MANIFEST_FILE_NAME
        return max(start_time or 0, path.stat().st_mtime if path.exists() else 0)
