"""Recurrent layers that run a whole sequence in one compiled call on the CPU."""

from forecast_cli.networks.fused.rewrite import fuse

__all__ = ["fuse"]
