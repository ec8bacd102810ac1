"""The config's JSON Schema and its Markdown reference, both generated from the option classes."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from forecast_cli.config.field_descriptions import get_field_description
from forecast_cli.config.options import OneOrMore
from forecast_cli.config.training import TrainOptions
from forecast_cli.evaluation.options import EvaluateOptions
from forecast_cli.forecaster import Builder
from forecast_cli.loaders.base import Loader
from forecast_cli.loaders.registry import LOADERS
from forecast_cli.preprocessing.scaling import ScaleOptions
from forecast_cli.splits.options import SplitOptions
from forecast_cli.windows.transform import Transform
from forecast_cli.windows.window_spec import WindowOptions
from forecast_cli.workflows.catalog import CUSTOM_BUILDER_NAME, get_builder_classes, get_summary
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.search_options import BacktestOptions, SearchOptions

_SECTION_CLASSES: dict[str, type[BaseModel]] = {
    "dataset": Loader,
    "window": WindowOptions,
    "split": SplitOptions,
    "scale": ScaleOptions,
    "transform": Transform,
    "train": TrainOptions,
    "evaluate": EvaluateOptions,
    "backtest": BacktestOptions,
    "search": SearchOptions,
}
_EXTENDS_DESCRIPTION = (
    "The path of another config to inherit from. Sections merge key by key, unless they name another builder or "
    "loader. Default: none."
)
_STRING_SHORTHAND_CLASS_NAMES = ("ScaleOptions", "Optimizer", "Layer")
"""The option classes that can also be written as a bare name."""

_ClassesByName = Mapping[str, type[BaseModel]]


class _SchemaGenerator(GenerateJsonSchema):
    """Adds the fields' docstrings, omits their titles, and accepts a bare value wherever a field is `OneOrMore`."""

    def model_schema(self, schema: Any) -> dict[str, Any]:
        json_schema = super().model_schema(schema)
        for name, field_schema in json_schema.get("properties", {}).items():
            if description := get_field_description(schema["cls"], name):
                field_schema["description"] = description
        return json_schema

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        json_schema = super().function_before_schema(schema)
        if schema["function"]["function"] is OneOrMore.func and "items" in json_schema:
            return {"anyOf": [json_schema["items"], json_schema]}
        return json_schema

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def build_config_schema() -> dict[str, Any]:
    """Return the JSON Schema of a config, as `forecast schema` prints it."""
    builders = get_builder_classes()
    classes: list[type[BaseModel]] = [Config, *LOADERS.values(), *builders.values()]
    _, combined_schema = models_json_schema(
        [(options_class, "validation") for options_class in classes], schema_generator=_SchemaGenerator
    )
    definitions = combined_schema["$defs"]
    for definition in definitions.values():
        definition.pop("required", None)  # Any key may come from `extends`.
    for class_name in _STRING_SHORTHAND_CLASS_NAMES:
        definitions[class_name]["type"] = ["object", "string"]
    definitions["ModelSpec"] = {
        "type": ["object", "string"],
        "description": "A model section, with any of lookback, transform and train.",
    }
    root = definitions.pop("Config")
    root["properties"] |= {
        "extends": {"type": "string", "description": _EXTENDS_DESCRIPTION},
        # Without a `loader` key, the keys are those of the file loader.
        "dataset": _build_variant_schema("loader", LOADERS, Loader)
        | {"else": _build_schema_reference(LOADERS["file"]), "if": {"required": ["loader"]}},
        "model": _build_variant_schema("builder", builders, Builder),
    }
    return {"$schema": GenerateJsonSchema.schema_dialect, **root, "title": "forecast config", "$defs": definitions}


def _build_schema_reference(options_class: type[BaseModel]) -> dict[str, str]:
    return {"$ref": f"#/$defs/{options_class.__name__}"}


def _build_variant_schema(key: str, classes: _ClassesByName, base_class: type[BaseModel]) -> dict[str, Any]:
    """Return the schema of a section whose keys depend on the name under `key`."""
    choices, conditions = [], []
    for name, options_class in classes.items():
        name_schema = {"pattern": r"\.py:"} if name == CUSTOM_BUILDER_NAME else {"const": name}
        choices.append(name_schema | {"description": get_summary(options_class)})
        conditions.append(
            {
                "if": {"type": "object", "required": [key], "properties": {key: name_schema}},
                "then": _build_schema_reference(options_class),
            }
        )
    return {
        "description": get_summary(base_class),
        "type": ["object", "string"],
        "properties": {key: {"description": get_field_description(base_class, key), "anyOf": choices}},
        "allOf": conditions,
    }


def build_config_reference() -> str:
    """Return the Markdown reference of every config key, as `forecast schema --markdown` prints it."""
    top_level_table = _format_key_table(Config, excluded_keys=[*_SECTION_CLASSES, "model"])
    blocks = [
        "# Config reference\n",
        "Made by `forecast schema --markdown`. [Writing a config](config.md) explains the ideas.\n",
        f"{top_level_table}| `extends` | | {_EXTENDS_DESCRIPTION} |\n",
    ]
    for name, section_class in _SECTION_CLASSES.items():
        blocks += [f"## {name}\n\n{get_summary(section_class)}\n", _format_key_table(section_class)]
        if section_class is Loader:
            blocks += _format_variant_blocks("loader", LOADERS, Loader)
    blocks += ["## model\n", _format_key_table(Builder)]
    blocks += _format_variant_blocks("builder", get_builder_classes(), Builder)
    return "\n".join(block for block in blocks if block).rstrip()


def _format_variant_blocks(key: str, classes: _ClassesByName, base_class: type[BaseModel]) -> list[str]:
    blocks = []
    for name, options_class in classes.items():
        blocks.append(f"### {key}: {name}\n\n{get_summary(options_class)}\n")
        blocks.append(_format_key_table(options_class, excluded_keys=base_class.model_fields))
    return blocks


def _format_key_table(options_class: type[BaseModel], excluded_keys: Collection[str] = ()) -> str:
    """Return a Markdown table of the keys of `options_class`, or an empty string if it has none."""
    properties = options_class.model_json_schema()["properties"]
    rows = []
    for name, field in options_class.model_fields.items():
        if name in excluded_keys:
            continue
        default = "required" if field.is_required() else _format_default(properties[name].get("default"))
        description = " ".join((get_field_description(options_class, name) or "").split())
        choices = _collect_enum_values(properties[name])
        if any(f"`{choice}`" not in description for choice in choices):
            description += f" One of {', '.join(choices)}."
        rows.append(f"| `{name}` | {default} | {description} |\n")
    return "| key | default | meaning |\n|---|---|---|\n" + "".join(rows) if rows else ""


def _format_default(default: Any) -> str:
    if default in (None, [], {}):
        return ""
    unquoted = json.dumps(default).replace('"', "")
    return f"`{unquoted}`"


def _collect_enum_values(schema: dict[str, Any]) -> list[str]:
    if "enum" in schema:
        return schema["enum"]
    subschemas = list(schema.get("anyOf", []))
    if "items" in schema:
        subschemas.append(schema["items"])
    return [value for subschema in subschemas for value in _collect_enum_values(subschema)]
