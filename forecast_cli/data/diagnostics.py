"""Collects the warnings and errors of loading a dataset, so that all errors are reported together."""

from dataclasses import dataclass, field

from forecast_cli.errors import InputError

_MAX_REPORTED_ERRORS = 20


@dataclass
class Diagnostics:
    """The messages about one data source. A `key` is the dotted config key to which an error is attributed."""

    source_name: str
    warnings: list[str] = field(default_factory=list)
    """These become `Dataset.repairs`."""
    errors: list[InputError] = field(default_factory=list)

    def add_warning(self, message: str) -> None:
        """Record a repair or an assumption."""
        self.warnings.append(message)

    def add_error(self, message: str, key: str | None = None) -> None:
        """Record an error after which loading can continue, to find further ones."""
        self.errors.append(InputError(message, key))

    def make_error(self, message: str, key: str | None = None) -> InputError:
        """Record a fatal error, and return the exception that reports it with all earlier errors."""
        self.add_error(message, key)
        return self._combine_errors()

    def raise_if_errors(self) -> None:
        """Raise one `InputError` for all recorded errors, if there are any."""
        if self.errors:
            raise self._combine_errors()

    def _combine_errors(self) -> InputError:
        key = next((error.key for error in self.errors if error.key), None)
        if len(self.errors) == 1:
            return InputError(f"{self.source_name}: {self.errors[0]}", key)
        bullet_list = "".join(f"\n- {error}" for error in self.errors[:_MAX_REPORTED_ERRORS])
        return InputError(f"{self.source_name} has {len(self.errors):,} problems:{bullet_list}", key)
