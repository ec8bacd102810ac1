"""The check that keeps opening a run from executing code that is stored in it."""

from typing import Any

from forecast_cli.errors import InputError
from forecast_cli.models.model_spec import ModelSpec


def parse_stored_spec(mapping: dict[str, Any], trust_code: bool) -> ModelSpec:
    """Validate a `ModelSpec` that was read from a run directory. Every such spec must pass through here."""
    spec = ModelSpec.model_validate(mapping)
    validate_code_trust(spec.model.runs_code, trust_code)
    return spec


def validate_code_trust(runs_code: bool, trust_code: bool) -> None:
    if runs_code and not trust_code:
        raise InputError(
            "this run's model is built by Python code, which would have to be executed.\n"
            "Read it first (a finished run keeps a copy as builder.py, under model/), then add --trust-code."
        )
