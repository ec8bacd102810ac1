"""The forward and backward equations of each recurrent cell, for one time step.

Every named value is a block of shape (batch rows, units). `h` is the hidden state, `c` the LSTM's cell state, `n` the
candidate state, and `i`, `f`, `o`, `z` and `r` the input, forget, output, update and reset gates. An activation
overwrites its pre-activation, under the same name.

`current` and `previous` hold the values of this step and of the one before it. `gradient` holds gradients of the loss:
for a gate, with respect to its pre-activation; for a state, with respect to this step's value until the cell assigns
it, and then with respect to the previous step's.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from forecast_cli.networks.fused.activations import Activation


@dataclass(frozen=True)
class PreActivation:
    """`x @ kernel + state @ recurrent_kernel + bias`, on the weight columns of one gate."""

    gate_index: int
    """The position of the gate in Keras's weights."""
    reads_input: bool = True
    """Whether it includes the term `x @ kernel`."""
    state_name: str | None = "h"
    """The block that is multiplied by the recurrent kernel, or None to omit that term."""


class TimeStep(Protocol):
    """The operations with which a cell emits one time step."""

    def emit_products(self, *names: str) -> None:
        """Emit the matrix products of the named pre-activations.

        The forward pass computes them. The backward pass adds their gradients to those of the states they read.
        """

    def iter_elements(self) -> Iterator[tuple[Any, Any, Any]]:
        """Emit an elementwise loop over the blocks, yielding `current`, `previous` and `gradient`."""


@dataclass(frozen=True)
class Cell(ABC):
    """The equations of a recurrent cell. The class attributes declare its blocks."""

    activation: Activation
    gate_activation: Activation

    pre_activations: ClassVar[dict[str, PreActivation]]
    state_names: ClassVar[tuple[str, ...]] = ("h",)
    """The blocks that are carried to the next step."""
    intermediate_names: ClassVar[tuple[str, ...]] = ()
    """The blocks that are neither pre-activations nor states."""

    @abstractmethod
    def emit_forward(self, step: TimeStep) -> None:
        """Emit the code that computes every block of `current`."""

    @abstractmethod
    def emit_backward(self, step: TimeStep) -> None:
        """Emit the code that computes the gradients of the pre-activations and of the previous states."""


class InputProjection(Cell):
    """A stateless cell that computes `x @ kernel + bias`, the input term of another cell's pre-activations."""

    pre_activations: ClassVar = {"h": PreActivation(0, state_name=None)}
    state_names = ()

    def emit_forward(self, step: TimeStep) -> None:
        step.emit_products("h")

    def emit_backward(self, step: TimeStep) -> None:
        """Emit nothing, since there is no state."""


class SimpleRNN(Cell):
    """The cell of `keras.layers.SimpleRNN`."""

    pre_activations: ClassVar = {"n": PreActivation(0)}

    def emit_forward(self, step: TimeStep) -> None:
        step.emit_products("n")
        for current, _, _ in step.iter_elements():
            current.h = self.activation.apply(current.n)

    def emit_backward(self, step: TimeStep) -> None:
        for current, _, gradient in step.iter_elements():
            gradient.n = gradient.h * self.activation.derivative(current.h)
            gradient.h = 0.0
        step.emit_products("n")


class LSTM(Cell):
    """The cell of `keras.layers.LSTM`."""

    pre_activations: ClassVar = {
        "i": PreActivation(0),
        "f": PreActivation(1),
        "n": PreActivation(2),
        "o": PreActivation(3),
    }
    state_names = ("h", "c")

    def emit_forward(self, step: TimeStep) -> None:
        step.emit_products("i", "f", "n", "o")
        for current, previous, _ in step.iter_elements():
            current.i = self.gate_activation.apply(current.i)
            current.f = self.gate_activation.apply(current.f)
            current.n = self.activation.apply(current.n)
            current.c = current.f * previous.c + current.i * current.n
        for current, _, _ in step.iter_elements():
            current.o = self.gate_activation.apply(current.o)
            current.h = current.o * self.activation.apply(current.c)

    def emit_backward(self, step: TimeStep) -> None:
        for current, previous, gradient in step.iter_elements():
            activated_c = self.activation.apply(current.c)
            c_gradient = gradient.c + gradient.h * current.o * self.activation.derivative(activated_c)
            gradient.o = gradient.h * activated_c * self.gate_activation.derivative(current.o)
            gradient.i = c_gradient * current.n * self.gate_activation.derivative(current.i)
            gradient.f = c_gradient * previous.c * self.gate_activation.derivative(current.f)
            gradient.n = c_gradient * current.i * self.activation.derivative(current.n)
            gradient.c = c_gradient * current.f
            gradient.h = 0.0
        step.emit_products("i", "f", "n", "o")


class _GRU(Cell):
    """The equations that both GRU variants share: the gates, and the update of `h` towards the candidate `n`."""

    def _activate_gates(self, current: Any) -> None:
        current.z = self.gate_activation.apply(current.z)
        current.r = self.gate_activation.apply(current.r)

    def _update_state(self, current: Any, previous: Any) -> None:
        current.h = current.z * previous.h + (1 - current.z) * current.n

    def _backpropagate_state_update(self, current: Any, previous: Any, gradient: Any) -> None:
        gradient.n = gradient.h * (1 - current.z) * self.activation.derivative(current.n)
        gradient.z = gradient.h * (previous.h - current.n) * self.gate_activation.derivative(current.z)
        gradient.h = gradient.h * current.z


class ResetAfterGRU(_GRU):
    """The cell of `keras.layers.GRU(reset_after=True)`, whose reset gate scales the candidate's recurrent term."""

    pre_activations: ClassVar = {
        "z": PreActivation(0),
        "r": PreActivation(1),
        "n": PreActivation(2, state_name=None),
        "recurrent_n": PreActivation(2, reads_input=False),
    }

    def emit_forward(self, step: TimeStep) -> None:
        step.emit_products("z", "r", "n", "recurrent_n")
        for current, _, _ in step.iter_elements():
            self._activate_gates(current)
        for current, previous, _ in step.iter_elements():
            current.n = self.activation.apply(current.n + current.r * current.recurrent_n)
            self._update_state(current, previous)

    def emit_backward(self, step: TimeStep) -> None:
        for current, previous, gradient in step.iter_elements():
            self._backpropagate_state_update(current, previous, gradient)
            gradient.r = gradient.n * current.recurrent_n * self.gate_activation.derivative(current.r)
            gradient.recurrent_n = gradient.n * current.r
        step.emit_products("z", "r", "recurrent_n")


class ResetBeforeGRU(_GRU):
    """The cell of `keras.layers.GRU(reset_after=False)`, whose reset gate scales the state before the product."""

    pre_activations: ClassVar = {
        "z": PreActivation(0),
        "r": PreActivation(1),
        "n": PreActivation(2, state_name="reset_h"),
    }
    intermediate_names = ("reset_h",)

    def emit_forward(self, step: TimeStep) -> None:
        step.emit_products("z", "r")
        for current, previous, _ in step.iter_elements():
            self._activate_gates(current)
            current.reset_h = current.r * previous.h
        step.emit_products("n")
        for current, previous, _ in step.iter_elements():
            current.n = self.activation.apply(current.n)
            self._update_state(current, previous)

    def emit_backward(self, step: TimeStep) -> None:
        for current, previous, gradient in step.iter_elements():
            self._backpropagate_state_update(current, previous, gradient)
            gradient.reset_h = 0.0
        step.emit_products("n")
        for current, previous, gradient in step.iter_elements():
            gradient.r = gradient.reset_h * previous.h * self.gate_activation.derivative(current.r)
            gradient.h = gradient.h + gradient.reset_h * current.r
        step.emit_products("z", "r")
