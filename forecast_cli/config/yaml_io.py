"""Conversion between YAML text and Python values, recording the line number of each key.

PyYAML builds the node tree, but the values are constructed here. Its YAML 1.1 rules read `no` as false, `010` as 8
and `1e-3` as a string, and let a duplicate key silently overwrite the first.
"""

import re
from typing import Any

import yaml

from forecast_cli.errors import InputError

MAX_BYTES = 256_000
MAX_DEPTH = 32
MAX_VALUES = 100_000

KeyPath = tuple[str | int, ...]
"""The mapping keys and list indices that lead from the root of a document to a value."""

_KEYWORD_VALUES = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER_PATTERN = re.compile(r"[-+]?(0|[1-9]\d{0,17}|[1-9]\d{0,2}(_\d{3}){1,5})")
_FLOAT_PATTERN = re.compile(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
_MERGE_KEY = "<<"


def parse_yaml(text: bytes | str, source: str) -> tuple[Any, dict[KeyPath, int]]:
    """Return the document's value, and the line number of every key and list item. Errors start with `source`."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: a config may hold {MAX_BYTES // 1000} kB at most. Is this the data file?")
    try:
        root = yaml.compose(text, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        raise InputError(_format_syntax_error(error, source)) from None
    except (yaml.YAMLError, ValueError):
        raise InputError(f"{source}: this is not UTF-8 text. Save the config as plain text in UTF-8.") from None
    except RecursionError:
        raise InputError(f"{source}: values are nested more than {MAX_DEPTH} deep.") from None
    if root is None:
        return None, {}
    converter = _NodeConverter(source)
    return converter.convert_node(root, ()), converter.line_numbers


def _format_syntax_error(error: yaml.MarkedYAMLError, source: str) -> str:
    line_number = error.problem_mark.line + 1 if error.problem_mark else 1
    if "'\\t'" in (error.problem or ""):
        return f"{source}:{line_number}: YAML does not allow a tab here. Use spaces."
    context = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
    return (
        f"{source}:{line_number}: not valid YAML: {error.problem}{context}.\n"
        "Check the indentation, and put 'single quotes' around text that contains any of : # % [ ] { } \\"
    )


class _Loader(yaml.BaseLoader):
    def peek(self, index: int = 0) -> str:
        """Scan a no-break space, as in text pasted from a web page, as a space. Values keep the original character."""
        return super().peek(index).replace("\xa0", " ")


class _NodeConverter:
    """Converts PyYAML nodes to Python values, enforcing the size limits and recording line numbers."""

    def __init__(self, source: str) -> None:
        self.line_numbers: dict[KeyPath, int] = {}
        self._source = source
        self._value_count = 0

    def convert_node(self, node: yaml.Node, key_path: KeyPath) -> Any:
        self._value_count += 1
        if self._value_count > MAX_VALUES:
            raise self._make_error(node, f"the config expands to more than {MAX_VALUES:,} values. Use fewer aliases.")
        if len(key_path) > MAX_DEPTH:
            raise self._make_error(node, f"values are nested more than {MAX_DEPTH} deep.")
        self.line_numbers.setdefault(key_path, node.start_mark.line + 1)
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, key_path)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert_node(item, (*key_path, index)) for index, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.style:  # A quoted or block scalar is always a string.
            return node.value
        return _parse_scalar(node.value)

    def _convert_mapping(self, node: yaml.MappingNode, key_path: KeyPath) -> dict[str, Any]:
        merged_values: dict[str, Any] = {}
        explicit_values: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._make_error(key_node, "a key must be a plain name, not a list or a mapping.")
            key = key_node.value
            child_path = (*key_path, key)
            if key == _MERGE_KEY and isinstance(value_node, yaml.MappingNode):
                merged_values |= self.convert_node(value_node, child_path)
                continue
            if key in explicit_values:
                first_line = self.line_numbers[child_path]
                raise self._make_error(key_node, f'"{key}" is already set on line {first_line}. Keep one of them.')
            self.line_numbers[child_path] = key_node.start_mark.line + 1
            explicit_values[key] = self.convert_node(value_node, child_path)
        return merged_values | explicit_values

    def _make_error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self._source}:{node.start_mark.line + 1}: {message}")


def _parse_scalar(text: str) -> Any:
    if text.lower() in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text.lower()]
    if _INTEGER_PATTERN.fullmatch(text):
        return int(text)
    if _FLOAT_PATTERN.fullmatch(text):
        return float(text)
    return text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_string(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    needs_quotes = _parse_scalar(text) != text
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="'" if needs_quotes else None)


def _represent_list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.Node:
    has_mapping = any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=not has_mapping)


_Dumper.add_representer(str, _represent_string)
_Dumper.add_representer(list, _represent_list)


def dump_yaml(value: Any) -> str:
    """Return YAML text that `parse_yaml`, and any other YAML parser, reads back as `value`."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
