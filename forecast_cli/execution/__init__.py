"""Executors that run trials, seeds and folds inline, in local processes or on Ray."""
