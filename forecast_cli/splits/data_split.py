"""`DataSplit`: a dataset divided into training, validation and test rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.preprocessing.encoded_dataset import EncodedDataset
from forecast_cli.preprocessing.preprocessor import Preprocessor
from forecast_cli.splits.cutoffs import Cutoffs
from forecast_cli.splits.folds import Fold, generate_folds
from forecast_cli.splits.options import SPLIT_NAMES, SplitName
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows, build_windows


@dataclass(frozen=True)
class RefitFold:
    """A validation fold after the first. Its model is fitted on `train` and scored on origins from `cutoff - 1`."""

    cutoff: np.ndarray
    """Shape (series_count,): the fold's first timeline step."""
    train: Windows
    """The windows before `cutoff`, over arrays that hold no later row."""


@dataclass(frozen=True)
class DataSplit(ABC):
    """The assignment of each row of `dataset` to a split."""

    dataset: Dataset
    window_spec: WindowSpec

    @abstractmethod
    def truncate_before(self, split_name: SplitName) -> Self:
        """Return this split without the values of `split_name` and of all later splits."""

    @abstractmethod
    def build_windows(self, encoded: EncodedDataset, split_name: SplitName) -> Windows:
        """Return the windows whose targets lie in `split_name`. `encoded` is the encoding of `dataset`."""

    @abstractmethod
    def with_validation_as_training(self) -> Self:
        """Return this split with its validation rows assigned to training."""

    @abstractmethod
    def count_rows(self, split_name: SplitName) -> int: ...

    def build_fit_windows(self, preprocessor: Preprocessor) -> tuple[Windows, Windows]:
        """Return the training and validation windows, over arrays that hold no test row."""
        truncated = self.truncate_before("test")
        encoded = preprocessor.encode(truncated.dataset)
        return truncated.build_windows(encoded, "train"), truncated.build_windows(encoded, "validation")

    def build_refit_folds(self, preprocessor: Preprocessor, fold_count: int) -> tuple[RefitFold, ...]:
        """Divide the validation split into at most `fold_count` folds, and return those after the first."""
        return ()


@dataclass(frozen=True)
class TemporalSplit(DataSplit):
    """Series that are split by time."""

    cutoffs: Cutoffs
    origin_spacing: int = 1
    """The steps between scored origins. Training uses every origin."""

    def truncate_before(self, split_name: SplitName) -> Self:
        starts, _ = self.cutoffs.get_row_ranges(self.dataset, split_name)
        return replace(self, dataset=self.dataset.slice_rows(0, starts))

    def build_windows(self, encoded: EncodedDataset, split_name: SplitName) -> Windows:
        starts, stops = self.cutoffs.get_row_ranges(self.dataset, split_name)
        # A series without training rows has no scale that could be known at its origins.
        stops = np.where(encoded.statistics.has_observations, stops, 0)
        origin_spacing = 1 if split_name == "train" else self.origin_spacing
        return build_windows(encoded, self.window_spec, starts, stops, origin_spacing)

    def with_validation_as_training(self) -> Self:
        return replace(self, cutoffs=Cutoffs(self.cutoffs.test, self.cutoffs.test))

    def count_rows(self, split_name: SplitName) -> int:
        starts, stops = self.cutoffs.get_row_ranges(self.dataset, split_name)
        return int((stops - starts).sum())

    def generate_test_folds(self, fold_count: int, size: int | None = None, is_sliding: bool = False) -> list[Fold]:
        """Divide the test split into folds. See `generate_folds` for the parameters."""
        max_lead = self.window_spec.max_lead
        return generate_folds(
            self.dataset, self.cutoffs.test, fold_count, max_lead, self.origin_spacing, size, is_sliding
        )

    def slice_to_fold(self, fold: Fold) -> Self:
        """Return the split whose test period is `fold`. The validation period keeps its length and moves with it."""
        first_steps, validation_steps = self.dataset.first_steps, self.cutoffs.test - self.cutoffs.validation
        return replace(
            self,
            dataset=self.dataset.slice_rows(fold.start - first_steps, fold.stop - first_steps),
            cutoffs=Cutoffs(fold.cutoff - validation_steps, fold.cutoff),
        )

    def build_refit_folds(self, preprocessor: Preprocessor, fold_count: int) -> tuple[RefitFold, ...]:
        max_lead = self.window_spec.max_lead
        max_fold_count = self.cutoffs.count_max_rows(self.dataset, "validation") // (max_lead + self.origin_spacing - 1)
        fold_count = min(fold_count, max_fold_count)
        if fold_count < 2:
            return ()
        dataset = self.truncate_before("test").dataset
        refit_folds = []
        for fold in generate_folds(dataset, self.cutoffs.validation, fold_count, max_lead, self.origin_spacing)[1:]:
            fold_split = replace(self, dataset=dataset, cutoffs=Cutoffs(fold.cutoff, fold.cutoff))
            refit_folds.append(RefitFold(fold.cutoff, fold_split.build_fit_windows(preprocessor)[0]))
        return tuple(refit_folds)


@dataclass(frozen=True)
class RandomSplit(DataSplit):
    """A table whose rows are split at random."""

    labels: np.ndarray
    """Shape (row_count,): each row's index into `SPLIT_NAMES`."""

    def truncate_before(self, split_name: SplitName) -> Self:
        # Rows are set to NaN, not dropped, so that they keep their row numbers.
        is_kept = self.labels < SPLIT_NAMES.index(split_name)
        values = np.where(is_kept[:, None], self.dataset.values, np.nan)
        return replace(self, dataset=replace(self.dataset, values=values))

    def build_windows(self, encoded: EncodedDataset, split_name: SplitName) -> Windows:
        has_target = ~np.isnan(encoded.observed_targets).all(axis=1)
        is_in_split = self.labels == SPLIT_NAMES.index(split_name)
        return Windows(encoded, self.window_spec, np.flatnonzero(is_in_split & has_target))

    def with_validation_as_training(self) -> Self:
        is_validation = self.labels == SPLIT_NAMES.index("validation")
        return replace(self, labels=np.where(is_validation, SPLIT_NAMES.index("train"), self.labels))

    def count_rows(self, split_name: SplitName) -> int:
        return int((self.labels == SPLIT_NAMES.index(split_name)).sum())
