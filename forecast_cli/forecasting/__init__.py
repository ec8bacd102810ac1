"""Inference: the `Predictor`, which combines preprocessing, a fitted model and interval calibration."""
