"""The cutoffs at which each series' validation and test splits begin."""

from dataclasses import dataclass

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError
from forecast_cli.splits.options import DEFAULT_FRACTION, SPLIT_NAMES, SplitName, SplitOptions, is_duration
from forecast_cli.windows.window_spec import WindowSpec


@dataclass(frozen=True)
class Cutoffs:
    """The first timeline step of the validation and test splits. Both have shape (series_count,)."""

    validation: np.ndarray
    test: np.ndarray

    def get_row_ranges(self, dataset: Dataset, split_name: SplitName) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and stop of the split in each series, counted from the series' first row."""
        cutoff_rows = [
            np.clip(steps - dataset.first_steps, 0, dataset.lengths) for steps in (self.validation, self.test)
        ]
        edges = [np.zeros_like(dataset.lengths), *cutoff_rows, dataset.lengths]
        index = SPLIT_NAMES.index(split_name)
        return edges[index], edges[index + 1]

    def count_max_rows(self, dataset: Dataset, split_name: SplitName) -> int:
        """Return the largest number of rows that any series has in the split."""
        starts, stops = self.get_row_ranges(dataset, split_name)
        return int((stops - starts).max())


def compute_cutoffs(dataset: Dataset, options: SplitOptions, window_spec: WindowSpec) -> Cutoffs:
    """Compute the cutoffs. If too few training rows remain, splits of default size are dropped, test first."""
    max_lead = window_spec.max_lead
    min_training_rows = max_lead + max(window_spec.context_length, max_lead)
    for validation_size, test_size in (
        (options.validation, options.test),
        (options.validation, options.test or 0),
        (options.validation or 0, options.test or 0),
    ):
        test = _compute_split_starts(dataset, test_size, dataset.end_steps, max_lead, "split.test")
        validation = _compute_split_starts(dataset, validation_size, test, max_lead, "split.validation")
        cutoffs = Cutoffs(validation, test)
        if cutoffs.count_max_rows(dataset, "train") >= min_training_rows:
            break
    _validate_split_sizes(dataset, options, cutoffs, max_lead)
    return cutoffs


def _compute_split_starts(
    dataset: Dataset, size: float | str | None, stop_steps: np.ndarray, max_lead: int, config_key: str
) -> np.ndarray:
    """Return each series' first step of a split that has this `size` and ends before `stop_steps`."""
    timeline = dataset.timeline
    assert timeline
    if isinstance(size, int):
        return stop_steps - size
    if isinstance(size, str):
        try:
            if is_duration(size):
                start_step = stop_steps.max() - timeline.duration_to_steps(size, config_key)
            else:
                start_step = timeline.find_step_at_or_after(size)
        except InputError as error:
            raise InputError(str(error), config_key) from None
        return np.minimum(start_step, stop_steps)
    fraction, min_rows = (DEFAULT_FRACTION, max_lead) if size is None else (size, 0)
    if not timeline.has_dates:
        return stop_steps - np.maximum(np.rint(fraction * dataset.lengths).astype(np.int64), min_rows)
    # Dated series share one cutoff, so that no series is trained on a period in which another is scored.
    start_step = _find_cutoff(dataset, stop_steps, round(fraction * len(dataset.values)))
    return np.minimum(min(start_step, stop_steps.max() - min_rows), stop_steps)


def _find_cutoff(dataset: Dataset, stop_steps: np.ndarray, row_count: int) -> int:
    """Return the latest step from which all series together have `row_count` rows before `stop_steps`."""
    stop_steps = np.minimum(stop_steps, dataset.end_steps)
    low, high = int(dataset.first_steps.min()), int(stop_steps.max())
    while low < high:
        middle = (low + high + 1) // 2
        if np.maximum(stop_steps - np.maximum(dataset.first_steps, middle), 0).sum() >= row_count:
            low = middle
        else:
            high = middle - 1
    return low


def _validate_split_sizes(dataset: Dataset, options: SplitOptions, cutoffs: Cutoffs, max_lead: int) -> None:
    extent = f"The data runs from {dataset.format_time_range()} ({dataset.lengths.max():,} steps)."
    if cutoffs.count_max_rows(dataset, "train") < 1:
        raise InputError(
            f"the split leaves no rows for training. {extent}\nReduce split.validation and split.test.", "split"
        )
    for split_name in reversed(SPLIT_NAMES[1:]):
        size, row_count = options.get_size(split_name), cutoffs.count_max_rows(dataset, split_name)
        if size and row_count < max_lead:
            raise InputError(
                f"split.{split_name} is {size}, which gives {row_count:,} rows, but one window needs {max_lead:,} "
                f"(lead + horizon - 1). {extent}\n"
                f"Increase split.{split_name} (validation comes before test), or shorten window.horizon.",
                f"split.{split_name}",
            )
