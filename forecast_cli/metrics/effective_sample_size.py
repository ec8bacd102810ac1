"""The number of independent observations that overlapping forecast windows amount to."""

import numpy as np

MIN_EFFECTIVE_WINDOWS = 6
"""With fewer, no significance test is made, and `auto` selects conservatively."""


def count_effective_windows(origin_steps: np.ndarray, max_lead: int) -> int:
    """Count the windows, where origins fewer than `max_lead` steps apart overlap and count as a fraction each."""
    if not max_lead or not len(origin_steps):
        return 0
    new_fractions = np.minimum(np.diff(np.sort(origin_steps)) / max_lead, 1)
    return int(1 + new_fractions.sum() + 1e-9)
