"""Scaling, imputation, categorical encoding and calendar features."""
