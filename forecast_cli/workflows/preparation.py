"""From a config to a loaded, split and preprocessed dataset, with the warnings that the user should see."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from forecast_cli.arguments import validate_type
from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError, format_list
from forecast_cli.evaluation.requirements import Requirement
from forecast_cli.forecaster import FitTask
from forecast_cli.forecasting.data_checks import validate_data
from forecast_cli.models.baseline_set import get_baseline_specs
from forecast_cli.monitor import Monitor
from forecast_cli.preprocessing.preprocessor import MAX_CATEGORIES, Preprocessor
from forecast_cli.splits.cutoffs import compute_cutoffs
from forecast_cli.splits.data_split import DataSplit, RandomSplit, TemporalSplit
from forecast_cli.splits.options import SPLIT_NAMES, SplitName
from forecast_cli.splits.random_assignment import assign_random_split
from forecast_cli.windows.window_spec import TABLE_WINDOW_SPEC, get_default_lookback
from forecast_cli.windows.windows import Windows
from forecast_cli.workflows.config import Config

if TYPE_CHECKING:
    import pandas as pd

VALIDATION_FOLD_COUNT = 1
"""The number of rolling-origin folds into which selection and tuning divide the validation split."""


def load_dataset(config: Config, monitor: Monitor, frame: pd.DataFrame | None = None) -> tuple[Config, Dataset]:
    """Load the data, from `frame` if given. Returns it with the config in which the inferred keys are filled in."""
    validate_type("monitor", monitor, Monitor, "a forecast_cli.monitor.Monitor")
    progress = partial(monitor.progress, "download")
    dataset, options = config.dataset.load(groups=config.split.group, frame=frame, progress=progress)
    for repair in dataset.repairs:
        monitor.note(repair)
    for text in config.evaluate.require:
        Requirement.parse(text).validate_target(dataset.get_column_names("target"), "evaluate.require")
    validate_data(dataset, config.transform.log, config.dataset.holidays)
    return config.replace(dataset=options), dataset


def split_dataset(config: Config, dataset: Dataset) -> DataSplit:
    """Split series by time, and a table at random."""
    if not (config.window and dataset.timeline):
        return RandomSplit(dataset, TABLE_WINDOW_SPEC, assign_random_split(dataset, config.split, config.seed))
    window_spec = config.window.to_window_spec(dataset)
    origin_spacing = dataset.timeline.duration_to_steps(config.evaluate.every, "evaluate.every")
    return TemporalSplit(dataset, window_spec, compute_cutoffs(dataset, config.split, window_spec), origin_spacing)


@dataclass(frozen=True)
class PreparedData:
    """A split whose lookback is resolved, with the preprocessor that was fitted on its training rows."""

    config: Config
    data_split: DataSplit
    preprocessor: Preprocessor

    @classmethod
    def from_config(cls, config: Config, split: DataSplit) -> PreparedData:
        """Fit the preprocessor. Raises `InputError` if the configured model cannot be trained on `split`."""
        training = split.truncate_before("validation").dataset
        is_unobserved = np.isnan(training.targets).all(axis=0)
        if is_unobserved.any():
            target = training.get_column_names("target")[is_unobserved.argmax()]
            raise InputError(
                f'the target "{target}" has no value in the training rows.\n'
                "Reduce split.validation and split.test, or set dataset.start.",
                "dataset.target",
            )
        if config.window:
            window_spec = config.window.to_window_spec(split.dataset)
            lookback = window_spec.lookback or get_default_lookback(window_spec, training.season, training.lengths)
            split = replace(split, window_spec=replace(window_spec, lookback=lookback))
        calendar, holidays = tuple(config.dataset.calendar), config.dataset.holidays
        prepared = cls(config, split, Preprocessor.fit(training, config.scale, calendar, holidays))
        config.model_spec.select_training_windows(prepared.fit_windows[0])
        return prepared

    @cached_property
    def fit_windows(self) -> tuple[Windows, Windows]:
        """The training and validation windows, over arrays that hold no test row."""
        return self.data_split.build_fit_windows(self.preprocessor)

    def build_test_windows(self) -> Windows:
        self.__dict__.pop("fit_windows", None)  # Drops the cache, so that the data is not held encoded twice.
        return self.data_split.build_windows(self.preprocessor.encode(self.data_split.dataset), "test")

    def build_task(self, monitor: Monitor, checkpoint_directory: Path | None) -> FitTask:
        config, (train, validation) = self.config, self.fit_windows
        return FitTask(
            train=train,
            validation=validation,
            train_options=config.train,
            metric=config.evaluate.metric,
            seed=config.seed,
            monitor=monitor,
            checkpoint_directory=checkpoint_directory,
            has_explicit_lookback=not config.window or config.window.lookback is not None,
            refit_folds=self.data_split.build_refit_folds(self.preprocessor, VALIDATION_FOLD_COUNT),
        )

    def validate_models(self) -> None:
        """Raise the `InputError` that fitting the model or its baselines would raise, without fitting them."""
        task = self.build_task(Monitor(), None)
        for spec in (self.config.model_spec, *get_baseline_specs(task.train).values()):
            spec.validate_task(task)

    def resolve_config(self) -> Config:
        """Return the config with the defaults that depend on the data filled in."""
        config, split = self.config, self.data_split
        changes: dict[str, Any] = {"train": config.train.replace(include_validation=config.includes_validation)}
        if config.window and config.window.lookback is None:
            changes["window"] = config.window.replace(lookback=split.window_spec.lookback)
        if len(split.dataset.series) == 1 and split.count_rows("test") and not config.split.group:
            row_counts = {str(name): split.count_rows(name) for name in self._get_default_sized_splits()}
            changes["split"] = config.split.replace(**row_counts)
        return config.replace(**changes)

    def _get_default_sized_splits(self) -> list[SplitName]:
        return [name for name in SPLIT_NAMES[1:] if self.config.split.get_size(name) is None]

    def describe_split(self) -> dict[str, dict[str, Any]]:
        """Return the `rows` of each split and, for series, its `first` and `last` time."""
        split, dataset = self.data_split, self.data_split.dataset
        descriptions: dict[str, dict[str, Any]] = {}
        for name in SPLIT_NAMES:
            description = descriptions[name] = {"rows": split.count_rows(name)}
            if isinstance(split, TemporalSplit) and dataset.timeline and description["rows"]:
                starts, stops = split.cutoffs.get_row_ranges(dataset, name)
                has_rows = stops > starts
                first_step = (dataset.first_steps + starts)[has_rows].min()
                last_step = (dataset.first_steps + stops)[has_rows].max() - 1
                description["first"], description["last"] = dataset.timeline.format_iso(
                    [first_step, last_step]
                ).tolist()
        return descriptions

    def iter_warnings(self) -> Iterator[str]:
        """Yield a message for each split, target, covariate, category or series that cannot be used as configured."""
        model, dataset = self.config.model, self.data_split.dataset
        if dropped := [name for name in self._get_default_sized_splits() if not self.data_split.count_rows(name)]:
            yield f"The data is too short to hold out a {' or '.join(dropped)} split, so there can be no verdict."
        for index in np.flatnonzero(self.preprocessor.statistics.is_unscaled_target):
            target = dataset.get_column_names("target")[index]
            yield f'The target "{target}" is 0 in every training row. It has no scale, so skill leaves it out.'
        encoded = self.fit_windows[0].base_encoded
        covariates = dict.fromkeys(encoded.feature_sources[0 if dataset.is_table else encoded.target_count :])
        if covariates and not model.capabilities.uses_covariates:
            yield f"{model.builder} reads only the target. It does not use {format_list(covariates)}."
        for name, labels in self.preprocessor.categories.items():
            if len(labels) == MAX_CATEGORIES:
                yield f'Only the {MAX_CATEGORIES} most frequent labels of "{name}" are encoded.'
        if isinstance(self.data_split, TemporalSplit) and dataset.has_ids:
            yield from self._iter_short_series_warnings(self.data_split)

    def _iter_short_series_warnings(self, split: TemporalSplit) -> Iterator[str]:
        dataset, window_spec = split.dataset, split.window_spec
        _, training_rows = split.cutoffs.get_row_ranges(dataset, "train")
        input_rows = window_spec.context_length if self.config.model.capabilities.needs_complete_windows else 1
        min_rows, lengths = window_spec.max_lead + input_rows, dataset.lengths
        descriptions = [
            f'"{dataset.series[index]}" ({lengths[index]:,} rows, {training_rows[index]:,} for training)'
            for index in np.flatnonzero(training_rows < min_rows)
        ]
        if descriptions:
            yield (
                f"Too short to train on, since one window needs {min_rows:,} training rows: "
                f"series {format_list(descriptions)}. They are still forecast, and scored if they have a training row."
            )
