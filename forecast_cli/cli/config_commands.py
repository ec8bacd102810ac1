"""The commands that help to write a config."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import forecast_cli as api
from forecast_cli.cli.options import AsJson, AsMarkdown, ConfigFile, Force, Overrides
from forecast_cli.cli.output import TitledTable, print_result, print_stderr
from forecast_cli.cli.terminal import TERMINAL
from forecast_cli.errors import format_list

MAX_LISTED_COLUMNS = 20


def init_config(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A CSV, Excel or Parquet file.", show_default=False)
    ] = None,
    target: Annotated[list[str] | None, Option(metavar="COLUMN", help="The column to forecast. Repeatable.")] = None,
    horizon: Annotated[
        str | None, Option(metavar="N", help="Steps to forecast, or a duration. Default: one season.")
    ] = None,
    example: Annotated[str | None, Option(metavar="NAME", help="Print this example config instead.")] = None,
    overrides: Overrides = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Also save the config to this file.")] = None,
    force: Force = False,
) -> None:
    """Inspect a data file, and write a config that is ready to train."""
    config_text = api.init_config(
        file,
        target=target or [],
        horizon=horizon,
        example=example,
        overrides=overrides or [],
        output=output,
        force=force,
    )
    print(config_text, end="")
    if output:
        print_stderr(f"Wrote {output}. Next: forecast train {output}")


def check_config(
    config: ConfigFile, overrides: Overrides = None, as_json: AsJson = False, as_markdown: AsMarkdown = False
) -> None:
    """Validate a config and its data; show the split, the windows and every repair."""
    result = api.check(config, overrides=overrides or [], monitor=TERMINAL)
    keys = ("rows", "series", "frequency", "season") if result["window"] else ("rows",)
    properties = {key: result[key] for key in keys}
    properties |= {role: format_list(names, MAX_LISTED_COLUMNS) for role, names in result["columns"].items() if names}
    properties |= result["window"] or {}
    tables: list[TitledTable] = [
        ("Data", [{"property": key, "value": str(value)} for key, value in properties.items()]),
        ("Split", [{"part": split_name} | summary for split_name, summary in result["parts"].items()]),
        ("", [{"repairs and notes": text} for text in result["repairs"]]),
    ]
    print_result(result, tables, as_json, as_markdown, footer="The config and the data are ready to train.")


def print_catalog(as_json: AsJson = False, as_markdown: AsMarkdown = False) -> None:
    """Show the loaders, the builders with their options, and the example configs."""
    catalog = api.build_catalog()
    tables = [
        (section.capitalize(), [_format_catalog_entry(entry) for entry in entries])
        for section, entries in catalog.items()
    ]
    print_result(catalog, tables, as_json, as_markdown)


def _format_catalog_entry(entry: dict[str, Any]) -> dict[str, Any]:
    if "options" not in entry:
        return entry
    assignments = [f"{name}={api.format_cell(default)}" for name, default in entry["options"].items()]
    return entry | {"options": ", ".join(assignments)}


def print_schema(as_json: AsJson = False, as_markdown: AsMarkdown = False) -> None:
    """Print the config's JSON Schema; with --markdown, the config reference."""
    if as_markdown and not as_json:
        print(api.build_config_reference())
    else:
        print(json.dumps(api.build_config_schema(), indent=2, ensure_ascii=False))
