"""Losses, metric definitions, and the accumulator that computes metrics batch by batch."""
