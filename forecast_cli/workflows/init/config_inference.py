"""Infers the `dataset:` section of a config from a data file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from forecast_cli.data import roles
from forecast_cli.data.dataset import Column, Dataset
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.pipeline import build_dataset
from forecast_cli.data.records import parse_records, parse_series_ids
from forecast_cli.data.reshape import melt_to_long
from forecast_cli.data.sorting import sort_records
from forecast_cli.data.timeline_selection import IrregularTimestampsError
from forecast_cli.data.value_parsing import parse_values
from forecast_cli.errors import InputError, format_list
from forecast_cli.io.formatting import format_count
from forecast_cli.io.numbers import infer_decimal_separator
from forecast_cli.io.raw_table import RawTable
from forecast_cli.io.time_columns import find_time_columns
from forecast_cli.io.timestamps import parse_timestamps
from forecast_cli.loaders.base import Loader
from forecast_cli.timeline.units import DAY, HOUR
from forecast_cli.workflows.init import heuristics
from forecast_cli.workflows.init.seasonality import detect_seasonal_period, select_calendar_features

_LOG_HEAD_ROW_COUNT = 100_000
_MIN_DAILY_LOG_DAYS = 28


@dataclass(frozen=True)
class InferredConfig:
    """The inferred `dataset:` section, its comments, and the dataset that it loads."""

    settings: dict[str, Any]
    """The keys to write, in order, without `path`."""
    comments: dict[str, str]
    """The reason for the value of a key, by key."""
    header_comments: list[str]
    """The lines for the top of the file: a summary of the data, and the excluded columns."""
    dataset: Dataset


def infer_dataset_config(options: Loader) -> InferredConfig:
    """Infer the keys that `options` does not set explicitly, from the one file in `options.path`."""
    inference = _ConfigInference(options, options.read_tables()[0], set(options.model_fields_set))
    inference.infer_layout()
    if inference.has_named_columns:
        inference.infer_series_and_target()
    if inference.options.layout == "long" and inference.options.time:
        inference.detect_transaction_log()
    inference.infer_inputs_and_sentinels()
    dataset = inference.load_dataset()
    if dataset.timeline:
        inference.header_comments.insert(0, _format_dataset_summary(dataset))
        dataset = inference.infer_seasonality(dataset)
    settings = inference.options.model_dump(mode="json", include=inference.fixed_keys - {"path", "loader"})
    for key in ("time", "series", "target"):
        if len(settings.get(key) or []) == 1:
            settings[key] = settings[key][0]
    return InferredConfig(settings, inference.comments, inference.header_comments, dataset)


@dataclass
class _ConfigInference:
    """The state of an inference. Each method proposes values for some keys."""

    options: Loader
    table: RawTable
    fixed_keys: set[str]
    """The keys that the user or an earlier proposal has set."""
    comments: dict[str, str] = field(default_factory=dict)
    header_comments: list[str] = field(default_factory=list)
    is_log: bool = False

    @property
    def has_named_columns(self) -> bool:
        """Whether each column is one variable, unlike in the wide layouts."""
        return self.options.layout in ("long", "table")

    def infer_layout(self) -> None:
        """Propose `layout`, and `time` or, for the `rows` layout, `series`."""
        options, table = self.options, self.table
        assigned_names = [*(options.target or []), *(options.series or [])]
        time_names = find_time_columns(table, assigned_names) if options.time is None else options.time
        has_target_column = any(map(table.find_column, options.target or []))
        if not has_target_column and heuristics.has_series_in_rows(table, time_names):
            self._propose_value("layout", "rows", "each row is a series")
        elif time_names and not assigned_names and heuristics.has_numbered_names(table, time_names):
            self._propose_value("layout", "columns", "each column is a series")
        if self.options.layout == "rows":
            resolved_options = roles.resolve_roles(self.options, [table], (), Diagnostics(table.name))
            self._propose_value("series", resolved_options.series)
        elif self.options.layout != "table":
            comment = "no time was found, so rows count as steps; if they have no order, use layout: table"
            self._propose_value("time", time_names or [], "" if time_names else comment)
        columns_by_key = self.options.get_columns_by_key()
        roles.validate_columns_exist([table], columns_by_key, Diagnostics(table.name), is_config_error=False)

    def infer_series_and_target(self) -> None:
        """Propose `series` and `target`."""
        table = self.table
        if self.options.time and "series" not in self.fixed_keys:
            times = parse_timestamps(table, self.options.time, self.options.time_format)
            candidates = table.get_remaining_columns(self.options.get_assigned_columns())
            if id_names := heuristics.infer_id_columns(table, times, candidates):
                self._propose_value("series", id_names, "identifies each series")
        if not self.options.target:
            assigned_names = self.options.get_assigned_columns()
            target_name = roles.infer_target_column(table, assigned_names, Diagnostics(table.name), "--target")
            self._propose_value("target", [target_name], "the only numeric column")

    def detect_transaction_log(self) -> None:
        """Propose `aggregate`, `absent` and `frequency` for a transaction log, unless rows are not to be summed."""
        if self.options.aggregate not in (None, "sum"):
            return
        tables = [self.table]
        if len(self.table) > _LOG_HEAD_ROW_COUNT:  # The first rows rule out most regular files, at a lower cost.
            tables.insert(0, self.table.take_rows(np.arange(_LOG_HEAD_ROW_COUNT)))
        targets = [Column(name, "target") for name in self.options.target or []]
        for table in tables:
            decimal = infer_decimal_separator(table, self.options.decimal)
            options = self.options.replace(aggregate="sum", decimal=decimal)
            diagnostics = Diagnostics(table.name)
            try:
                records = sort_records(parse_records(table, options, targets, diagnostics), options, diagnostics)
            except InputError:  # `load_dataset` reports it, together with any other error.
                return
            if not (records.times.has_dates and heuristics.has_transaction_amounts(records)):
                return
        self.is_log = True
        self._propose_value("aggregate", "sum", "the rows look like a log of transactions; for readings, use mean")
        self._propose_value("absent", "zero", "a time without a row had no transaction")
        wall_times = records.times.wall_times
        if (wall_times % HOUR).any() and np.ptp(wall_times) >= _MIN_DAILY_LOG_DAYS * DAY:
            self._propose_value("frequency", "1d", "transactions are summed over periods of this length")

    def infer_inputs_and_sentinels(self) -> None:
        """Propose `missing_values`, and assign each remaining column to `past`, `static` or `inputs`, or exclude it."""
        options, table = melt_to_long(self.options, [self.table])
        options = options.replace(decimal=infer_decimal_separator(table, options.decimal))
        candidates = table.get_remaining_columns(options.get_assigned_columns()) if self.has_named_columns else []
        exclusion_reasons = {name: reason for name in candidates if (reason := _get_exclusion_reason(table, name))}
        values_by_name: dict[str, np.ndarray] = {}
        for name in [*(options.target or []), *(name for name in candidates if name not in exclusion_reasons)]:
            diagnostics = Diagnostics(table.name)
            _, values = parse_values(table, options, [Column(name, "past")], diagnostics, has_schema=False)
            values_by_name[name] = values[:, 0]
            if diagnostics.errors and name in candidates:
                first_sentence = str(diagnostics.errors[0]).partition(". ")[0]
                exclusion_reasons[name] = first_sentence.rstrip(".")
        sentinels_by_name = heuristics.detect_sentinel_values(values_by_name)
        if sentinels_by_name:
            self._propose_sentinels(sentinels_by_name, values_by_name)
        inputs = {}
        for name in [name for name in candidates if name not in exclusion_reasons]:
            values = values_by_name[name]
            values = np.where(np.isin(values, sentinels_by_name.get(name, [])), np.nan, values)
            if reason := heuristics.get_uninformative_reason(values):
                exclusion_reasons[name] = reason
            else:
                inputs[name] = values
        self._propose_inputs(inputs)
        self.header_comments += [f'Excluded "{name}": {reason}.' for name, reason in exclusion_reasons.items()]

    def load_dataset(self) -> Dataset:
        """Load the data. If irregular or repeated times prevent that, propose the keys that resolve them and retry."""
        try:
            return build_dataset(self.options, [self.table])[0]
        except IrregularTimestampsError as error:
            if "frequency" in self.fixed_keys:
                raise
            comment = "the times are irregular, so rows are resampled to this frequency"
            self._propose_value("frequency", error.suggested_frequency, comment)
            if error.needs_aggregation:
                self._propose_value("aggregate", "mean", "for rows that share a step; use sum for amounts")
        except InputError as error:
            if error.key != "dataset.series" or self.fixed_keys & {"series", "aggregate"}:
                raise
            comment = "times repeat and no column identifies a series, so rows of one time are averaged; or use sum"
            self._propose_value("aggregate", "mean", comment)
        return self.load_dataset()

    def infer_seasonality(self, dataset: Dataset) -> Dataset:
        """Propose `season` and `calendar`, and return `dataset` with that season."""
        season = detect_seasonal_period(dataset)
        comment = f"the target repeats every {season} steps" if season > 1 else "the target has no short season"
        self._propose_value("season", season, comment)
        if calendar := select_calendar_features(dataset):
            self._propose_value("calendar", calendar, "the target varies with these")
        return replace(dataset, season=self.options.season or season)

    def _propose_value(self, key: str, value: Any, comment: str = "") -> None:
        if key in self.fixed_keys:
            return
        self.options = self.options.replace(**{key: value})
        self.fixed_keys.add(key)
        if comment:
            self.comments[key] = comment

    def _propose_sentinels(
        self, sentinels_by_name: dict[str, list[int | float]], values_by_name: dict[str, np.ndarray]
    ) -> None:
        if not self.has_named_columns:
            sentinels = next(iter(sentinels_by_name.values()))
            self._propose_value("missing_values", sentinels, "suspected: far from the other values")
            return
        all_sentinels = sorted({sentinel for sentinels in sentinels_by_name.values() for sentinel in sentinels})
        is_valid_elsewhere = any(
            np.isin(values, np.setdiff1d(all_sentinels, sentinels_by_name.get(name, []))).any()
            for name, values in values_by_name.items()
        )
        comment = f"suspected: far from the other values of {format_list(sentinels_by_name, 3)}"
        self._propose_value("missing_values", sentinels_by_name if is_valid_elsewhere else all_sentinels, comment)

    def _propose_inputs(self, inputs: dict[str, np.ndarray]) -> None:
        if self.options.layout == "table":
            self._propose_value("inputs", list(inputs))
            return
        static_names = []
        if inputs and self.options.series:
            series = parse_series_ids(self.table, self.options.series)[0]
            static_names = [name for name, values in inputs.items() if heuristics.is_static(values, series)]
        past_names = [name for name in inputs if name not in static_names]
        if past_names and self.is_log:
            quoted_names = format_list(f'"{name}"' for name in past_names)
            self.header_comments.append(
                f"Excluded {quoted_names}: details of a transaction. To split by one, name it in dataset.series."
            )
        elif past_names:
            self._propose_value("past", past_names, "move any that are known in advance to `future`")
        if static_names:
            self._propose_value("static", static_names, "constant within each series")


def _get_exclusion_reason(table: RawTable, name: str) -> str | None:
    return "it numbers the rows" if roles.is_row_number(table, name) else roles.get_exclusion_reason(table, name)


def _format_dataset_summary(dataset: Dataset) -> str:
    assert dataset.timeline is not None
    size = format_count(len(dataset.values), "row")
    if dataset.has_ids:
        size += f" in {len(dataset.series):,} series"
    return f"Frequency: {dataset.timeline.label}; {size}, from {dataset.format_time_range()}."
