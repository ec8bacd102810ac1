"""Builders of Keras networks."""
