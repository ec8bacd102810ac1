"""Detection of future covariates that determine the target."""

import numpy as np

from tests.data.support import get_warnings, load_content, make_daily_lines


def test_load_warns_on_target_leakage():
    covariates = np.random.default_rng(0).integers(0, 50, (40, 3))
    lines = make_daily_lines([f"{a},{b},{c},{a + b}" for a, b, c in covariates], "date,casual,registered,temp,cnt")
    assert 'by "casual", "registered" in' in get_warnings(
        load_content(lines, target="cnt", future=["casual", "registered", "temp"])
    )
    assert not load_content(lines, target="cnt", future=["casual", "temp"]).repairs
