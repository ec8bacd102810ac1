"""Scoring against baselines, significance tests, requirements and permutation importance."""
