"""`forecast tune`: hyperparameter search."""
