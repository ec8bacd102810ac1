"""Saves a tiny run of each builder that has none in the current format: python -m tests.runs.save_runs

Never replace a saved run. It represents the runs that users have from that release.
"""

import os
import shutil
import tempfile
from pathlib import Path

import forecast_cli as forecast
from forecast_cli.runs.manifest import RUN_FORMAT
from forecast_cli.runs.run_directory import RunDirectory
from tests.models.small_models import SMALL_MODELS
from tests.support import PANEL_COLUMNS, make_config, make_panel_frame, make_table_frame

CUSTOM_BUILDER_SOURCE = (
    "import keras\n\n\ndef build(shape):\n    return keras.Sequential([keras.layers.Dense(shape.outputs)])\n"
)


def save_run(config, frame, destination):
    """Train in the working directory, and copy the run with its forecasts to `destination`."""
    run = forecast.train(config, frame)
    is_table = run.config.dataset.layout == "table"
    run.predict(frame if is_table else None).to_csv(run.path / "expected.csv", index=False)
    shutil.copytree(run.path, destination, ignore=shutil.ignore_patterns("plots", "report.html", "*_by_*"))
    for path in (destination / "config.yaml", destination / "run.json", destination / "model/model.json"):
        path.write_text(path.read_text().replace(f"{Path.cwd()}/", ""))
    saved_run = RunDirectory(destination)
    saved_run.manifest.files = saved_run.compute_checksums()
    saved_run.write_manifest()


def main():
    output_directory = Path(__file__).resolve().parent / "saved" / f"format-{RUN_FORMAT}"
    output_directory.mkdir(parents=True, exist_ok=True)
    series, table = make_panel_frame(70).round({"y": 1, "visits": 1}), make_table_frame(60).round(2)
    series.loc[series.date > series.date.iloc[-4], ["y", "visits"]] = None
    series.to_csv(output_directory / "series.csv", index=False)
    table.to_csv(output_directory / "table.csv", index=False)

    experiments = {
        name: (make_config(model, PANEL_COLUMNS | {"calendar": ["day_of_week"]}), series)
        for name, model in SMALL_MODELS.items()
    }
    experiments["auto"] = make_config(SMALL_MODELS["auto"], PANEL_COLUMNS, window={"lookback": 7, "horizon": 3}), series
    experiments["table"] = make_config("linear", {"layout": "table"}), table
    experiments["own"] = make_config("own.py:build", {"layout": "table"}), table
    with tempfile.TemporaryDirectory() as temp_directory:
        os.chdir(temp_directory)
        Path("own.py").write_text(CUSTOM_BUILDER_SOURCE)
        for name, (config, frame) in experiments.items():
            if not (output_directory / name).exists():
                save_run(config, frame, output_directory / name)


if __name__ == "__main__":
    main()
