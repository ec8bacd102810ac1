"""The gradient-boosted tree builder and its features."""
