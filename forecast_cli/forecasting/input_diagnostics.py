"""The warnings about data that differs from what a predictor was fitted on, collected over all shards."""

from collections.abc import Iterator

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError, format_list
from forecast_cli.preprocessing.preprocessor import Preprocessor


class InputDiagnostics:
    """Finds series that have fewer than `min_row_count` rows or were not trained on, and unknown category labels."""

    def __init__(self, preprocessor: Preprocessor, min_row_count: int) -> None:
        self._preprocessor, self._min_row_count = preprocessor, min_row_count
        self._series_count = 0
        self._short_series: list[str] = []
        self._new_series: list[str] = []
        self._unknown_labels: dict[str, set[str]] = {}

    def inspect_shard(self, shard: Dataset) -> None:
        self._series_count += len(shard.series)
        lengths = shard.lengths
        if not shard.is_table:
            for index in np.flatnonzero(lengths < self._min_row_count):
                subject = f'series "{shard.series[index]}"' if shard.has_ids else "the data"
                self._short_series.append(f"{subject} has {lengths[index]:,}")
        for index in np.flatnonzero(self._preprocessor.get_series_indices(shard) < 0):
            self._new_series.append(f'"{shard.series[index]}"')
        for column in shard.columns:
            if labels := set(column.categories or ()) - set(self._preprocessor.categories.get(column.name, ())):
                self._unknown_labels.setdefault(column.name, set()).update(labels)

    def validate_history_length(self) -> None:
        """Raise `InputError` if every series is too short."""
        if self._short_series and len(self._short_series) == self._series_count:
            raise InputError(
                f"the model reads {self._min_row_count:,} rows up to the origin, but "
                f"{format_list(self._short_series)}.\nGive it more history."
            )

    def iter_warnings(self) -> Iterator[str]:
        if self._short_series:
            yield (
                f"The model reads {self._min_row_count:,} rows, but {format_list(self._short_series)}. "
                "The missing rows are padded with the first value."
            )
        if self._new_series:
            yield f"Not trained on, so scaled by their own last rows: series {format_list(self._new_series)}."
        for name, labels in self._unknown_labels.items():
            yield f'Labels of "{name}" that the model was not trained on are ignored: {format_list(sorted(labels))}.'
