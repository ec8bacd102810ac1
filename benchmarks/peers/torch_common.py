"""Settings and data that the PyTorch scripts share."""

import pandas as pd

QUIET_TRAINER_OPTIONS = {
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "logger": False,
    "enable_checkpointing": False,
}

# The standard split of ETTh1: 12, 4 and 4 months of 30 days.
ETTH1_TRAIN_ROWS = 8_640
ETTH1_HOLDOUT_ROWS = 2_880
ETTH1_LOOKBACK = 336
ETTH1_HORIZON = 96
ETTH1_CROSS_VALIDATION_OPTIONS = {"val_size": ETTH1_HOLDOUT_ROWS, "test_size": ETTH1_HOLDOUT_ROWS, "n_windows": None}


def read_etth1(path: str) -> pd.DataFrame:
    """Return the rows of ETTh1's standard split, indexed by date."""
    return pd.read_csv(path, parse_dates=["date"], index_col="date")[: ETTH1_TRAIN_ROWS + 2 * ETTH1_HOLDOUT_ROWS]
