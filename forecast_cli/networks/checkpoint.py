"""The file that holds the training state after an epoch, from which an interrupted fit resumes."""

import json
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from forecast_cli.atomic import open_atomic
from forecast_cli.errors import InputError


@dataclass
class Checkpoint:
    """The training state after an epoch.

    On disk it is an `.npz` archive of positional arrays: a JSON header, then `variables`, then `best_weights`. The
    header's keys are `history` and `variables` (their count). Runs of released versions resume from this format.
    """

    history: list[dict[str, float]]
    """One record for each completed epoch, as `Monitor.epoch` receives it."""
    variables: list[np.ndarray]
    """The model's variables, including dropout's random state, followed by the optimizer's."""
    best_weights: list[np.ndarray]
    """The weights to keep if no later epoch improves on them."""

    def write(self, path: Path) -> None:
        """Write the checkpoint to `path` atomically."""
        header = json.dumps({"history": self.history, "variables": len(self.variables)})
        with open_atomic(path) as file:
            np.savez(file, np.array(header), *self.variables, *self.best_weights)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        """Read the checkpoint at `path`. Raise `InputError` if the file is corrupt."""
        try:
            with np.load(path) as archive:
                header_text, *arrays = (archive[name] for name in archive.files)
            header = json.loads(str(header_text))
            variable_count = header["variables"]
            return cls(header["history"], variables=arrays[:variable_count], best_weights=arrays[variable_count:])
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise InputError(f"{path} is damaged. Delete it, and `forecast resume` restarts this fit.") from None
