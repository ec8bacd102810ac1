"""Ridge regression in closed form (Hoerl and Kennard, 1970), accumulated batch by batch.

Weights have shape (group_count, feature_count + 1, output_count), and their last row is the intercept.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from forecast_cli.errors import InputError
from forecast_cli.models.regression.design_matrix import ChannelMode, to_samples
from forecast_cli.windows.windows import Windows

MAX_GRAM_VALUES = 200_000_000
MAX_FIT_OPERATIONS = 3e11
"""A fit that would take more floating-point operations uses a random sample of the windows."""
MAX_IMPUTATION_PASSES = 12
VALUES_PER_BATCH = 4_000_000

FeatureBuilder = Callable[[Windows], np.ndarray]
"""Maps windows to a design matrix."""


class RegressionSize(NamedTuple):
    group_count: int
    samples_per_window: int
    feature_count: int
    output_count: int


def predict_linear(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    return features @ weights[:, :-1] + weights[:, -1:]


def measure_regression(windows: Windows, build_features: FeatureBuilder, channel_mode: ChannelMode) -> RegressionSize:
    """Return the dimensions of the regression. Raises `InputError` if solving it needs too much memory."""
    group_count, samples_per_window, feature_count = build_features(windows[:1]).shape
    output_count = to_samples(windows[:1].gather_targets(), channel_mode).shape[2]
    if group_count * feature_count * (feature_count + output_count) > MAX_GRAM_VALUES:
        raise InputError(
            f"this model would solve for {group_count * feature_count * output_count:,} weights on "
            f"{feature_count:,} features, which needs too much memory.\n"
            "Shorten window.lookback, or set model.channels: shared.",
            "model",
        )
    return RegressionSize(group_count, samples_per_window, feature_count, output_count)


class RidgeSolver:
    """The sufficient statistics of a least-squares problem, and its solution for any penalty.

    A penalty is relative to the mean variance of the features, so it means the same for any units and sample size.
    """

    def __init__(self, windows: Windows, build_features: FeatureBuilder, channel_mode: ChannelMode) -> None:
        self._build_features, self._channel_mode = build_features, channel_mode
        size, shape = measure_regression(windows, build_features, channel_mode), windows.shape
        sample_count = size.group_count * size.samples_per_window
        gathered_values = shape.lookback * shape.channels + shape.horizon * shape.future
        feature_values = sample_count * size.feature_count
        product_operations = feature_values * (size.feature_count + 2 * size.output_count)
        # Gathering or computing one value takes about as long as 300 operations of a matrix product.
        operations_per_window = product_operations + 300 * (gathered_values + feature_values)
        self._windows = windows.sample(int(MAX_FIT_OPERATIONS / operations_per_window))
        self._values_per_window = feature_values + sample_count * size.output_count + gathered_values
        self.accumulate_statistics()

    def accumulate_statistics(self, previous_weights: np.ndarray | None = None) -> None:
        """Compute the statistics. A sample counts less the larger its residual under `previous_weights` is.

        That is one step of iteratively reweighted least squares, which approaches least absolute error.
        """
        self._previous_weights = previous_weights
        gram = cross = feature_sum = label_sum = total_weight = np.zeros(())
        incomplete_origins = []
        for batch, features, labels in self._iter_samples(self._windows):
            is_missing = np.isnan(labels)
            sample_weights = self._compute_sample_weights(features, labels)
            if is_missing.any():
                incomplete_origins.append(batch.origins[np.isnan(batch.gather_targets()).any(axis=(1, 2))])
                labels = np.where(is_missing, _compute_observed_mean(labels), labels)
            root_weights = np.sqrt(sample_weights)
            if (root_weights != 1).any():
                features, labels = features * root_weights, labels * root_weights
            gram = gram + np.stack([group.T @ group for group in features])
            cross = cross + features.mT @ labels
            feature_sum = feature_sum + root_weights.mT @ features
            label_sum = label_sum + root_weights.mT @ labels
            total_weight = total_weight + sample_weights.sum(axis=1, keepdims=True)
        self._total_weight = np.maximum(total_weight, 1e-12)
        self._feature_mean, self._label_sum, self._cross = feature_sum / self._total_weight, label_sum, cross
        eigenvalues, self._eigenvectors = np.linalg.eigh(gram - feature_sum.mT @ self._feature_mean)
        self._eigenvalues = np.maximum(eigenvalues, 0)[..., None]
        self._incomplete_origins = np.concatenate(incomplete_origins) if incomplete_origins else None

    def solve(
        self, penalty: float, cross_correction: np.ndarray | float = 0, label_correction: np.ndarray | float = 0
    ) -> np.ndarray:
        """Return the weights, with each missing label imputed by the mean of its sample's observed labels."""
        cross, label_sum = self._cross + cross_correction, self._label_sum + label_correction
        mean_eigenvalue = np.maximum(self._eigenvalues.mean(axis=1, keepdims=True), 1e-12)
        regularized = self._eigenvalues + max(penalty, 1e-18) * mean_eigenvalue
        centered_cross = cross - self._feature_mean.mT @ label_sum
        slopes = self._eigenvectors @ (self._eigenvectors.mT @ centered_cross / regularized)
        return np.concatenate([slopes, label_sum / self._total_weight - self._feature_mean @ slopes], axis=1)

    def solve_masked(self, penalty: float) -> np.ndarray:
        """Return the weights that ignore missing labels, by imputing those with their fitted values until stable."""
        weights = self.solve(penalty)
        if self._incomplete_origins is None:
            return weights
        incomplete = self._windows[np.searchsorted(self._windows.origins, self._incomplete_origins)]
        for _ in range(MAX_IMPUTATION_PASSES):
            cross_correction = label_correction = np.zeros(())
            for _, features, labels in self._iter_samples(incomplete):
                change = predict_linear(weights, features) - _compute_observed_mean(labels)
                change = np.where(np.isnan(labels), change, 0) * self._compute_sample_weights(features, labels)
                cross_correction = cross_correction + features.mT @ change
                label_correction = label_correction + change.sum(axis=1, keepdims=True)
            previous, weights = weights, self.solve(penalty, cross_correction, label_correction)
            if np.abs(weights - previous).max() <= 1e-4 * np.abs(weights).max():
                break
        return weights

    def get_default_penalty(self) -> float:
        """Return the penalty to use without validation: a tenth of the number of features per sample."""
        return float(self._eigenvalues.shape[1] / self._total_weight.mean() / 10)

    def select_penalty(self, penalties: Sequence[float], compute_loss: Callable[[np.ndarray], float]) -> float:
        """Return the penalty whose weights have the least loss. Every third is tried, then the best one's neighbors."""
        losses = {index: compute_loss(self.solve(penalties[index])) for index in range(0, len(penalties), 3)}
        coarse_best = min(losses, key=losses.__getitem__)
        for index in range(max(coarse_best - 2, 0), min(coarse_best + 3, len(penalties))):
            if index not in losses:
                losses[index] = compute_loss(self.solve(penalties[index]))
        return float(penalties[min(sorted(losses), key=losses.__getitem__)])

    def _iter_samples(self, windows: Windows) -> Iterator[tuple[Windows, np.ndarray, np.ndarray]]:
        for batch in windows.iter_batches(self._values_per_window, VALUES_PER_BATCH):
            yield batch, self._build_features(batch), to_samples(batch.gather_targets(), self._channel_mode)

    def _compute_sample_weights(self, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        observed_count = (~np.isnan(labels)).sum(axis=2, keepdims=True)
        has_label = (observed_count > 0).astype(float)
        if self._previous_weights is None:
            return has_label
        residuals = np.abs(labels - predict_linear(self._previous_weights, features))
        return has_label / (_compute_observed_mean(residuals) + 1e-2)


def _compute_observed_mean(values: np.ndarray) -> np.ndarray:
    """Return the mean of each sample's values that are not NaN, or 0 if there are none."""
    return np.nansum(values, axis=2, keepdims=True) / np.maximum((~np.isnan(values)).sum(axis=2, keepdims=True), 1)
