"""The `tune:` block applied to a config: which keys can be tuned, and the config and data of each trial."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from forecast_cli.config.document import ConfigDocument
from forecast_cli.errors import InputError
from forecast_cli.forecasting.data_checks import validate_data
from forecast_cli.monitor import Monitor
from forecast_cli.splits.data_split import DataSplit
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.preparation import load_dataset
from forecast_cli.workflows.search_options import Range

if TYPE_CHECKING:
    import pandas as pd

_TUNABLE_PREFIXES = (
    "model",
    "train",
    "scale",
    "transform",
    "window.lookback",
    "window.every",
    "seed",
    *(f"dataset.{key}" for key in ("past", "future", "static", "inputs", "calendar", "holidays")),
)
"""The keys that leave the validation targets unchanged."""
_LOSS_UNIT_PREFIXES = ("train.loss", "scale", "transform", "model.builder")
"""The keys that change the units of a network's loss curve."""


@dataclass(frozen=True)
class TrialInputs:
    """The config and the data for one combination of tuned values."""

    config: Config
    data_split: DataSplit
    split_without_test: DataSplit
    """The only data that a trial receives."""


class SearchSpace:
    """Builds the inputs of each trial. All trials share the cutoffs of `data_split`."""

    def __init__(
        self, document: ConfigDocument, config: Config, data_split: DataSplit, frame: pd.DataFrame | None
    ) -> None:
        self._document = document
        self._config = config
        self._data_split = data_split
        self._frame = frame
        # Tuning the input columns loads the data again, once for each distinct `dataset:` section.
        self._inputs_by_dataset_section: dict[str, TrialInputs] = {}
        self._cache_inputs(document.validate(Config).dataset.model_dump_json(), config, data_split)

    @property
    def has_comparable_training_losses(self) -> bool:
        """Whether the loss curves of all trials have the same units, as pruning requires."""
        return not any(
            key in ("model", "train") or _has_key_prefix(key, _LOSS_UNIT_PREFIXES) for key in self._config.tune
        )

    @property
    def loss_name(self) -> str:
        """The name of the loss that ranks the trials, such as `validation_mae`."""
        dataset, metric = self._data_split.dataset, self._config.evaluate.metric
        is_scaled = len(dataset.series) > 1 or len(dataset.get_column_names("target")) > 1
        return f"validation_scaled_{metric}" if is_scaled else f"validation_{metric}"

    def validate(self) -> None:
        """Raise `InputError` if the trials could not be ranked, or if a tuned key has no valid value."""
        if not self._data_split.count_rows("validation"):
            raise InputError(
                "trials are ranked on the validation split, which is empty. Set split.validation.", "split"
            )
        for key, dimension in self._config.tune.items():
            values = [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension
            # Whether a value is valid can depend on the builder, so nothing can be checked while that is tuned too.
            if key == "model.builder" or "model.builder" not in self._config.tune:
                self._validate_any_value(key, values)
            changes_split = key == "seed" and self._data_split.dataset.is_table
            if changes_split or not _has_key_prefix(key, _TUNABLE_PREFIXES):
                raise InputError(
                    f"{key} changes what is scored, so its trials could not be ranked against each other.\n"
                    "Train once for each value instead, with --set.",
                    f"tune.{key}",
                )

    def _validate_any_value(self, key: str, values: list[Any]) -> None:
        """Raise the first error if none of `values` is valid. A single invalid value only fails its trials."""
        errors = []
        for value in values:
            try:
                self._build_config({key: value})
                return
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def load_trial_inputs(self, values: dict[str, Any]) -> TrialInputs:
        """Return the config and the data for a value of each tuned key, or raise `InputError` if they are invalid."""
        config = self._build_config(values)
        cache_key = config.dataset.model_dump_json()
        if cache_key not in self._inputs_by_dataset_section:
            resolved_config, dataset = load_dataset(config, Monitor(), self._frame)
            self._cache_inputs(cache_key, resolved_config, replace(self._data_split, dataset=dataset))
        cached = self._inputs_by_dataset_section[cache_key]
        validate_data(cached.data_split.dataset, config.transform.log, holidays=None)
        return replace(cached, config=config.replace(dataset=cached.config.dataset))

    def _cache_inputs(self, cache_key: str, config: Config, data_split: DataSplit) -> None:
        self._inputs_by_dataset_section[cache_key] = TrialInputs(config, data_split, data_split.truncate_before("test"))

    def _build_config(self, values: dict[str, Any]) -> Config:
        document = self._document
        for key, value in values.items():
            document = document.with_value(key, value, document.get_location(("tune", key)))
        return document.validate(Config).replace(tune={}, search=None)


def _has_key_prefix(key: str, prefixes: tuple[str, ...]) -> bool:
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)
