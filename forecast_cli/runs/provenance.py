"""The software versions and data hashes that identify what a run was made from."""

import hashlib
import json
import platform
import subprocess
from importlib.metadata import version

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.runs.manifest import DataSummary

_RECORDED_PACKAGES = ("forecast-cli", "numpy", "pandas", "keras", "tensorflow", "llvmlite", "lightgbm")
_HASH_CHUNK_ROWS = 100_000


def get_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that affect results."""
    return {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES}


def get_git_commit() -> str | None:
    """Return the commit hash of the working directory's repository, or None if there is none."""
    try:
        result = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return result.stdout.strip()


def summarize_dataset(dataset: Dataset, in_memory: bool) -> DataSummary:
    """Return the manifest's description of `dataset`. `in_memory` is whether it came from a DataFrame."""
    return DataSummary(
        hash=hash_dataset(dataset),
        target_hash=hash_dataset(dataset, targets_only=True),
        rows=len(dataset.values),
        series=len(dataset.series),
        targets=dataset.get_column_names("target"),
        frequency=dataset.timeline.label if dataset.timeline else None,
        in_memory=in_memory,
    )


def hash_dataset(dataset: Dataset, targets_only: bool = False) -> str:
    """Return the SHA-256 of the loaded values, which does not depend on the format of the data file."""
    values = dataset.targets if targets_only else dataset.values
    columns = [(column.name, column.categories) for column in dataset.columns[: values.shape[1]]]
    first_timestamp = dataset.timeline.format_iso(dataset.first_steps[:1]).tolist() if dataset.timeline else None
    digest = hashlib.sha256(json.dumps([columns, dataset.series, first_timestamp]).encode())
    digest.update(np.concatenate([dataset.bounds, dataset.first_steps]).astype("<i8").tobytes())
    for start in range(0, len(values), _HASH_CHUNK_ROWS):
        chunk = values[start : start + _HASH_CHUNK_ROWS]
        # Equal values must have equal bytes: every NaN gets one bit pattern, and adding 0.0 turns -0.0 into 0.0.
        digest.update(np.where(np.isnan(chunk), np.nan, chunk + 0.0).astype("<f8", copy=False).tobytes())
    return digest.hexdigest()
