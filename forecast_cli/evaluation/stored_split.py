"""A run's split in its stored form, which can be applied to the same data again or to newer data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.data.shards import iter_series_shards
from forecast_cli.forecasting.predictor import Predictor
from forecast_cli.splits.cutoffs import Cutoffs
from forecast_cli.splits.data_split import DataSplit, RandomSplit, TemporalSplit
from forecast_cli.splits.options import SPLIT_NAMES, SplitName
from forecast_cli.windows.windows import Windows


class StoredSplit(ABC):
    """Identifies the rows that a run was trained and validated on. Every other row counts as a test row."""

    @staticmethod
    def from_split(split: DataSplit) -> StoredSplit:
        if isinstance(split, RandomSplit):
            return StoredRandomSplit(split.labels, _hash_rows(split.dataset))
        assert isinstance(split, TemporalSplit)
        return StoredTemporalSplit(split.cutoffs, split.dataset.first_steps, split.origin_spacing)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> StoredSplit:
        if "labels" in arrays:
            return StoredRandomSplit(arrays["labels"], arrays["fingerprints"])
        cutoffs = Cutoffs(arrays["validation"], arrays["test"])
        return StoredTemporalSplit(cutoffs, arrays["first"], int(arrays["every"]))

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays of `from_arrays`, by their keys on disk."""

    @abstractmethod
    def build_windows(self, predictor: Predictor, dataset: Dataset, split_name: SplitName) -> Windows:
        """Return the windows of `dataset` that lie in the split. A series without training rows has none."""

    def iter_window_shards(self, predictor: Predictor, dataset: Dataset, split_name: SplitName) -> Iterator[Windows]:
        """Yield the windows of `build_windows`, one non-empty series shard at a time."""
        # Training windows are scored on one sample across all series, so they are not sharded.
        for shard in [dataset] if split_name == "train" else iter_series_shards(dataset):
            windows = self.build_windows(predictor, shard, split_name)
            if len(windows):
                yield windows


@dataclass(frozen=True)
class StoredTemporalSplit(StoredSplit):
    """The split of series. Its arrays are indexed as `Preprocessor.series`."""

    cutoffs: Cutoffs
    first_steps: np.ndarray
    """The first timeline step of each series in the data that the model was given."""
    origin_spacing: int

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "validation": self.cutoffs.validation,
            "test": self.cutoffs.test,
            "first": self.first_steps,
            "every": np.array(self.origin_spacing),
        }

    def build_windows(self, predictor: Predictor, dataset: Dataset, split_name: SplitName) -> Windows:
        indices = predictor.preprocessor.get_series_indices(dataset)
        cutoffs = Cutoffs(self.cutoffs.validation[indices], self.cutoffs.test[indices])
        split = TemporalSplit(dataset, predictor.window_spec, cutoffs)
        if split_name != "test":
            split = split.truncate_before("test")
        windows = split.build_windows(predictor.align_preprocessor(dataset).encode(split.dataset), split_name)
        # Data that starts later than the run's own must supply each window's input rows itself.
        starts_later = dataset.first_steps > self.first_steps[indices]
        min_row_offsets = np.where(starts_later, predictor.min_context_length - 1, 0)
        is_scored = (indices >= 0)[windows.series] & (windows.row_offsets >= min_row_offsets[windows.series])
        if split_name != "train":
            start_steps = cutoffs.test if split_name == "test" else cutoffs.validation
            is_scored &= (windows.steps + 1 - start_steps[windows.series]) % self.origin_spacing == 0
        return windows[is_scored]

    def slice_to_fitted_rows(self, predictor: Predictor, dataset: Dataset) -> Dataset:
        """Return the rows of `dataset` from the first to the last that the model of a backtest fold was given."""
        history = predictor.history
        index_by_id = {series_id: index for index, series_id in enumerate(history.series)}
        indices = np.array([index_by_id.get(series_id, -1) for series_id in dataset.series])
        first_steps = dataset.first_steps
        return dataset.slice_rows(self.first_steps[indices] - first_steps, history.end_steps[indices] - first_steps)


@dataclass(frozen=True)
class StoredRandomSplit(StoredSplit):
    """The split of a table. A row is identified by its values, wherever it is in the file."""

    labels: np.ndarray
    """Shape (row_count,): each row's index into `SPLIT_NAMES`."""
    row_hashes: np.ndarray

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"labels": self.labels, "fingerprints": self.row_hashes}

    def build_windows(self, predictor: Predictor, dataset: Dataset, split_name: SplitName) -> Windows:
        split = RandomSplit(dataset, predictor.window_spec, self._label_rows(dataset))
        return split.build_windows(predictor.align_preprocessor(dataset).encode(dataset), split_name)

    def _label_rows(self, dataset: Dataset) -> np.ndarray:
        row_hashes = _hash_rows(dataset)
        if np.array_equal(row_hashes, self.row_hashes):
            return self.labels
        fitted_labels = [SPLIT_NAMES.index("train"), SPLIT_NAMES.index("validation")]
        matches = [np.isin(row_hashes, self.row_hashes[self.labels == label]) for label in fitted_labels]
        return np.select(matches, fitted_labels, SPLIT_NAMES.index("test"))


def _hash_rows(dataset: Dataset) -> np.ndarray:
    import pandas as pd

    columns = {}
    for index, (column, values) in enumerate(zip(dataset.columns, dataset.values.T, strict=True)):
        if column.categories is None:
            columns[index] = values.astype(np.float32) + 0  # Adding 0 turns -0.0 into 0.0.
        else:
            # Labels are hashed, since their codes depend on the file. A missing value indexes the empty label.
            labels = np.array([*column.categories, ""], dtype=object)
            columns[index] = labels[np.nan_to_num(values, nan=-1).astype(int)]
    return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()
