"""`Run`: the public interface of a finished run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from forecast_cli.arguments import to_path, to_text_list, validate_choice, validate_type
from forecast_cli.evaluation.significance import Comparison
from forecast_cli.forecasting.predictor import Predictor
from forecast_cli.io.table_writers import decode_dictionary_columns, write_csv, write_json
from forecast_cli.runs.forecast_table import write_forecast_file
from forecast_cli.splits.options import SPLIT_NAMES, SplitName
from forecast_cli.workflows.compare import compare_run_pair
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.evaluate import RunEvaluation
from forecast_cli.workflows.explain import compute_importance, write_importance_plot
from forecast_cli.workflows.gates import evaluate_gates, find_stored_failures
from forecast_cli.workflows.opened_run import DataSource, OpenedRun
from forecast_cli.workflows.predict import iter_forecast_tables

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_STREAM_WRITERS = {"csv": write_csv, "json": write_json}


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run. Get one from `train`, `backtest`, `tune`, `refit`, `resume` or `open_run`.

    In every method, `data` is a file or a DataFrame with the columns of the run's data, and defaults to that data.
    `part` is the name of a split: `"train"`, `"validation"` or `"test"`. `force` lets an output replace an unrelated
    file, but never an input or a run's record.
    """

    _opened: OpenedRun

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def path(self) -> Path:
        """The run directory."""
        return self._opened.path

    @property
    def id(self) -> str:
        """The name of the run directory."""
        return self._opened.id

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The stored scores of each split, as in metrics.json."""
        return self._opened.metrics.to_json()

    @property
    def config(self) -> Config:
        """The resolved config, with one attribute for each key, such as `config.window.horizon`."""
        return self._opened.config

    @property
    def predictor(self) -> Predictor:
        """The saved model, with its preprocessing and calibration."""
        return self._opened.predictor

    def predict(
        self, data: DataSource | None = None, future: DataSource | None = None, origin: object = None
    ) -> pd.DataFrame:
        """Forecast one horizon for each series, or each row of a table.

        Args:
            data: The history. Default: the last rows that were saved with the model. Required for a table.
            future: A file or a DataFrame with the future inputs for the forecast times.
            origin: A timestamp or a step number to forecast from, reading no later row. Default: the end of the data.

        Returns:
            One row for each series, step and target, with `forecast` and the interval bounds, such as `lo_80`.
        """
        return _to_dataframe(self.iter_predictions(data, future, origin))

    def iter_predictions(
        self, data: DataSource | None = None, future: DataSource | None = None, origin: object = None
    ) -> Iterator[pa.Table]:
        """Forecast without pandas, building the table one batch at a time. `predict` documents the parameters.

        Returns:
            Consecutive Arrow tables with the columns of `predict`. Timestamps are ISO 8601 strings.
        """
        return iter_forecast_tables(self._opened, data, future, None if origin is None else str(origin))

    def write_predictions(
        self,
        path: str | Path,
        data: DataSource | None = None,
        future: DataSource | None = None,
        origin: object = None,
        *,
        force: bool = False,
    ) -> None:
        """Write the result of `predict(data, future, origin)` to `path`: a .csv, .parquet or .json file."""
        tables = self.iter_predictions(data, future, origin)
        write_forecast_file(tables, to_path("path", path), self._opened.get_input_paths(data, future), force)

    def stream_predictions(
        self,
        stream: BinaryIO,
        data: DataSource | None = None,
        future: DataSource | None = None,
        origin: object = None,
        *,
        format: Literal["csv", "json"] = "csv",
    ) -> None:
        """Write the result of `predict(data, future, origin)` to the binary `stream`, as UTF-8 text in `format`."""
        validate_choice("format", format, list(_STREAM_WRITERS))
        _STREAM_WRITERS[format](self.iter_predictions(data, future, origin), stream)

    def evaluate(self, data: DataSource | None = None, part: SplitName | None = None) -> dict[str, Any]:
        """Score the saved model again.

        Args:
            data: Newer data. Its test split is every row that the run neither trained nor validated on.
            part: The split to score. Default: every split of the run, or only test if `data` is given.

        Returns:
            The scores of each split, in the form of `metrics`.
        """
        if part is not None:
            validate_choice("part", part, SPLIT_NAMES)
        return RunEvaluation.from_run(self._opened, data).compute_metrics(part).to_json()

    def evaluate_gates(
        self,
        data: DataSource | None = None,
        part: SplitName | None = None,
        *,
        require: Sequence[str] | None = None,
        against: Run | None = None,
        forecasts: str | Path | None = None,
        force: bool = False,
    ) -> tuple[dict[str, Any], list[str]]:
        """Score the saved model as `evaluate(data, part)` does, and apply gates to `part`, which defaults to test.

        Args:
            require: Conditions such as `"mae < 2.5"`. Default: `evaluate.require`, unless `part` is validation.
            against: A run than which this one must not be significantly worse.
            forecasts: A .csv, .parquet or .json file to which to write every scored forecast.

        Returns:
            The scores, in which the gated split has the key `against` if that was given, and one message for each
            gate that fails.
        """
        if part is not None:
            validate_choice("part", part, SPLIT_NAMES)
        metrics, failures = evaluate_gates(
            self._opened,
            data,
            part,
            requirement_texts=[] if require is None else to_text_list("require", require),
            reference_run=None if against is None else unwrap_run("against", against),
            forecasts_path=None if forecasts is None else to_path("forecasts", forecasts),
            force=force,
        )
        return metrics.to_json(), failures

    def forecasts(self, data: DataSource | None = None, part: SplitName = "test") -> pd.DataFrame:
        """Return every forecast that `evaluate(data, part)` scores, with the columns of `predict` and `actual`."""
        validate_choice("part", part, SPLIT_NAMES)
        return _to_dataframe(RunEvaluation.from_run(self._opened, data).iter_forecast_tables(part))

    def unmet(self, requirements: Sequence[str] | None = None) -> list[str]:
        """Apply requirements to the stored test scores.

        Args:
            requirements: Conditions such as `"mae < 2.5"`. Default: the config's `evaluate.require`.

        Returns:
            One message for each requirement that fails.
        """
        texts = self.config.evaluate.require if requirements is None else to_text_list("requirements", requirements)
        return find_stored_failures(self._opened, texts)

    def against(self, other: Run, data: DataSource | None = None, part: SplitName = "test") -> Comparison:
        """Run a paired test of this run against another, on the windows of `part` that they share.

        Args:
            other: The reference run, which must have the same targets, frequency, lead and horizon.
            data: Data on which to score both runs again. Default: their stored errors.

        Returns:
            The skill, the p-value and the verdict, which is `worse` exactly where `evaluate --against` fails.
        """
        reference_run = unwrap_run("other", other)
        validate_choice("part", part, SPLIT_NAMES)
        return compare_run_pair(self._opened, reference_run, data, part)

    def explain(
        self, data: DataSource | None = None, plot: str | Path | None = None, *, force: bool = False
    ) -> list[dict[str, Any]]:
        """Measure the permutation importance of each input, and of each range of lags, on the validation split.

        Args:
            plot: A PNG file in which to draw the result.

        Returns:
            Rows with `kind` (`input` or `lag`), `name`, `increase` (the mean relative increase in error when it is
            shuffled) and `spread` (the standard deviation of that increase over the repeats).
        """
        rows = compute_importance(self._opened, data)
        if plot:
            self.plot_importance(rows, to_path("plot", plot), data, force)
        return rows

    def plot_importance(
        self, rows: list[dict[str, Any]], path: str | Path, data: DataSource | None = None, force: bool = False
    ) -> None:
        """Draw the `rows` that `explain(data)` returned, as a PNG file at `path`."""
        write_importance_plot(self._opened, rows, to_path("path", path), data, force)

    def export(self, path: str | Path, format: str | None = None, *, force: bool = False) -> dict[str, Any]:
        """Write a network as one file that maps raw values to point forecasts, without this package.

        Args:
            path: The file to write, with the extension .keras or .onnx.
            format: `"keras"` or `"onnx"`, which must match the extension. Default: the extension.

        Returns:
            The model's signature, which is also saved as `PATH.json`: `file`, `run`, and the name, shape, columns and
            rows of each of the `inputs` and of the `output`.
        """
        from forecast_cli.workflows.export import export_run

        return export_run(self._opened, to_path("path", path), format, force)


def unwrap_run(name: str, run: Run) -> OpenedRun:
    """Return the `OpenedRun` behind the argument `name`, or raise `InputError` if the argument is not a `Run`."""
    validate_type(name, run, Run, "a Run, as open_run returns")
    return run._opened


def _to_dataframe(tables: Iterator[pa.Table]) -> pd.DataFrame:
    import pandas as pd
    import pyarrow as pa

    frame = pa.concat_tables(map(decode_dictionary_columns, tables)).to_pandas()
    time_columns = [name for name in ("origin", "time") if name in frame and frame[name].dtype.kind != "i"]
    # A pandas column has a single UTC offset, so a table that spans a clock change is converted to UTC.
    utc_offsets = {text[len("2024-01-01T00:00:00") :] for name in time_columns for text in frame[name].unique()}
    for name in time_columns:
        frame[name] = pd.to_datetime(frame[name], format="ISO8601", utc=len(utc_offsets) > 1)
    return frame
