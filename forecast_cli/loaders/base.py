"""The base class of all loaders. The readers are imported only when data is loaded, to keep config validation fast."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from forecast_cli.data.options import DatasetOptions
from forecast_cli.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from forecast_cli.data.dataset import Column, Dataset
    from forecast_cli.io.raw_table import RawTable
    from forecast_cli.timeline.timeline import Timeline

ProgressCallback = Callable[[int, int], None]
"""Receives the bytes downloaded so far and the total, which is 0 if unknown."""


class LoadResult(NamedTuple):
    """A dataset, and the options that load it again."""

    dataset: Dataset
    options: Loader
    """The loader with the inferred roles, formats and season made explicit."""


class Loader(DatasetOptions):
    """The data source, how to parse it, and the role of each column."""

    def load(
        self,
        *,
        groups: Sequence[str] = (),
        frame: pd.DataFrame | None = None,
        progress: ProgressCallback | None = None,
        known_ids: Sequence[str] = (),
    ) -> LoadResult:
        """Load the dataset, from `frame` if that is given and otherwise from the loader's files.

        `groups` are the `split.group` columns of a table. `known_ids` are the series ids of a trained run, which
        replace their variants in the data.
        """
        from forecast_cli.data.pipeline import build_dataset

        tables = self.read_tables(progress) if frame is None else [self._read_table(frame)]
        return LoadResult(*build_dataset(self.resolve_defaults(tables[0]), tables, groups, known_ids))

    def load_with_schema(
        self,
        source: Path | pd.DataFrame,
        columns: tuple[Column, ...],
        timeline: Timeline | None,
        known_ids: Sequence[str] = (),
    ) -> Dataset:
        """Load new data with the `columns`, `timeline` and series ids of a trained run. Call it on resolved options."""
        from forecast_cli.data.pipeline import build_dataset_with_schema

        return build_dataset_with_schema(self, self._read_table(source), columns, timeline, known_ids)

    def load_future(self, source: Path | pd.DataFrame, dataset: Dataset) -> Dataset:
        """Return `dataset` with its `future_covariates` read from `source`."""
        from forecast_cli.data.pipeline import attach_future_covariates

        # This is not another export of the training data, so it is unlikely to have the same title rows.
        table = self.replace(header_row=None)._read_table(source)
        return attach_future_covariates(self, table, dataset)

    def read_tables(self, progress: ProgressCallback | None = None) -> list[RawTable]:
        """Read one table from each source file, after downloading the default file if it is needed."""
        if not self.path:
            self.fetch_default_file(progress)
        paths = self.get_source_paths()
        if not paths:
            raise InputError("dataset.path is missing. Name the data file, or another dataset.loader.", "dataset")
        return [self._read_table(path) for path in paths]

    def get_source_paths(self) -> list[Path]:
        """Return the files that `load` reads."""
        return self.path or self.get_default_paths()

    def get_default_paths(self) -> list[Path]:
        """Return the files to read if `path` is not set. A named loader overrides this."""
        return []

    def fetch_default_file(self, progress: ProgressCallback | None) -> None:
        """Download the default file unless it is cached. A no-op by default."""

    def resolve_defaults(self, table: RawTable) -> Self:
        """Return these options with the loader's defaults that depend on `table`, the first file."""
        return self

    def _read_table(self, source: Path | pd.DataFrame) -> RawTable:
        from forecast_cli.io.read_options import ReadOptions
        from forecast_cli.io.sources import read_table

        return read_table(source, ReadOptions(self.sheet, self.encoding, self.delimiter, self.header_row))
