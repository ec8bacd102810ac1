"""An unvalidated config, with `extends` and `--set` applied and the source location of every key recorded."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from forecast_cli.config.options import CUSTOM_ERROR_TYPE
from forecast_cli.config.yaml_io import MAX_BYTES, KeyPath, parse_yaml
from forecast_cli.errors import InputError, format_suggestion

MAX_EXTENDS_DEPTH = 16
_DISCRIMINATOR_KEYS = {"model": "builder", "optimizer": "name", "dataset": "loader"}
"""For each section, the key that selects its variant. `model: gru` is shorthand for `model: {builder: gru}`."""
_BUILDER_REFERENCE_KEYS = ("builder", "model", "members")
"""The keys whose values may be `file.py:function`."""

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class ConfigDocument:
    """Config values together with their source locations, so that an error can name a file and line."""

    values: dict[str, Any]
    locations: dict[KeyPath, str]
    """Where each key was set, such as `my.yaml:9` or `--set seed=1`. The empty path locates the whole config."""

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any], source: str = "config") -> "ConfigDocument":
        """Create a document whose paths are relative to the working directory, and whose errors name `source`."""
        document = cls(_resolve_paths(dict(values), Path.cwd()), {(): source})
        return document._apply_extends(Path.cwd(), extends_chain=())

    @classmethod
    def read(cls, path: Path, extends_chain: tuple[Path, ...] = ()) -> "ConfigDocument":
        """Read a YAML file and the files that it extends. `extends_chain` holds the files that extend this one."""
        try:
            with path.open("rb") as file:
                values, line_numbers = parse_yaml(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise InputError(f"{path}: cannot read this config: {error.strerror}.") from None
        if not isinstance(values, dict):
            raise InputError(
                f"{path}: expected a config with keys such as dataset, window and model.\n"
                "To write one for a data file, run: forecast init FILE"
            )
        locations = {key_path: f"{path}:{line_number}" for key_path, line_number in line_numbers.items()}
        document = cls(_resolve_paths(values, path.parent), locations)
        return document._apply_extends(path.parent, (*extends_chain, path.resolve()))

    def _apply_extends(self, directory: Path, extends_chain: tuple[Path, ...]) -> "ConfigDocument":
        values = dict(self.values)
        base_name = values.pop("extends", None)
        if base_name is None:
            return ConfigDocument(values, self.locations)
        base_path = directory / str(base_name)
        location = self.get_location(("extends",))
        if not base_path.is_file():
            raise InputError(f"{location}: extends: there is no file {base_path}.")
        if base_path.resolve() in extends_chain or len(extends_chain) >= MAX_EXTENDS_DEPTH:
            raise InputError(
                f"{location}: extends: {base_path} forms a cycle, or a chain of more than {MAX_EXTENDS_DEPTH} configs."
            )
        base = ConfigDocument.read(base_path, extends_chain)
        base.values.pop("name", None)
        return ConfigDocument(_merge_mappings(base.values, values), base.locations | self.locations)

    def with_overrides(self, assignments: Iterable[str]) -> Self:
        """Return a copy with each `dotted.key=YAML_VALUE` applied. `+=` appends the value to the list at that key."""
        document = self
        for assignment in assignments:
            source = f"--set {assignment}"
            key, separator, text = assignment.partition("=")
            key = key.strip()
            if not separator or not key:
                raise InputError(f"{source}: expected dotted.key=VALUE, such as train.epochs=5.")
            # YAML reserves a leading %, and only a time format starts with one.
            value = text if text.startswith("%") else parse_yaml(text, source)[0]
            if key.endswith("+"):
                key = key.removesuffix("+").strip()
                value = [*document._get_list(_parse_key_path(key)), value]
            document = document.with_value(key, value, source)
        return document

    def _get_list(self, key_path: KeyPath) -> list[Any]:
        value: Any = self.values
        for segment in key_path:
            value = value.get(segment) if isinstance(value, dict) else None
        if value is None:
            return []
        return value if isinstance(value, list) else [value]

    def with_value(self, key: str, value: Any, source: str) -> Self:
        """Return a copy in which the dotted `key` has this value, and is located at `source`."""
        key_path = _parse_key_path(key)
        values = copy.deepcopy(self.values)
        _set_nested_value(values, key_path, value, source)
        parent_locations = {key_path[:depth]: source for depth in range(1, len(key_path))}
        unchanged_locations = {
            other_path: location
            for other_path, location in self.locations.items()
            if other_path[: len(key_path)] != key_path
        }
        locations = parent_locations | unchanged_locations | {key_path: source}
        return type(self)(_resolve_paths(values, Path.cwd()), locations)

    def get_location(self, key_path: KeyPath) -> str:
        """Return the source location of the key or, if it is not set, that of its nearest enclosing section."""
        while key_path and key_path not in self.locations:
            key_path = key_path[:-1]
        return self.locations[key_path]

    def validate(self, model: type[_Model]) -> _Model:
        """Return the values as an instance of `model`, or raise an `InputError` with one line for each problem."""
        try:
            return model.model_validate(self.values)
        except ValidationError as error:
            unique_messages = dict.fromkeys(self._format_error(details) for details in error.errors())
            raise InputError("\n".join(unique_messages)) from None

    def _format_error(self, details: ErrorDetails) -> str:
        key_path = tuple(details["loc"])
        message = details["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        if details["type"] == "missing":
            message = "this key is required"
        elif details["type"] in ("model_type", "dict_type"):
            message = f"expected keys with values (key: value), got {details['input']!r:.60}"
        elif details["type"] not in (CUSTOM_ERROR_TYPE, "value_error"):
            message = f"{message[0].lower()}{message[1:]}, got {details['input']!r:.60}"
        if details["type"] == "literal_error":
            choices = details["ctx"]["expected"].split("'")[1::2]  # from "'a', 'b' or 'c'"
            hint = format_suggestion(str(details["input"]), choices)
            if hint.endswith("?"):  # Otherwise it lists the choices, which the message already does.
                message += f". {hint}"
        if not message.endswith((".", "?")):
            message += "."
        return f"{self.get_location(key_path)}: {_format_key_path(key_path) or 'config'}: {message}"

    @contextmanager
    def add_error_location(self) -> Iterator[None]:
        """Prefix an `InputError` from the block with the source location of its `key`, if it has one."""
        try:
            yield
        except InputError as error:
            if error.key is None:
                raise
            raise InputError(f"{self.get_location(_parse_key_path(error.key))}: {error}") from None


def _parse_key_path(key: str) -> KeyPath:
    # The keys of the tune section are themselves dotted.
    segments = key.split(".", 1) if key.startswith("tune.") else key.split(".")
    return tuple(int(segment) if segment.isdecimal() else segment for segment in segments)


def _format_key_path(key_path: KeyPath) -> str:
    return ".".join(map(str, key_path))


def _set_nested_value(container: Any, key_path: tuple[Any, ...], value: Any, source: str) -> None:
    """Assign `value` in place, creating the mappings that are missing along `key_path`."""
    for depth, segment in enumerate(key_path):
        if isinstance(container, list) and not (isinstance(segment, int) and segment < len(container)):
            raise InputError(
                f"{source}: {_format_key_path(key_path[:depth])} is a list of {len(container)}, and has no index "
                f"{segment}. Indices start at 0."
            )
        if depth == len(key_path) - 1:
            container[segment] = value
            return
        child = container[segment] if isinstance(container, list) else container.get(segment)
        if not isinstance(child, dict | list):
            # Expand a shorthand such as `model: gru`, so that adding an option keeps the name.
            discriminator_key = _DISCRIMINATOR_KEYS.get(str(segment))
            container[segment] = {discriminator_key: child} if discriminator_key and child else {}
        container = container[segment]


def _merge_mappings(base: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    """Merge recursively. A section that selects another variant replaces the base's, since their keys differ."""
    merged = dict(base)
    for key, value in override.items():
        base_value = base.get(key)
        if isinstance(base_value, dict) and isinstance(value, dict) and _is_same_variant(base_value, value):
            merged[key] = _merge_mappings(base_value, value)
        else:
            merged[key] = value
    return merged


def _is_same_variant(base: dict[str, Any], override: dict[str, Any]) -> bool:
    return all(base[key] == override[key] for key in _DISCRIMINATOR_KEYS.values() if key in base and key in override)


def _resolve_paths(value: Any, directory: Path, key_path: tuple[str, ...] = ()) -> Any:
    """Return `value` with the paths of data files and builder files made absolute, relative to `directory`."""
    if isinstance(value, dict):
        return {key: _resolve_paths(item, directory, (*key_path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve_paths(item, directory, key_path) for item in value]
    if isinstance(value, Path):  # From a mapping that is passed to the Python API.
        value = str(value)
    if not isinstance(value, str):
        return value
    is_builder_file = ".py:" in value and key_path[-1] in _BUILDER_REFERENCE_KEYS
    if is_builder_file or key_path == ("dataset", "path"):
        return str(directory.absolute() / Path(value).expanduser())
    return value
