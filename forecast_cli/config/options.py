"""The base class of every config section, and the value types that the sections share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Final, NoReturn, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from forecast_cli.errors import format_suggestion

CUSTOM_ERROR_TYPE: Final = "rejected"
"""The pydantic error type that `raise_validation_error` uses."""


def raise_validation_error(messages_by_key: dict[str, str]) -> NoReturn:
    """Fail validation at these keys of the section being validated, so that each message gets its key's line."""
    errors = [
        InitErrorDetails(
            type=PydanticCustomError(CUSTOM_ERROR_TYPE, "{message}", {"message": message}), loc=(key,), input=None
        )
        for key, message in messages_by_key.items()
    ]
    raise ValidationError.from_exception_data("config", errors)


class Options(BaseModel):
    """An immutable config section. A field's docstring is its description in the schema and the config reference."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
            unknown_keys = [str(key) for key in values if key not in cls.model_fields]
            if unknown_keys:
                raise_validation_error(
                    {key: f"unknown key. {format_suggestion(key, cls.model_fields)}" for key in unknown_keys}
                )
        return values

    @field_validator("*", mode="wrap")
    @classmethod
    def _accept_quoted_numbers(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            if isinstance(value, str) and re.fullmatch(r"\d{1,18}(\.\d+)?", value):
                return validate(float(value) if "." in value else int(value))
            raise

    def replace(self, **changes: Any) -> Self:
        """Return a copy with these fields changed. The new values are not validated."""
        return self.model_copy(update=changes)


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = BeforeValidator(_wrap_in_list)
"""An annotation that lets a list with one item be written as that item."""

NameList = Annotated[list[str], OneOrMore]
PositiveInt = Annotated[int, Field(ge=1, strict=True)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
