"""The model builders: their options and their fitting algorithms."""
