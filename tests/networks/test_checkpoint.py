"""The checkpoint file format."""

from pathlib import Path

import numpy as np
import pytest

from forecast_cli.errors import InputError
from forecast_cli.networks.checkpoint import Checkpoint


def test_checkpoint_reads_the_released_format():
    header = '{"history": [{"epoch": 1, "loss": 0.5}], "variables": 2}'
    np.savez("epoch.npz", np.array(header), np.array([1.0]), np.array([2.0]), np.array([3.0]))
    checkpoint = Checkpoint.read(Path("epoch.npz"))
    assert checkpoint.history == [{"epoch": 1, "loss": 0.5}]
    np.testing.assert_equal(checkpoint.variables, [[1.0], [2.0]])
    np.testing.assert_equal(checkpoint.best_weights, [[3.0]])


def test_checkpoint_rejects_a_truncated_file():
    path = Path("epoch.npz")
    Checkpoint([], [np.ones(3)], []).write(path)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=r"epoch\.npz is damaged"):
        Checkpoint.read(path)
