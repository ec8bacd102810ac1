"""The rolling-origin fold generator of model selection, tuning and backtesting."""

import math
from dataclasses import dataclass

import numpy as np

from forecast_cli.data.dataset import Dataset


@dataclass(frozen=True)
class Fold:
    """A model is fitted on steps `start:cutoff` and scored on steps `cutoff:stop`. Arrays are (series_count,)."""

    start: np.ndarray
    cutoff: np.ndarray
    stop: np.ndarray


def generate_folds(
    dataset: Dataset,
    cutoff: np.ndarray,
    fold_count: int,
    max_lead: int,
    origin_spacing: int = 1,
    size: int | None = None,
    is_sliding: bool = False,
) -> list[Fold]:
    """Divide the held-out period, from `cutoff` to the end of `dataset`, into consecutive folds.

    Args:
        dataset: The series, without any row that the folds may not use.
        cutoff: Shape (series_count,): the first held-out step.
        fold_count: The number of folds. If they do not fit in the held-out period, the first begins before `cutoff`.
        max_lead: The steps from an origin to its last forecast step, which is the least size of a fold.
        origin_spacing: The steps between scored origins. Every fold starts a multiple of it from `cutoff`.
        size: The steps in each fold. Default: an equal fraction of the held-out period. The last takes the rest.
        is_sliding: Whether each fold drops its oldest rows, to train on as many rows as the first fold.
    """
    assert dataset.timeline
    end_steps = dataset.end_steps
    held_out_steps = end_steps - cutoff
    if dataset.timeline.has_dates:
        held_out_steps = np.full(len(end_steps), held_out_steps.max())
    if size is None:
        min_size = math.ceil(max_lead / origin_spacing) * origin_spacing
        sizes = np.maximum(held_out_steps // fold_count // origin_spacing * origin_spacing, min_size)
        shift = np.minimum(held_out_steps - fold_count * sizes, 0)
    else:
        sizes = np.full(len(end_steps), size)
        shift = held_out_steps - fold_count * sizes
    first_cutoff = cutoff + shift // origin_spacing * origin_spacing
    folds = []
    for index in range(fold_count):
        fold_cutoff = first_cutoff + index * sizes
        start = np.full(len(end_steps), dataset.first_steps.min())
        if is_sliding:
            start += index * sizes
        folds.append(Fold(start, fold_cutoff, end_steps if index == fold_count - 1 else fold_cutoff + sizes))
    return folds
