"""`ModelSpec`, a builder with its lookback, transform and training options, and its result, `FittedModel`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, model_serializer, model_validator

from forecast_cli.config.durations import Length
from forecast_cli.config.options import Options
from forecast_cli.config.training import TrainOptions
from forecast_cli.cost import CostEstimate
from forecast_cli.errors import InputError
from forecast_cli.forecaster import Builder, FitTask, ForecastBatch, Forecaster, ModelState
from forecast_cli.models.registry import BUILDERS, get_builder_class, parse_builder
from forecast_cli.parallel import map_threaded
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.transform import Transform
from forecast_cli.windows.window_spec import WindowSpec, resolve_lookback
from forecast_cli.windows.windows import Windows

BuilderField = Annotated[
    Builder,
    PlainValidator(parse_builder, json_schema_input_type=dict),
    PlainSerializer(lambda builder: builder.model_dump(mode="json")),
]
_OVERRIDE_KEYS = ("lookback", "transform", "train")


class ModelSpec(Options):
    """The unit that is fitted, saved and ensembled. It is written flat: a builder's keys, and any of the others.

    A field that is None is inherited from the enclosing config or ensemble.
    """

    model: BuilderField
    lookback: Length | None = None
    transform: Transform | None = None
    train: TrainOptions | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _from_flat_mapping(cls, value: Any, handler: Any) -> Any:
        if isinstance(value, ModelSpec) or (isinstance(value, dict) and isinstance(value.get("model"), Builder)):
            return handler(value)
        builder_options = dict(value) if isinstance(value, dict) else {"builder": value}
        overrides = {key: builder_options.pop(key) for key in _OVERRIDE_KEYS if key in builder_options}
        return handler({"model": parse_builder(builder_options), **overrides})

    @model_serializer
    def _to_flat_mapping(self) -> dict[str, Any]:
        mapping = self.model.model_dump(mode="json")
        if self.lookback is not None:
            mapping["lookback"] = self.lookback
        if self.transform is not None:
            mapping["transform"] = self.transform.model_dump(mode="json", exclude_unset=True)
        if self.train is not None:
            mapping["train"] = self.train.model_dump(mode="json", exclude_unset=True)
        return mapping

    def transform_windows(self, windows: Windows) -> Windows:
        """Return `windows` with this model's lookback and transform."""
        transform, capabilities = self.transform or windows.transform, self.model.capabilities
        if windows.dataset.is_table:
            return windows.with_transform(0, transform)
        if transform.center is None and capabilities.is_trained:
            transform = transform.replace(center=capabilities.default_center)
        window_spec = windows.window_spec
        lookback = resolve_lookback(self.lookback or window_spec.lookback, window_spec.every, windows.dataset)
        return windows.with_transform(lookback, transform)

    def select_training_windows(self, train: Windows) -> Windows:
        """Return the transformed windows that the model can train on. Raises `InputError` if the data is unsuitable."""
        train = self.transform_windows(train)
        if train.dataset.is_table:
            self._validate_table(train)
        capabilities = self.model.capabilities
        selected = train.drop_padded() if capabilities.needs_complete_windows else train
        if capabilities.is_trained and not len(selected):
            raise InputError(_format_no_windows_error(train), "window.lookback")
        return selected

    def _validate_table(self, train: Windows) -> None:
        if not self.model.capabilities.supports_tables:
            names = [name for name in BUILDERS if get_builder_class(name).capabilities.supports_tables]
            raise InputError(
                f"model.builder={self.model.builder} requires time-series data, but dataset.layout=table.\n"
                f"Builders for tables: {', '.join(names)}.",
                "model.builder",
            )
        transform = train.transform
        if transform.normalizes_windows or transform.targets_only:
            raise InputError("a table has no target history, so only transform.log applies to it.", "transform")
        if transform.log and (train.base_encoded.statistics.minimum < 0).any():
            raise InputError("transform.log needs targets that are never negative. Remove it.", "transform.log")

    def _adapt_task(self, task: FitTask) -> FitTask:
        train_options = task.train_options
        if self.train:
            overrides = {key: value for key, value in self.train if key in self.train.model_fields_set}
            train_options = train_options.replace(**overrides)
        return replace(
            task,
            train=self.select_training_windows(task.train),
            validation=self.transform_windows(task.validation),
            train_options=train_options,
        )

    def validate_task(self, task: FitTask) -> None:
        """Raise the `InputError` that `fit` would raise, without fitting."""
        self.model.validate_task(self._adapt_task(task))

    def estimate_cost(self, task: FitTask) -> CostEstimate:
        task = self._adapt_task(task)
        return self.model.estimate_cost(task.train, task.train_options)

    def fit(self, task: FitTask) -> FittedModel:
        task = self._adapt_task(task)
        forecaster = self.model.fit(task)
        train_options = None
        if best_epoch := forecaster.get_fit_metadata().get("best_epoch"):
            # Every key is passed, so that all count as set and none is inherited in a refit.
            train_options = task.train_options.replace(
                **(dict(task.train_options) | {"epochs": best_epoch, "patience": None})
            )
        resolved = ModelSpec(
            model=forecaster.options,
            lookback=task.train.window_spec.lookback or None,
            transform=task.train.transform,
            train=train_options,
        )
        return FittedModel(resolved, forecaster, task.train.shape)

    def restore(self, state: ModelState) -> FittedModel:
        """Invert `FittedModel.get_state`. This executes a user's builder file if `model.runs_code`."""
        shape = ModelShape.from_array(state["shape"])
        return FittedModel(self, self.model.restore(state, shape), shape)


def _format_no_windows_error(train: Windows) -> str:
    dataset, spec = train.dataset, train.window_spec
    if dataset.is_table:
        return "no training row has a target. Check dataset.target."
    requirement = f"one window of {spec.lookback:,} inputs needs {spec.context_length + spec.max_lead:,} training rows"
    if not len(train):
        return (
            f"{requirement}, and no series has even {spec.max_lead + 1:,}.\n"
            "Shorten window.horizon, or use builder: auto."
        )
    longest = int(train.row_offsets.argmax())
    subject = f'series "{dataset.series[train.series[longest]]}", the longest,' if dataset.has_ids else "the data"
    row_count = train.row_offsets[longest] + spec.max_lead + 1
    return (
        f"window.lookback is too long: {requirement}, but {subject} has {row_count:,}.\n"
        "Shorten window.lookback, or reduce split.validation and split.test."
    )


@dataclass(frozen=True)
class FittedModel:
    """A `Forecaster` with its lookback and transform. It takes any windows, and forecasts in original units."""

    spec: ModelSpec
    """With every hyperparameter filled in, so that it can be refitted without validation."""
    forecaster: Forecaster
    shape: ModelShape

    def predict(self, windows: Windows, out_of_fold: bool = False) -> ForecastBatch:
        """Forecast `windows`, which may not be empty. For `out_of_fold`, see `Forecaster.predict_out_of_fold`."""
        predict = self.forecaster.predict_out_of_fold if out_of_fold else self.forecaster.predict

        def predict_batch(batch: Windows) -> ForecastBatch:
            return predict(batch).map_arrays(batch.to_original_units)

        shape = self.shape
        past_values = self.forecaster.estimate_values_per_window(shape)
        values_per_window = past_values + shape.horizon * (shape.targets + shape.future) + shape.static
        batches = self.spec.transform_windows(windows).iter_batches(values_per_window)
        return ForecastBatch.concatenate(map_threaded(predict_batch, batches))

    def get_state(self) -> ModelState:
        return {"shape": self.shape.to_array()} | self.forecaster.get_state()

    def get_context_length(self, window_spec: WindowSpec) -> int:
        """Return the largest number of rows, up to the origin, that the forecaster or its transform reads."""
        window_spec = replace(window_spec, lookback=self.shape.lookback)
        transform = self.spec.transform
        reads_lookback = transform is not None and (transform.rescale or transform.center == "mean")
        return max(self.forecaster.get_context_length(window_spec), window_spec.context_length if reads_lookback else 1)

    def get_min_context_length(self, window_spec: WindowSpec) -> int:
        return self.forecaster.get_min_context_length(replace(window_spec, lookback=self.shape.lookback))
