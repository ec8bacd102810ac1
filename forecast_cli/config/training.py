"""The options of the `train:` config section."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, PlainValidator, field_validator, model_validator

from forecast_cli.config.options import Options, PositiveInt, raise_validation_error

Metric = Literal["mae", "mse"]
LossName = Literal["mae", "mse", "huber", "quantile"]
MAX_DEFAULT_STEPS_PER_EPOCH = 1_000


def validate_no_mappings(arguments: dict[str, Any]) -> None:
    """Reject Keras arguments that contain a mapping, because Keras would import the module that it names."""
    invalid_keys = [key for key, value in arguments.items() if _has_mapping(value)]
    if invalid_keys:
        raise_validation_error(dict.fromkeys(invalid_keys, "expected a number, a name or a list, got a mapping"))


def _has_mapping(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_mapping, value))
    return isinstance(value, dict)


class Optimizer(Options):
    """A Keras optimizer. Every key other than `name` is passed to its constructor."""

    model_config = ConfigDict(extra="allow")

    name: str
    """The optimizer class, in any letter case: adam, adamw, rmsprop, sgd, or another in `keras.optimizers`."""

    @model_validator(mode="before")
    @classmethod
    def _validate_name_or_mapping(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"name": value}
        if isinstance(value, dict):
            validate_no_mappings(value)
            if "learning_rate" in value:
                raise_validation_error({"learning_rate": "set this as train.learning_rate"})
        return value


def _validate_batch_size(value: Any) -> int | str:
    if value == "full" or (type(value) is int and value >= 1):
        return value
    raise ValueError(f"expected a whole number, 1 or more, or full; got {value!r}")


BatchSize = Annotated[int | str, PlainValidator(_validate_batch_size, json_schema_input_type=int | Literal["full"])]


class TrainOptions(Options):
    """How a neural network is trained. Other models use only `include_validation`."""

    epochs: PositiveInt = 30
    """The maximum number of training epochs. Early stopping (`patience`) may end training sooner."""
    batch_size: BatchSize = 128
    """The number of training windows, or table rows, in each gradient update. `full` uses all of them."""
    steps_per_epoch: PositiveInt | None = None
    """The number of gradient updates in each epoch. Default: one pass over the training windows, up to 1,000
    updates."""
    optimizer: Optimizer = Field(default_factory=lambda: Optimizer(name="adam"))
    """The name of a Keras optimizer, or a mapping of `name` and its constructor arguments, such as
    `{name: adamw, weight_decay: 0.01}`. Default: adam."""
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3
    """The optimizer's learning rate. With a `schedule`, this is the maximum rate."""
    schedule: Literal["constant", "cosine", "one_cycle", "plateau"] = "constant"
    """How the learning rate changes during training. `constant` keeps it fixed. `cosine` decays it to zero over
    `epochs`. `one_cycle` raises it from 1/25 of `learning_rate` over the first quarter of `epochs`, then decays it.
    `plateau` halves it after every third consecutive epoch without a new lowest validation loss."""
    loss: LossName = "mae"
    """The training loss, computed on the scaled targets: `mae` (absolute error), `mse` (squared error), `huber`
    (squared up to an error of 1, then linear) or `quantile` (pinball loss, which also fits the bounds of the 80% and
    95% intervals)."""
    clip_norm: Annotated[float, Field(gt=0)] | None = None
    """The maximum global L2 norm of the gradients; larger gradients are scaled down to it. Default: no clipping."""
    patience: PositiveInt | None = 5
    """The number of consecutive epochs without a new lowest validation loss after which training stops and the best
    epoch's weights are kept. `null` runs every epoch and keeps the last weights."""
    include_validation: bool | None = None
    """Whether to freeze the choices made on validation and fit again on the training and validation rows before
    scoring the test split. Default: true for `builder: auto`, otherwise false."""

    @field_validator("schedule", "loss", mode="before")
    @classmethod
    def _normalize_aliases(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        normalized = value.lower().replace("-", "_")
        return "plateau" if normalized == "reduce_on_plateau" else normalized
