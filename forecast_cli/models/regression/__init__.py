"""Builders that fit ridge regression in closed form."""
