"""The builder that calls a function in a user's Python file."""

import math
import sys
import traceback
import types
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from forecast_cli.errors import InputError, format_suggestion
from forecast_cli.forecaster import Forecaster, ModelState
from forecast_cli.models.neural.base import NetworkBuilder
from forecast_cli.windows.model_shape import ModelShape

_SAVED_FILE_NAME = "builder.py"
_MODULE_NAME = "forecast_user_builder"


class Custom(NetworkBuilder):
    """`file.py:function`: your own `function(shape, **options)` that returns a Keras model."""

    model_config = ConfigDict(extra="allow")

    @property
    def runs_code(self) -> bool:
        return True

    @property
    def source_path(self) -> str:
        return self.builder.rpartition(":")[0]

    @cached_property
    def source_code(self) -> str:
        try:
            return Path(self.source_path).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"cannot read the builder's file: {error}", "model.builder") from None

    def __getstate__(self) -> dict[Any, Any]:
        self.get_source_files()  # Caches the source code, since a worker on another machine lacks the file.
        return super().__getstate__()

    def get_source_files(self) -> dict[str, str]:
        return {_SAVED_FILE_NAME: self.source_code}

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        # The run's copy of the code is used, since the original file may have changed.
        builder = self.replace()
        builder.__dict__["source_code"] = state[_SAVED_FILE_NAME]
        return NetworkBuilder.restore(builder, state, shape)

    def build(self, inputs: dict[str, Any], shape: ModelShape) -> Any:
        from forecast_cli.networks.blocks import flatten_and_concatenate, get_main_input
        from forecast_cli.networks.model_factory import discard_compilation
        from forecast_cli.networks.runtime import keras

        # Scripts read the run's path from standard output, where `model.summary()` would print.
        with redirect_stdout(sys.stderr):
            model = self._call_user_function(shape)
        if not isinstance(model, keras.Model):
            raise InputError(f"{self.builder} must return a keras.Model, not {type(model).__name__}.", "model.builder")
        discard_compilation(model)
        input_names = [tensor.name for tensor in getattr(model, "inputs", None) or []]
        takes_mapping = isinstance(getattr(model, "input", None), dict)
        if len(inputs) == 1:
            main_input = get_main_input(inputs)
            output = model({input_names[0]: main_input} if takes_mapping else main_input)
        elif sorted(input_names) == sorted(inputs):
            output = model(inputs if takes_mapping else [inputs[name] for name in input_names])
        else:
            raise InputError(
                f"the data has the inputs {', '.join(inputs)}, and {self.builder} must read them all.\n"
                "Give the model one keras.Input(..., name=...) for each, or drop the input from the dataset.",
                "model.builder",
            )
        if math.prod(output.shape[1:]) != shape.outputs:
            raise InputError(
                f"{self.builder} gives outputs of shape {output.shape[1:]}, but {shape.outputs} values are needed.\n"
                "End the model with Dense(shape.outputs).",
                "model.builder",
            )
        return flatten_and_concatenate([output])

    def _call_user_function(self, shape: ModelShape) -> Any:
        path, source_code, function_name = self.source_path, self.source_code, self.builder.rpartition(":")[2]
        module = sys.modules[_MODULE_NAME] = types.ModuleType(_MODULE_NAME)
        module.__file__ = path
        try:
            exec(compile(source_code, path, "exec"), vars(module))
            functions = {name: value for name, value in vars(module).items() if callable(value)}
            if function_name in functions:
                return functions[function_name](shape, **(self.model_extra or {}))
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            location = f"{path}:{lines[-1]}" if lines else path
            raise InputError(f"{location}: {type(error).__name__}: {error}") from None
        hint = format_suggestion(function_name, functions)
        raise InputError(f'{path} has no function "{function_name}". {hint}', "model.builder")
