"""The `transform:` section."""

from typing import Literal

from forecast_cli.config.options import Options

Centering = Literal["none", "last", "mean"]


class Transform(Options):
    """Transformations of the targets that are applied before the model and inverted on its forecasts."""

    log: bool = False
    """Model the logarithm of the targets. Suits targets that are never negative and vary in proportion to their
    level."""
    center: Centering | None = None
    """Subtract from each window its `last` input value, so that the change is forecast, the `mean` of its inputs,
    or `none`. Default: depends on the builder."""
    rescale: bool = False
    """Divide each window by the standard deviation of its input values."""
    targets_only: bool = False
    """Hide all covariates and calendar features from the model. Useful for one member of an ensemble."""

    @property
    def normalizes_windows(self) -> bool:
        """Whether each window has its own offset or scale."""
        return self.rescale or self.center in ("last", "mean")
