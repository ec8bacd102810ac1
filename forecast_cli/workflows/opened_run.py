"""A finished run with its config, model and data, as the workflows that read a run need it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from forecast_cli.config.document import ConfigDocument
from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError
from forecast_cli.evaluation.metrics_record import RunMetrics
from forecast_cli.forecasting.predictor import Predictor
from forecast_cli.monitor import Monitor
from forecast_cli.runs.manifest import RunManifest
from forecast_cli.runs.provenance import hash_dataset
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.runs.saved_model import SavedModel
from forecast_cli.workflows.config import Config

if TYPE_CHECKING:
    import pandas as pd

DataSource: TypeAlias = "str | Path | pd.DataFrame"
"""The path of a data file, or a DataFrame."""


@dataclass(frozen=True)
class OpenedRun:
    """A run directory, with the settings under which it was opened. Its files are read on first use."""

    directory: RunDirectory
    trust_code: bool
    """Whether loading the model may execute a user's Python builder."""
    monitor: Monitor = field(repr=False)
    frame: pd.DataFrame | None = field(default=None, repr=False, compare=False)
    """The DataFrame on which this process has trained the run, if any."""

    @property
    def path(self) -> Path:
        return self.directory.path

    @property
    def id(self) -> str:
        return self.directory.id

    @property
    def manifest(self) -> RunManifest:
        return self.directory.manifest

    @property
    def metrics(self) -> RunMetrics:
        return self.directory.metrics

    @property
    def saved_model(self) -> SavedModel:
        return self.directory.model

    @cached_property
    def config(self) -> Config:
        self.directory.validate_finished()
        return ConfigDocument.read(self.directory.config_path).validate(Config)

    @cached_property
    def predictor(self) -> Predictor:
        return self.saved_model.load_predictor(self.trust_code)

    def get_input_paths(self, *sources: DataSource | None) -> list[Path]:
        """Return the files that no output may replace: the run's data files, and those of `sources` that are paths."""
        source_paths = [Path(source) for source in sources if isinstance(source, str | Path)]
        return self.config.dataset.get_source_paths() + source_paths

    def load_dataset(self, data: DataSource | None) -> Dataset:
        """Load `data` with the run's columns and timeline or, if it is None, load the run's training data again."""
        if data is None:
            return self._reload_training_dataset()
        history, source = self.saved_model.history, Path(data) if isinstance(data, str) else data
        dataset = self.config.dataset.load_with_schema(source, history.columns, history.timeline, history.series)
        for repair in dataset.repairs:
            self.monitor.note(repair)
        return dataset

    def _reload_training_dataset(self) -> Dataset:
        history, loader = self.saved_model.history, self.config.dataset
        if self.frame is None:
            if self.manifest.data.in_memory:
                raise InputError(f"{self.path} was trained on a DataFrame, so pass the data again (--data, or data=).")
            for path in loader.path or []:
                if not path.exists():
                    raise InputError(f"the run's data is no longer at {path}. Name the file with --data.")
        if history.timeline and not history.timeline.has_dates:
            # The run's step numbers must not be parsed as dates, even if they look like them.
            loader = loader.replace(time_format="steps")
        dataset = loader.load(groups=self.config.split.group, frame=self.frame, known_ids=history.series).dataset
        if dataset.timeline != history.timeline:
            raise InputError(
                "the run's data file now has a different timeline. Pass it with --data, to read it on the run's."
            )
        if hash_dataset(dataset) != (self.manifest.winner_data_hash or self.manifest.data.hash):
            self.monitor.note(
                "The data has changed since this run was trained (its hash differs). The stored cutoffs still apply."
            )
        return dataset
