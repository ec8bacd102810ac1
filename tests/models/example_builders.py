"""A builder that exercises masked contexts and quantiles without Keras."""

from dataclasses import dataclass

import numpy as np

from forecast_cli.forecaster import Builder, Capabilities, ContextForecaster, ForecastBatch


class Median(Builder):
    """The median of the latest observations, with their empirical quantiles."""

    capabilities = Capabilities(supports_tables=False, uses_covariates=False, is_trained=False, reads_context=True)

    length: int = 28

    def fit(self, task):
        return _MedianForecaster(self, self.length)

    def restore(self, state, shape):
        return _MedianForecaster(self, self.length)


@dataclass
class _MedianForecaster(ContextForecaster):
    options: Median
    max_context_length: int

    def predict_context(self, context):
        def compute_quantile(level):
            quantile = np.nanquantile(context.targets, level, axis=1, keepdims=True)
            return quantile.repeat(len(context.lead_steps), axis=1)

        return ForecastBatch(compute_quantile(0.5), {level: compute_quantile(level) for level in (0.1, 0.9)})
