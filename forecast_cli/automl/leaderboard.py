"""The validation losses of the candidates so far, from which later candidates are derived."""

from typing import Any

import numpy as np

Candidate = dict[str, Any]
"""A `ModelSpec` in its flat, unvalidated form."""


class Leaderboard:
    """The candidates that were fitted, with their validation losses."""

    def __init__(self) -> None:
        self._results: list[tuple[float, Candidate]] = []

    def add_result(self, candidate: Candidate, loss: float) -> None:
        self._results.append((loss, candidate))

    def get_best_candidate(self, builder: str) -> Candidate:
        """Return the candidate of `builder` with the least loss, or an empty mapping if there is none."""
        return self._find_best_result(builder, np.inf)[1]

    def get_best_loss(self, builder: str | None = None, max_lookback: float = np.inf) -> float:
        """Return the least loss of `builder`, by default of any, or infinity if no candidate matches."""
        return self._find_best_result(builder, max_lookback)[0]

    def _find_best_result(self, builder: str | None, max_lookback: float) -> tuple[float, Candidate]:
        matches = (
            (loss, candidate)
            for loss, candidate in self._results
            if builder in (None, candidate["builder"]) and candidate.get("lookback", 0) <= max_lookback
        )
        return min(matches, key=lambda result: result[0], default=(np.inf, {}))
