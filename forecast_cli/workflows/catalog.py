"""`forecast list`: the available loaders, builders and example configs."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from forecast_cli.forecaster import Builder
from forecast_cli.loaders.base import Loader
from forecast_cli.loaders.registry import LOADERS
from forecast_cli.models.registry import BUILDERS, get_builder_class

CUSTOM_BUILDER_NAME = "file.py:function"
"""The name under which a builder from a user's Python file is listed."""


def build_catalog() -> dict[str, list[dict[str, Any]]]:
    """Describe the available loaders, builders and example configs.

    Returns:
        The lists `loaders`, `builders` and `examples`, as `forecast list --json` prints them. Each entry has a `name`
        and a `description`. A loader or builder also has `options`, with the default of each of its own keys.
    """
    return {
        "loaders": [_describe_class(name, loader, Loader) for name, loader in LOADERS.items()],
        "builders": [_describe_class(name, builder, Builder) for name, builder in get_builder_classes().items()],
        "examples": [
            {"name": name, "description": read_example_summary(path)} for name, path in find_example_paths().items()
        ],
    }


def _describe_class(name: str, options_class: type[BaseModel], base_class: type[BaseModel]) -> dict[str, Any]:
    defaults = {
        key: "required" if field.is_required() else field.default
        for key, field in options_class.model_fields.items()
        if key not in base_class.model_fields
    }
    return {"name": name, "description": get_summary(options_class), "options": defaults}


def get_builder_classes() -> dict[str, type[Builder]]:
    """Return every builder class by name, including the one for a user's Python file."""
    return {name: get_builder_class(name) for name in (*BUILDERS, CUSTOM_BUILDER_NAME)}


def get_summary(options_class: type[BaseModel]) -> str:
    """Return the first line of the class's docstring."""
    return (options_class.__doc__ or "").strip().partition("\n")[0]


def find_example_paths() -> dict[str, Path]:
    """Return the path of each example config by name."""
    package_directory = Path(__file__).parent.parent
    # A wheel has them inside the package, and a checkout beside it.
    directory = package_directory / "examples"
    if not directory.is_dir():
        directory = package_directory.parent / "configs"
    return {path.stem: path for path in sorted(directory.glob("*.yaml"))}


def read_example_summary(path: Path) -> str:
    """Return the description of an example config, which is the comment on its second line."""
    return path.read_text(encoding="utf-8").splitlines()[1].removeprefix("# ")
