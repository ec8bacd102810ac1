"""Training, validation and test splits: temporal cutoffs, random splits and rolling-origin folds."""
