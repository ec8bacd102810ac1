"""Reading and writing the files of one run. Reading executes nothing from the run, and changes nothing in it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from forecast_cli.atomic import open_atomic, write_text
from forecast_cli.errors import InputError
from forecast_cli.evaluation.metrics_record import RunMetrics
from forecast_cli.metrics.window_errors import WindowErrors
from forecast_cli.records import Record
from forecast_cli.runs.manifest import RUN_FORMAT, RunManifest
from forecast_cli.runs.saved_model import ModelRecord, SavedModel
from forecast_cli.splits.options import SplitName

MANIFEST_FILE_NAME = "run.json"
METRICS_FILE_NAME = "metrics.json"
CONFIG_FILE_NAME = "config.yaml"
_FOLD_MODELS_DIRECTORY = "model/folds"

_Record = TypeVar("_Record", bound=Record)


@dataclass(frozen=True)
class RunDirectory:
    """The directory of one run, laid out as docs/run-folder.md describes. File names are relative to `path`."""

    path: Path

    @property
    def id(self) -> str:
        return self.path.resolve().name

    @property
    def config_path(self) -> Path:
        return self.path / CONFIG_FILE_NAME

    @property
    def checkpoint_directory(self) -> Path:
        return self.path / "checkpoints"

    @cached_property
    def manifest(self) -> RunManifest:
        """The contents of run.json. `write_manifest` saves changes to it."""
        try:
            values = json.loads((self.path / MANIFEST_FILE_NAME).read_bytes())
            self._validate_format(values)
            return RunManifest.model_validate(values)
        except FileNotFoundError:
            raise InputError(f"{self.path} is not a run directory: it has no {MANIFEST_FILE_NAME}.") from None
        except (ValueError, RecursionError):
            raise self.make_corruption_error(MANIFEST_FILE_NAME) from None

    def _validate_format(self, manifest_values: Any) -> None:
        # This precedes validation, because a newer format can have any other keys.
        run_format = manifest_values.get("format") if isinstance(manifest_values, dict) else None
        if isinstance(run_format, int) and run_format > RUN_FORMAT:
            raise InputError(
                f"{self.path} has run format {run_format}, and this version of forecast reads up to {RUN_FORMAT}. "
                "Upgrade forecast."
            )

    def write_manifest(self) -> None:
        self._write_json(MANIFEST_FILE_NAME, self.manifest.to_json())

    def validate_finished(self) -> None:
        """Raise `InputError` unless the run's status is `finished`."""
        if self.manifest.status == "failed":
            reason = (self.manifest.error or "").partition("\n")[0]
            raise InputError(f"{self.path} failed, so it has no model: {reason}")
        if self.manifest.status != "finished":
            raise InputError(f"{self.path} has not finished. If it was stopped, run: forecast resume {self.path}")

    def make_corruption_error(self, name: str) -> InputError:
        return InputError(f"{self.path / name} is missing or damaged. Restore the run from a copy, or train it again.")

    @cached_property
    def metrics(self) -> RunMetrics:
        """The contents of metrics.json."""
        return self._read_record(METRICS_FILE_NAME, RunMetrics)

    def write_metrics(self, metrics: RunMetrics) -> None:
        self._write_json(METRICS_FILE_NAME, metrics.to_json())

    def read_window_errors(self, split_name: SplitName) -> WindowErrors | None:
        """Return the model's errors on each window of a held-out split, or None if that split was not scored."""
        name = f"scores/{split_name}.npz"
        return WindowErrors.from_arrays(self._read_arrays(name)) if name in self.manifest.files else None

    def write_window_errors(self, split_name: SplitName, errors: WindowErrors) -> None:
        self._write_arrays(f"scores/{split_name}.npz", errors.to_arrays())

    @cached_property
    def model(self) -> SavedModel:
        """The run's model. For a backtest, that of the last fold."""
        return self._read_model("model")

    def read_fold_models(self, fold_count: int) -> Iterator[SavedModel]:
        """Return the model of each fold of a backtest, in order. Each is read when it is reached."""
        if fold_count > 1 and f"{_FOLD_MODELS_DIRECTORY}/1/model.json" not in self.manifest.files:
            raise InputError(
                f"{self.path} holds only its last fold's model, so the forecasts of the other folds are unknown.\n"
                f"To get them all, run: forecast backtest {self.config_path}"
            )
        earlier_models = (self._read_model(f"{_FOLD_MODELS_DIRECTORY}/{number}") for number in range(1, fold_count))
        return chain(earlier_models, [self.model])

    def write_fold_models(self, models: Sequence[SavedModel]) -> None:
        """Write the models of all folds of a backtest but the last, whose model is the run's."""
        for number, model in enumerate(models, start=1):
            self.write_model(model, f"{_FOLD_MODELS_DIRECTORY}/{number}")

    def write_model(self, model: SavedModel, directory: str = "model") -> None:
        """Write `model` as model.json, arrays.npz and one file for each text, into the subdirectory `directory`."""
        self._write_json(f"{directory}/model.json", model.record.model_dump(mode="json"))
        arrays = {key: value for key, value in model.state.items() if key not in model.record.texts}
        self._write_arrays(f"{directory}/arrays.npz", arrays)
        for key in model.record.texts:
            write_text(self.path / _get_text_file_name(key, directory), model.state[key])

    def _read_model(self, directory: str) -> SavedModel:
        record = self._read_record(f"{directory}/model.json", ModelRecord)
        texts = {
            key: self._verify_checksum(_get_text_file_name(key, directory)).read_text(encoding="utf-8")
            for key in record.texts
        }
        return SavedModel(record, self._read_arrays(f"{directory}/arrays.npz") | texts)

    def compute_checksums(self) -> dict[str, str]:
        """Return the SHA-256 of each file that results are computed from, by name."""
        paths = [self.path / METRICS_FILE_NAME, *self.path.glob("model/**/*"), *self.path.glob("scores/*.npz")]
        return {
            path.relative_to(self.path).as_posix(): _compute_checksum(path)
            for path in sorted(paths)
            if path.is_file() and not path.name.startswith(".")  # A killed process can leave a hidden temporary file.
        }

    def _verify_checksum(self, name: str) -> Path:
        """Return the path of the file `name`, or raise `InputError` unless it matches the manifest's checksum."""
        self.validate_finished()
        path = self.path / name
        is_inside_run = ".." not in Path(name).parts and not Path(name).is_absolute()
        if not (is_inside_run and path.is_file() and _compute_checksum(path) == self.manifest.files.get(name)):
            raise self.make_corruption_error(name)
        return path

    def _read_record(self, name: str, record_class: type[_Record]) -> _Record:
        try:
            return record_class.model_validate_json(self._verify_checksum(name).read_bytes())
        except ValidationError:
            raise self.make_corruption_error(name) from None

    def _write_json(self, name: str, value: Any) -> None:
        write_text(self.path / name, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")

    def _read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self._verify_checksum(name), allow_pickle=False) as arrays:
            return dict(arrays)

    def _write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        with open_atomic(self.path / name) as file:
            np.savez(file, allow_pickle=False, **arrays)


def _get_text_file_name(state_key: str, directory: str) -> str:
    return f"{directory}/{state_key.removeprefix('model/')}"


def _compute_checksum(path: Path) -> str:
    if path.suffix == ".npz":
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    # Git on Windows converts line endings, which does not change the meaning of a text file.
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
