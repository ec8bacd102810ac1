"""`forecast export`: write a run's network as one file that needs neither this package nor the run."""

import json
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.atomic import open_atomic, write_text
from forecast_cli.errors import InputError, format_list
from forecast_cli.io.output_guard import OutputKind, guard_output, read_head
from forecast_cli.models.neural.base import NetworkForecaster
from forecast_cli.preprocessing.preprocessor import CALENDAR_SUFFIX, Preprocessor
from forecast_cli.windows.windows import Windows
from forecast_cli.workflows.opened_run import OpenedRun

EXPORT_FORMATS = ("keras", "onnx")


def _is_exported_model(path: Path) -> bool:
    """Return whether the file is a Keras archive or an ONNX graph whose output has the name that `export` gives it."""
    if path.suffix == ".onnx":
        return b"tf2onnx" in read_head(path, 64) and b"forecast" in path.read_bytes()
    try:
        with zipfile.ZipFile(path) as archive:
            return b'"output_layers": ["forecast"' in archive.read("config.json").replace(b"[[", b"[")
    except (zipfile.BadZipFile, KeyError):
        return False


def _is_signature_file(path: Path) -> bool:
    return re.match(rb'{\s*"file": .*\s*"run": ', read_head(path)) is not None


_MODEL_OUTPUT = OutputKind("an exported model", _is_exported_model)
_SIGNATURE_OUTPUT = OutputKind("an exported model's signature", _is_signature_file)


def export_run(run: OpenedRun, path: Path, format: str | None, force: bool) -> dict[str, Any]:
    """Write the model to `path` and its signature to `PATH.json`, and return the signature."""
    format = format or path.suffix.removeprefix(".")
    if format not in EXPORT_FORMATS or path.suffix != f".{format}":
        raise InputError(f"{path}: the file's extension must be the format, .keras or .onnx.")
    signature_path, input_paths = path.with_name(f"{path.name}.json"), run.get_input_paths()
    with (
        guard_output(path, _MODEL_OUTPUT, input_paths, force),
        guard_output(signature_path, _SIGNATURE_OUTPUT, input_paths, force),
    ):
        signature = {"file": str(path), "run": run.id} | _write_model(run, path, format)
        write_text(signature_path, json.dumps(signature, indent=2, ensure_ascii=False) + "\n")
    return signature


def _write_model(run: OpenedRun, path: Path, format: str) -> dict[str, Any]:
    """Write the model file, and return the description of its inputs and output."""
    predictor, builder_name = run.predictor, run.manifest.builder
    forecaster = predictor.model.forecaster
    if not isinstance(forecaster, NetworkForecaster):
        raise InputError(f"{builder_name} cannot be exported: only a single Keras network can. Use `forecast predict`.")
    # These import TensorFlow.
    from forecast_cli.networks.export import build_export_model, find_custom_layers, write_onnx
    from forecast_cli.networks.model_factory import preserve_random_state

    network, history = forecaster.network, run.saved_model.history
    if format == "keras" and (custom_layers := find_custom_layers(network.model)):
        raise InputError(
            f"{builder_name} cannot be exported: plain Keras lacks its {format_list(custom_layers)}. Try --format onnx."
        )
    preprocessor = predictor.align_preprocessor(history)
    # Only the column layout and the scaling of these windows are needed, so they have no origins.
    windows = Windows(preprocessor.encode(history), predictor.window_spec, np.zeros(0, dtype=int))
    windows = predictor.model.spec.transform_windows(windows)
    center = _gather_feature_values(preprocessor.center, windows, default=0)
    scale = _gather_feature_values(preprocessor.scale, windows, default=1)
    with preserve_random_state(), tempfile.TemporaryDirectory() as temp_directory, open_atomic(path) as file:
        model = build_export_model(network.model, network.shape, windows.transform, windows.encoded, center, scale)
        temp_path = Path(temp_directory) / f"model.{format}"
        if format == "onnx":
            write_onnx(model, temp_path)
        else:
            model.save(temp_path)
        file.write(temp_path.read_bytes())
    return {"inputs": _describe_inputs(windows, preprocessor), "output": _describe_output(windows)}


def _gather_feature_values(column_values: np.ndarray, windows: Windows, default: float) -> np.ndarray:
    """Map `column_values` (series, data columns) to (series, features). Label and calendar features get `default`."""
    numeric_indices = {
        column.name: index for index, column in enumerate(windows.dataset.columns) if column.categories is None
    }
    sources = windows.encoded.feature_sources
    feature_values = np.full((len(column_values), len(sources)), default, dtype=float)
    for feature_index, source in enumerate(sources):
        if source in numeric_indices:
            feature_values[:, feature_index] = column_values[:, numeric_indices[source]]
    return feature_values


def _format_feature_names(windows: Windows, preprocessor: Preprocessor) -> list[str]:
    """Name each feature by its column, with `=LABEL` for a one-hot flag and `=sin` or `=cos` for a calendar cycle."""
    sources, names = windows.encoded.feature_sources, []
    for index, source in enumerate(sources):
        offset = index - sources.index(source)
        if labels := preprocessor.categories.get(source):
            names.append(f"{source}={labels[offset]}")
        elif sources.count(source) == 2:
            names.append(f"{source.removesuffix(CALENDAR_SUFFIX)}={('sin', 'cos')[offset]}")
        else:
            names.append(source)
    return names


def _describe_inputs(windows: Windows, preprocessor: Preprocessor) -> list[dict[str, Any]]:
    shape, spec, dataset = windows.shape, windows.window_spec, windows.dataset
    feature_names = _format_feature_names(windows, preprocessor)
    dynamic_names, static_names = feature_names[: shape.channels], feature_names[shape.channels :]
    inputs = []
    if dataset.timeline:
        rows = f"oldest first, {spec.every} × {dataset.timeline.label} apart, no gaps"
        inputs.append(_describe_tensor("past", [spec.lookback, shape.channels], dynamic_names, rows))
    if shape.future:
        future_names = dynamic_names[-shape.future :]
        inputs.append(_describe_tensor("future", [shape.horizon, shape.future], future_names, "the forecast times"))
    if static_names:
        inputs.append(_describe_tensor("static", [shape.static], static_names, "one for each window"))
    if len(dataset.series) > 1:
        inputs.append(_describe_tensor("series", [], list(dataset.series), "int32: the id's index in this list"))
    return inputs


def _describe_output(windows: Windows) -> dict[str, Any]:
    shape, spec, dataset = windows.shape, windows.window_spec, windows.dataset
    rows = "one" if dataset.is_table else f"{spec.lead} to {spec.max_lead} steps after the newest input"
    return _describe_tensor("forecast", [shape.horizon, shape.targets], dataset.get_column_names("target"), rows)


def _describe_tensor(name: str, shape: list[int], column_names: list[str], row_description: str) -> dict[str, Any]:
    return {"name": name, "shape": ["batch", *shape], "columns": column_names, "rows": row_description}
