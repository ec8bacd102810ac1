"""The `tcn` builder."""

from typing import Annotated, Any

from pydantic import Field

from forecast_cli.config.options import Fraction, PositiveInt
from forecast_cli.forecaster import Capabilities
from forecast_cli.models.neural.encoder_network import EncoderNetwork


class Tcn(EncoderNetwork):
    """Temporal convolutional network (Bai, Kolter and Koltun, 2018), deep enough to cover the whole window."""

    capabilities = Capabilities(supports_tables=False, default_center="mean")

    filters: PositiveInt = 32
    """The number of filters in every convolution."""
    kernel_size: Annotated[PositiveInt, Field(ge=2)] = 3
    """The kernel length of every convolution, in steps."""
    dropout: Fraction = 0
    """The dropout rate after every convolution."""

    def encode(self, past: Any) -> Any:
        from forecast_cli.networks.blocks import apply_dropout
        from forecast_cli.networks.runtime import keras

        # Only the newest step is read at the end, so a block of dilation 2d needs only every second output
        # of the block before. Subsampling the steps gives the same result as dilating, in a fraction of the time.
        hidden = keras.layers.Dense(self.filters)(past)
        while True:
            block = hidden
            for _ in range(2):
                block = keras.layers.Conv1D(self.filters, self.kernel_size, padding="causal", activation="relu")(block)
                block = apply_dropout(block, self.dropout)
            hidden = keras.ops.relu(hidden + block)
            if hidden.shape[1] < 2 * self.kernel_size:
                return hidden[:, -1]
            hidden = hidden[:, (hidden.shape[1] - 1) % 2 :: 2]
