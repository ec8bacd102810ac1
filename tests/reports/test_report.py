"""The plots and the HTML report of a run."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forecast_cli.errors import InputError
from forecast_cli.io.output_guard import PNG_OUTPUT, guard_output
from tests.support import (
    make_daily_frame,
    make_seasonal_frame,
    make_table_frame,
    run_cli,
    run_cli_subprocess,
    run_train,
    write_experiment,
)

MARKUP_TEXT = "<script>x</script> $\\nope$ [red]"
ERROR_PLOTS = {"predicted_against_actual", "residuals"}
FORECAST_PLOTS = {"forecast_train", "forecast_validation", "forecast_test"}


@pytest.mark.parametrize(
    ("frame", "model", "dataset", "sections", "expected_plots"),
    [
        (make_seasonal_frame(), "dense", {}, {}, ERROR_PLOTS | FORECAST_PLOTS | {"loss", "examples", "error_by_step"}),
        (make_daily_frame(np.zeros(50)), "naive", {}, {"window": {"horizon": 1}}, ERROR_PLOTS | FORECAST_PLOTS),
        (make_table_frame(), "linear", {"layout": "table"}, {}, ERROR_PLOTS),
        (make_daily_frame([1, 2, 3]), "naive", {}, {"window": {"horizon": 5}}, set()),
    ],
)
def test_run_draws_applicable_plots(frame, model, dataset, sections, expected_plots):
    run = run_train(write_experiment(frame, model, dataset, **sections))
    assert {path.stem for path in run.glob("plots/*.png")} == expected_plots
    page = (run / "report.html").read_text()
    assert page.count('src="data:image/png') == len(expected_plots) == page.count("src=")
    # The output guard must recognize every file that training writes.
    for path in filter(Path.is_file, run.rglob("*")):
        with pytest.raises(InputError, match="record of the run"), guard_output(path, PNG_OUTPUT, force=True):
            pass


@pytest.fixture
def markup_run():
    frame = pd.concat([make_seasonal_frame(seed=seed).assign(id=f"{MARKUP_TEXT}{seed}") for seed in range(2)])
    frame = frame.assign(**{MARKUP_TEXT: frame.y * 2})
    return run_train(write_experiment(frame, "linear", {"series": "id", "target": ["y", MARKUP_TEXT]}))


def test_user_text_is_not_interpreted_as_markup(markup_run):
    assert MARKUP_TEXT in run_cli("evaluate", markup_run).stdout
    assert MARKUP_TEXT in run_cli("check", "experiment.yaml").stdout
    assert r"\<script\>x\</script\> \$\\nope\$ \[red\]" in run_cli("evaluate", markup_run, "--markdown").stdout
    assert "<script" not in (markup_run / "report.html").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize("width", [1400, 360])
def test_browser_shows_verdict_first_without_overflow(markup_run, width):
    Path("frame.html").write_text(
        f'<iframe src="{markup_run}/report.html" width={width} height=700 onload="const d = this.contentDocument,'
        "e = d.documentElement; document.body.innerText = ['RESULT', e.scrollWidth <= e.clientWidth,"
        "[...d.images].every(image => image.naturalWidth), d.scripts.length == 0,"
        "d.querySelector('.verdict').getBoundingClientRect().bottom < 400, d.body.innerText].join(' ')\"></iframe>"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync "
    flags += "--disable-component-update --allow-file-access-from-files --user-data-dir=profile --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [
        "chromium",
        *flags.split(),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        Path("frame.html").resolve().as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=90).stdout
    assert re.search(r"RESULT( \w+){4}", dom)[0] == "RESULT true true true true"
    assert "&lt;script&gt;x&lt;/script&gt; $\\nope$ [red]" in dom


def test_plots_ignore_notebook_backend():
    environment = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    result = run_cli_subprocess(
        "train", write_experiment(make_table_frame(), "mean", {"layout": "table"}), env=environment
    )
    assert result.returncode == 0, result.stderr
    assert {path.stem for path in Path(result.stdout.strip()).glob("plots/*.png")} == ERROR_PLOTS


@pytest.mark.parametrize(
    ("failing_function", "expected_files"),
    [
        ("error_plots.plot_residuals", {"predicted_against_actual.png", "report.html"}),
        ("plot_selection.draw_plots", {"report.html"}),
        ("html_report.write_html_report", {f"{name}.png" for name in ERROR_PLOTS}),
    ],
)
def test_report_failure_keeps_model(monkeypatch, failing_function, expected_files):
    monkeypatch.setattr(f"forecast_cli.reports.{failing_function}", lambda *arguments: 1 / 0)
    result = run_cli("train", write_experiment(make_table_frame(), "mean", {"layout": "table"}))
    run = Path(result.stdout.strip())
    assert "ZeroDivisionError" in result.stderr
    assert {path.name for path in run.rglob("*") if path.suffix in (".png", ".html")} == expected_files
    run_cli("predict", run, "--data", "experiment.csv")
