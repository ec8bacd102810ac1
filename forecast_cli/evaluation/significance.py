"""A paired significance test of two forecasters on the same windows.

The test is Diebold and Mariano's (1995). The confidence interval of the skill contains every skill that the same
statistic does not reject (Fieller, 1954), so the test and the interval always agree.
"""

from dataclasses import dataclass, replace

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.evaluation.metrics_record import Verdict
from forecast_cli.metrics.effective_sample_size import MIN_EFFECTIVE_WINDOWS, count_effective_windows
from forecast_cli.metrics.window_errors import WindowErrors

SIGNIFICANCE_LEVEL = 0.05
MIN_COSINE_COUNT = 3
MAX_COSINE_COUNT = 400
MAX_UNTESTED_INCREASE = 0.25
"""Where no test is possible, a gate fails if the error exceeds the reference's by more than this fraction."""
_ZERO_SKILL_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Comparison:
    """The result of a paired test of a model against a reference forecaster."""

    skill: float | None
    """1 - model loss / reference loss. None if only the reference has a loss of 0."""
    verdict: Verdict
    interval: tuple[float, float] | None = None
    """The 95% confidence interval of `skill`. None if no test is possible, or if the interval is unbounded."""
    p_value: float | None = None
    """Two-sided. None if no test is possible."""
    independent: int = 0
    """The effective number of independent windows."""
    across_series: bool = False
    """Whether the series were the samples, for lack of origins. The result then holds for this period only."""

    def format_summary(self, other: str, metric: Metric = "mae") -> str:
        """Return the result as a sentence, in which `other` is the name of the reference forecaster."""
        reference = f"{other} in MSE" if metric == "mse" else other
        if self.p_value is None:
            return self._format_untested_summary(reference)
        if self.across_series:
            reference += " for this period"
        if self.verdict == "no_better":
            if not (self.skill and self.interval):
                return f"no better than {reference}"
            low, high = map(format_percent, self.interval)
            return f"no better than {reference} (skill {format_percent(self.skill)}, 95% interval {low} to {high})"
        claim = f"{self._format_difference()} than {reference}"
        if self.interval is None:
            return claim
        low, high = map(format_percent, sorted(map(abs, self.interval)))
        return f"{claim} (95% interval {low} to {high})"

    def _format_untested_summary(self, reference: str) -> str:
        noun = "window" if self.independent == 1 else "windows"
        reason = f"{self.independent} independent {noun}, and a test needs {MIN_EFFECTIVE_WINDOWS}"
        if self.verdict == "worse":
            limit = f"the {MAX_UNTESTED_INCREASE:.0%} that is allowed without a test"
            return f"{self._format_difference()} than {reference}, which is more than {limit} ({reason})"
        observation = f"here {self._format_difference()}, untested" if self.skill else "untested"
        return f"too short to tell whether it beats {reference} ({observation}): {reason}"

    def _format_difference(self) -> str:
        if self.skill is None:
            return self.verdict
        direction = "better" if self.skill >= 0 else "worse"
        return f"{format_percent(abs(self.skill))} {direction}"


def exceeds_untested_limit(verdict: Verdict | None, skill: float | None) -> bool:
    """Return whether no test was possible and the error is too far above the reference's to pass a gate."""
    return verdict == "too_short" and (skill is None or skill < -MAX_UNTESTED_INCREASE)


def format_percent(fraction: float) -> str:
    """Format `fraction` as a whole percentage, or with one decimal near 0% and 100%."""
    needs_decimal = abs(fraction) < 0.03 or 0.99 < fraction < 0.9995
    return f"{fraction:.1%}" if needs_decimal else f"{fraction:.0%}"


def run_diebold_mariano_test(model: WindowErrors, reference: WindowErrors, metric: Metric, max_lead: int) -> Comparison:
    """Test whether the mean loss of `model` differs from that of `reference`.

    Args:
        model: The model's errors. Their error scale applies to both forecasters.
        reference: The reference forecaster's errors, on the same windows in the same order.
        metric: The loss to compare.
        max_lead: Steps from an origin to its last target, which determines how windows overlap. 0 for a table.
    """
    losses = np.stack(
        [model.compute_losses(metric), replace(reference, error_scale=model.error_scale).compute_losses(metric)]
    )
    skill = _compute_skill(*losses.sum(axis=1))

    origins, origin_losses = _sum_by_key(losses, model.origins)
    effective_count = count_effective_windows(origins, max_lead)
    if effective_count >= MIN_EFFECTIVE_WINDOWS:
        contrasts = _compute_cosine_contrasts(origin_losses, effective_count)
        return _compute_test_result(skill, origin_losses, contrasts, contrasts.shape[1], effective_count)

    groups, group_losses = _sum_by_key(losses, model.groups)
    if len(groups) < MIN_EFFECTIVE_WINDOWS:
        return Comparison(skill, "too_short", independent=effective_count or len(groups))
    # These give the variance to which a bootstrap over whole groups converges, without its sampling noise.
    contrasts = group_losses - group_losses.mean(axis=1, keepdims=True)
    result = _compute_test_result(skill, group_losses, contrasts, len(groups) - 1, len(groups))
    return replace(result, across_series=max_lead > 0)


def _compute_skill(model_loss: float, reference_loss: float) -> float | None:
    if reference_loss > 0:
        skill = float(1 - model_loss / reference_loss)
        return 0.0 if abs(skill) < _ZERO_SKILL_TOLERANCE else skill
    return None if model_loss > 0 else 0.0


def _sum_by_key(losses: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted unique keys, and the sums of `losses` (2, windows) for each, with shape (2, keys)."""
    unique_keys, key_indices = np.unique(keys, return_inverse=True)
    return unique_keys, np.stack([np.bincount(key_indices, weights=row) for row in losses])


def _compute_cosine_contrasts(losses: np.ndarray, effective_count: int) -> np.ndarray:
    """Return the lowest-frequency cosine components of `losses` (2, origins), with shape (2, cosines).

    Their mean square estimates the long-run variance (Lazarus et al., 2018). The shortest period is at least four
    times `max_lead`, so the overlap of windows is fully accounted for. Unlike the estimator of Newey and West, this
    one keeps the test's false-positive rate when there are few independent windows.
    """
    from scipy.fft import dct

    recommended_count = min(0.4 * losses.shape[1] ** (2 / 3), effective_count / 2)
    cosine_count = int(np.clip(recommended_count, MIN_COSINE_COUNT, MAX_COSINE_COUNT))
    return dct(losses, norm="ortho")[:, 1 : cosine_count + 1]


def _compute_test_result(
    skill: float | None, losses: np.ndarray, contrasts: np.ndarray, degrees_of_freedom: int, effective_count: int
) -> Comparison:
    """Run a t-test on `losses` (2, samples), with the variance that `contrasts` (2, terms) estimate.

    Row 0 of both arrays is the model's, and row 1 the reference's.
    """
    from scipy.special import stdtr, stdtrit

    if skill == 0:
        return Comparison(0.0, "no_better", (0.0, 0.0), 1.0, effective_count)
    model_loss, reference_loss = losses.mean(axis=1)
    gain = reference_loss - model_loss
    gain_contrasts, reference_contrasts = contrasts[1] - contrasts[0], contrasts[1]
    variance_factor = 1 / (degrees_of_freedom * losses.shape[1])
    standard_error = np.sqrt(variance_factor * gain_contrasts @ gain_contrasts)
    p_value = float(2 * stdtr(degrees_of_freedom, -abs(gain) / standard_error)) if standard_error > 0 else 0.0
    verdict: Verdict = "no_better"
    if p_value < SIGNIFICANCE_LEVEL:
        verdict = "better" if gain > 0 else "worse"

    # The interval is the set of skills s with (gain - s * reference)² <= t² * variance(gain - s * reference),
    # that is a * s² - 2 * b * s + c <= 0. It is bounded only if a > 0.
    critical_factor = stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2) ** 2 * variance_factor
    a = reference_loss**2 - critical_factor * reference_contrasts @ reference_contrasts
    b = gain * reference_loss - critical_factor * gain_contrasts @ reference_contrasts
    c = gain**2 - critical_factor * gain_contrasts @ gain_contrasts
    interval = None
    if a > 0:
        root = np.sqrt(max(b * b - a * c, 0))
        interval = (float((b - root) / a), float(min((b + root) / a, 1)))
    return Comparison(skill, verdict, interval, p_value, effective_count)


def adjust_holm(p_values: list[float | None]) -> list[float | None]:
    """Apply Holm's (1979) correction for multiple comparisons. A None does not count as a test, and stays None."""
    ranked = sorted((p_value, index) for index, p_value in enumerate(p_values) if p_value is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    running_max = 0.0
    for rank, (p_value, index) in enumerate(ranked):
        running_max = max(running_max, p_value * (len(ranked) - rank))
        adjusted[index] = min(1.0, running_max)
    return adjusted
