"""Baseline builders, which forecast from the target history by a fixed formula."""
