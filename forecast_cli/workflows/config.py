"""The config of one experiment, and how it is read from a file or a mapping."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from forecast_cli.arguments import to_text_list, validate_type
from forecast_cli.config.document import ConfigDocument
from forecast_cli.config.options import Options, raise_validation_error
from forecast_cli.config.training import TrainOptions
from forecast_cli.errors import format_suggestion
from forecast_cli.evaluation.options import EvaluateOptions
from forecast_cli.loaders.base import Loader
from forecast_cli.loaders.registry import LOADERS
from forecast_cli.models.model_spec import BuilderField, ModelSpec
from forecast_cli.preprocessing.scaling import ScaleOptions
from forecast_cli.splits.options import SplitOptions
from forecast_cli.windows.transform import Transform
from forecast_cli.windows.window_spec import WindowOptions
from forecast_cli.workflows.search_options import BacktestOptions, Dimension, SearchOptions

ConfigSource = str | Path | Mapping[str, Any]
"""The path of a YAML file, or a mapping with the same keys."""


def _parse_loader(value: Any) -> Loader:
    if isinstance(value, Loader):
        return value
    if not isinstance(value, dict | str):
        raise ValueError("expected keys with values, such as path and target")
    options = {"loader": value} if isinstance(value, str) else value
    name = str(options.get("loader", "file")).strip().lower()
    if name not in LOADERS:
        raise_validation_error({"loader": f'there is no loader "{name}". {format_suggestion(name, LOADERS)}'})
    return LOADERS[name].model_validate(options | {"loader": name})


LoaderField = Annotated[
    Loader,
    PlainValidator(_parse_loader, json_schema_input_type=dict),
    PlainSerializer(lambda loader: loader.model_dump(mode="json")),
]
"""The `dataset:` section, validated by the loader class that its `loader` key names."""


class Config(Options):
    """One experiment."""

    name: str = "run"
    """The name of the experiment, which ends the run directory's name. Default: the config file's stem."""
    seed: Annotated[int, Field(ge=0, lt=2**32, strict=True)] = 0
    """The random seed of the initial weights, shuffling, dropout and a table's split. Default: 0."""
    dataset: LoaderField
    window: WindowOptions | None = None
    split: SplitOptions = Field(default_factory=SplitOptions)
    scale: ScaleOptions = Field(default_factory=ScaleOptions)
    transform: Transform = Field(default_factory=Transform)
    model: BuilderField
    train: TrainOptions = Field(default_factory=TrainOptions)
    evaluate: EvaluateOptions = Field(default_factory=EvaluateOptions)
    backtest: BacktestOptions | None = None
    tune: dict[str, Dimension] = {}
    """The search space of `forecast tune`: dotted config keys, each with a list of choices or a range
    `{low, high, log, step}`. Default: none."""
    search: SearchOptions | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_null_sections(cls, sections: Any) -> Any:
        if not isinstance(sections, dict):
            return sections
        return {key: value for key, value in sections.items() if value is not None}

    @model_validator(mode="after")
    def _validate_section_consistency(self) -> Self:
        is_table = self.dataset.layout == "table"
        if is_table and self.window:
            raise_validation_error({"window": "dataset.layout=table has no time, so no window. Remove this section"})
        if not is_table and not self.window:
            raise_validation_error(
                {"window": "window.horizon is required. For data without time, set dataset.layout: table"}
            )
        if self.split.group and not is_table:
            raise_validation_error({"split": "split.group requires dataset.layout=table; a series is split by time"})
        if self.evaluate.require and self.split.test == 0:
            raise_validation_error({"evaluate": "evaluate.require applies to the test split, but split.test is 0"})
        return self

    @property
    def model_spec(self) -> ModelSpec:
        return ModelSpec(model=self.model, transform=self.transform)

    @property
    def includes_validation(self) -> bool:
        """Whether the model is fitted again with the validation rows before the test split is scored."""
        if self.train.include_validation is None:
            return self.model.capabilities.includes_validation
        return self.train.include_validation

    def to_mapping(self) -> dict[str, Any]:
        """Return plain values that validate back into this config."""
        return {key: value for key, value in self.model_dump(mode="json").items() if value not in (None, {})}


def read_document(source: ConfigSource, overrides: Sequence[str] = ()) -> ConfigDocument:
    """Read a config without validating it, and apply `overrides`, which have the form `dotted.key=VALUE`."""
    validate_type("config", source, (str, os.PathLike, Mapping), "a path or a mapping")
    overrides = to_text_list("overrides", overrides)
    if isinstance(source, Mapping):
        return ConfigDocument.from_mapping(source).with_overrides(overrides)
    document = ConfigDocument.read(Path(source))
    if document.values.get("name") is None:
        document = document.with_value("name", Path(source).stem, str(source))
    return document.with_overrides(overrides)
