"""`forecast init`: generates a short commented config from a data file, or copies an example config."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forecast_cli.atomic import write_text
from forecast_cli.config.document import ConfigDocument
from forecast_cli.config.options import Options
from forecast_cli.config.yaml_io import dump_yaml
from forecast_cli.data.dataset import Dataset
from forecast_cli.errors import InputError, format_suggestion
from forecast_cli.forecasting.data_checks import validate_data
from forecast_cli.io.formatting import replace_unprintable
from forecast_cli.io.output_guard import OutputKind, guard_output, read_head
from forecast_cli.loaders.file_loader import FileLoader
from forecast_cli.workflows.catalog import find_example_paths, read_example_summary
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.preparation import PreparedData, split_dataset

_MAX_DEFAULT_HORIZON = 48
_MAX_INLINE_COMMENT_LINE_LENGTH = 100
_SOURCE_NAME = "forecast init"
"""Takes the role of the config's file name in error messages."""


class _DatasetSection(Options):
    dataset: FileLoader


def write_config(
    file: Path | None,
    targets: Sequence[str],
    horizon: str | None,
    example: str | None,
    overrides: Sequence[str],
    output: Path | None,
    force: bool,
) -> str:
    """Return the YAML text of a config for the data `file` or of an `example`, and write it to `output` if given.

    `horizon` is a number of steps or a duration, and `overrides` are `key=value` texts. `force` allows `output` to
    replace an unrelated file.
    """
    if example and not (file or targets or horizon):
        text = _read_example_text(example, overrides)
    elif file and not example:
        text = _generate_config_text(file, targets, horizon, overrides, output.parent if output else Path())
    else:
        raise InputError("name a data file, or else an --example alone. `forecast list` shows the examples.")
    if output:
        # Users edit their configs, so only an identical file counts as an earlier output.
        content = text.encode()
        kind = OutputKind("the same config", lambda path: read_head(path, len(content) + 1) == content)
        with guard_output(output, kind, [file] if file else [], force):
            write_text(output, text)
    return text


def _read_example_text(name: str, overrides: Sequence[str]) -> str:
    path = find_example_paths().get(name.removesuffix(".yaml"))
    if path is None:
        raise InputError(f'there is no example "{name}". {format_suggestion(name, find_example_paths(), 30)}')
    text = path.read_text(encoding="utf-8")
    if "\nextends:" not in text and not overrides:
        return text.partition("\n")[2]  # The first line is the relative path of the JSON Schema.
    # The config that it extends would not be beside the copy, so the two are merged.
    document = ConfigDocument.read(path).with_overrides(overrides)
    document.validate(Config)
    merged_text = dump_yaml(document.values).replace(f"{path.parent}{os.sep}", "")
    return f"# {read_example_summary(path)}\n{merged_text}"


def _generate_config_text(
    data_path: Path, targets: Sequence[str], horizon: str | None, overrides: Sequence[str], output_directory: Path
) -> str:
    from forecast_cli.workflows.init.config_inference import infer_dataset_config

    dataset_overrides = [text for text in overrides if text.startswith("dataset")]
    other_overrides = [text for text in overrides if text not in dataset_overrides]
    inferred = infer_dataset_config(_build_loader(data_path, targets, dataset_overrides))
    dataset = inferred.dataset
    sections: dict[str, Any] = {"dataset": {"path": str(data_path), **inferred.settings}}
    if not dataset.is_table:
        sections["window"] = {"horizon": _resolve_horizon(horizon, dataset)}
    sections |= {"split": {}, "model": {"builder": "auto"}}
    document = ConfigDocument.from_mapping(sections, _SOURCE_NAME).with_overrides(other_overrides)
    with document.add_error_location():
        config = document.validate(Config)
        validate_data(dataset, config.transform.log, config.dataset.holidays)
        prepared = PreparedData.from_config(config, split_dataset(config, dataset))
        prepared.validate_models()

    sections = document.values
    sections["dataset"]["path"] = _format_data_path(data_path, output_directory)
    comments = {("dataset", key): comment for key, comment in inferred.comments.items()}
    if dataset.timeline and dataset.timeline.has_dates:
        comments["window", "horizon"] = f"steps of {dataset.timeline.label}"
    comments["model", "builder"] = "tries many models and lookbacks; `forecast list` shows the others"
    lines = [f"# {_sanitize_comment(comment)}" for comment in inferred.header_comments]
    for section_name, section in sections.items():
        if not isinstance(section, dict):
            lines += dump_yaml({section_name: section}).splitlines()
        elif section:
            lines.append(f"{section_name}:")
            for key, value in section.items():
                lines += _format_key_lines(key, value, comments.get((section_name, key), ""))
        else:
            lines += _format_default_split(prepared)
    return "\n".join(lines) + "\n"


def _build_loader(data_path: Path, targets: Sequence[str], dataset_overrides: Sequence[str]) -> FileLoader:
    document = ConfigDocument.from_mapping({"dataset": {}}, _SOURCE_NAME).with_overrides(dataset_overrides)
    if targets:
        document = document.with_value("dataset.target", list(dict.fromkeys(targets)), "--target")
    loader = document.validate(_DatasetSection).dataset
    if loader.path:
        raise InputError("--set dataset.path: init reads the FILE that it is given. Remove this option.")
    return loader.replace(path=[data_path.expanduser().resolve()])


def _resolve_horizon(horizon: str | None, dataset: Dataset) -> int | str:
    if not horizon:
        return min(dataset.season, _MAX_DEFAULT_HORIZON, max(1, int(dataset.lengths.max()) // 6))
    return int(horizon) if horizon.isdecimal() else horizon


def _format_key_lines(key: str, value: Any, comment: str) -> list[str]:
    lines = dump_yaml({key: value}).splitlines()
    if comment := _sanitize_comment(comment):
        if len(lines) > 1 or len(lines[0] + comment) > _MAX_INLINE_COMMENT_LINE_LENGTH:
            lines.insert(0, f"# {comment}")
        else:
            lines[0] += f"  # {comment}"
    return [f"  {line}" for line in lines]


def _format_default_split(prepared: PreparedData) -> list[str]:
    """The sizes stay `null`, because the defaults adapt when the file grows or the horizon changes."""
    lines = ["split:  # by default 15% each, and at least one window; or give a fraction, a row count or a start date"]
    for split_name, summary in list(prepared.describe_split().items())[1:]:
        if not summary["rows"]:
            size = "none: the data is too short"
        elif "first" in summary:
            size = f"{summary['rows']:,} rows, from {summary['first']}"
        else:
            size = f"{summary['rows']:,} rows"
        lines.append(f"  {split_name}: null  # now {size}")
    return lines


def _format_data_path(data_path: Path, output_directory: Path) -> str:
    """Keep a relative path relative to the config, so that the two files can be moved together."""
    if data_path.is_absolute():
        return str(data_path)
    try:
        return Path(os.path.relpath(data_path.resolve(), output_directory.resolve())).as_posix()
    except ValueError:  # On Windows, the paths are on different drives.
        return str(data_path.resolve())


def _sanitize_comment(text: str) -> str:
    return " ".join(replace_unprintable(text).split())
