"""The activation functions that the kernels implement, by their Keras names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from forecast_cli.networks.fused.ir.values import Vector

# A minimax fit of tanh(x) / x on [0, 9] as a ratio of polynomials in x², highest power first.
# In float32 it is within 4e-7 of tanh; beyond 9, tanh rounds to 1.
_TANH_LIMIT = 9.0
_TANH_NUMERATOR = (1.341982489e-08, 2.066126464e-05, 3.498996200e-03, 1.338398037e-01, 1.0)
_TANH_DENOMINATOR = (7.804730573e-07, 3.291038576e-04, 2.589020684e-02, 4.671730186e-01, 1.0)


@dataclass(frozen=True)
class Activation:
    """An activation function and its derivative."""

    apply: Callable[[Vector], Vector]
    derivative: Callable[[Vector], Vector | float]
    """Takes the function's output, not its input, so that the input need not be stored."""


def _evaluate_polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    result = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        result = result * x + coefficient
    return result


def _clip_values(x: Vector, low: float, high: float) -> Vector:
    x = x.select_where("<", low, low, x)
    return x.select_where(">", high, high, x)


def _apply_tanh(x: Vector, input_scale: float = 1.0, output_scale: float = 1.0) -> Vector:
    """Return `output_scale * tanh(input_scale * x)`. The scales are folded into the coefficients, so they are free."""
    x = _clip_values(x, -_TANH_LIMIT / input_scale, _TANH_LIMIT / input_scale)
    x_squared = x * x
    power_scales = [input_scale ** (2 * power) for power in reversed(range(len(_TANH_NUMERATOR)))]
    numerator = [
        coefficient * scale * input_scale * output_scale
        for coefficient, scale in zip(_TANH_NUMERATOR, power_scales, strict=True)
    ]
    denominator = [coefficient * scale for coefficient, scale in zip(_TANH_DENOMINATOR, power_scales, strict=True)]
    return x * _evaluate_polynomial(x_squared, numerator) / _evaluate_polynomial(x_squared, denominator)


def _apply_sigmoid(x: Vector) -> Vector:
    return _apply_tanh(x, input_scale=0.5, output_scale=0.5) + 0.5


def _apply_relu(x: Vector) -> Vector:
    return x.select_where("<", 0, 0, x)


def _apply_elu(x: Vector) -> Vector:
    # exp(x) - 1 = 2 tanh(x/2) / (1 - tanh(x/2))
    tanh_of_half = _apply_tanh(x, input_scale=0.5)
    return x.select_where("<", 0, 2 * tanh_of_half / (1 - tanh_of_half), x)


ACTIVATIONS = {
    "tanh": Activation(_apply_tanh, derivative=lambda y: 1 - y * y),
    "sigmoid": Activation(_apply_sigmoid, derivative=lambda y: y - y * y),
    "relu": Activation(_apply_relu, derivative=lambda y: y.select_where(">", 0, 1, 0)),
    "elu": Activation(_apply_elu, derivative=lambda y: y.select_where(">", 0, 1, y + 1)),
    "linear": Activation(lambda x: x, derivative=lambda y: 1.0),
}
