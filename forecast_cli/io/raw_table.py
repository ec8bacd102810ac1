"""A table of unparsed cells that can report the location of each row in its source file."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forecast_cli.io import arrow
from forecast_cli.io.formatting import quote_text

_MAX_FORMATTED_CELLS = 5


@dataclass(frozen=True)
class RawTable:
    """Named Arrow columns of equal length. Indexing by name ignores letter case and spaces."""

    name: str
    """The name of the source, for messages."""
    columns: dict[str, arrow.Cells]
    """Text, except where Parquet or a DataFrame has a numeric or timestamp type."""
    locate_row: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Maps a row index to its location in the source, such as `line 7`."""
    warnings: tuple[str, ...] = ()
    """What the reader skipped or assumed."""
    delimiter: str | None = None
    detection_hint: str = ""
    """For errors about columns: how the header was read, and which config keys change that."""
    time_index: str | None = None
    """The column that was a DataFrame's time index."""
    unnamed_indexes: tuple[str, ...] = ()
    """The columns that were a DataFrame's unnamed index and hold no times. No default gives them a role."""

    @classmethod
    def from_arrays(cls, name: str, arrays: dict[str, np.ndarray]) -> RawTable:
        """Build a table from one-dimensional numeric arrays."""
        return cls(name, {column_name: arrow.from_numpy(values) for column_name, values in arrays.items()})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> arrow.Cells:
        return self.columns[self.find_column(name) or name]

    def find_column(self, name: str) -> str | None:
        """Return the exact name of the column `name`. Case and spaces matter only if they distinguish two columns."""
        return name if name in self.columns else self._names_by_normalized_name.get(normalize_name(name))

    def get_remaining_columns(self, excluded_names: Sequence[str]) -> list[str]:
        """Return the names of all columns except `excluded_names` and the unnamed indexes."""
        excluded_columns = {*map(self.find_column, excluded_names), *self.unnamed_indexes}
        return [name for name in self.columns if name not in excluded_columns]

    def select_columns(self, names: Iterable[str]) -> RawTable:
        """Return a table of only the columns `names`."""
        return replace(self, columns={name: self[name] for name in names})

    def take_rows(self, rows: np.ndarray) -> RawTable:
        """Select rows by index. They keep their locations in the source."""
        indices = arrow.from_numpy(rows)
        locate_row = self.locate_row  # A closure over `self` would keep the original columns in memory.
        columns = {name: cells.take(indices) for name, cells in self.columns.items()}
        return replace(self, columns=columns, locate_row=lambda row: locate_row(int(rows[row])))

    def drop_rows(self, rows: np.ndarray) -> RawTable:
        """Remove rows by index."""
        return self.take_rows(np.delete(np.arange(len(self), dtype=np.int32), rows)) if len(rows) else self

    def sample_rows(self, max_count: int) -> RawTable:
        """Select at most `max_count` evenly spaced rows."""
        if len(self) <= max_count:
            return self
        return self.take_rows(np.linspace(0, len(self) - 1, max_count).astype(np.int64))

    def with_warnings(self, *warnings: str) -> RawTable:
        """Return the table with `warnings` appended."""
        return replace(self, warnings=self.warnings + warnings)

    def append_detection_hint(self, message: str) -> str:
        """Return the error message `message`, followed by `detection_hint` if there is one."""
        return f"{message}\n{self.detection_hint}" if self.detection_hint else message

    def get_text(self, name: str, row: int) -> str:
        """Return one cell as trimmed text; a null is the empty string."""
        value = self[name][int(row)].as_py()
        return "" if value is None else str(value).strip()

    def format_cells(self, names: Sequence[str], rows: np.ndarray) -> str:
        """Format the first few `rows` of the columns `names`: `"?0.2" (line 567), "?0.8" (line 568)`."""
        texts = [
            f"{quote_text(' '.join(self.get_text(name, row) for name in names))} ({self.locate_row(int(row))})"
            for row in rows[:_MAX_FORMATTED_CELLS]
        ]
        omitted_count = len(rows) - len(texts)
        return ", ".join(texts) + (f" and {omitted_count:,} more" if omitted_count else "")

    @cached_property
    def _names_by_normalized_name(self) -> dict[str, str]:
        return {normalize_name(name): name for name in reversed(self.columns)}


def concatenate_tables(tables: Sequence[RawTable]) -> RawTable:
    """Concatenate the rows of `tables`, keeping the columns that all of them have."""
    if len(tables) == 1:
        return tables[0]
    start_rows = np.cumsum([0, *map(len, tables)])
    table_names = [table.name for table in tables]
    row_locators = [table.locate_row for table in tables]

    def locate_row(row: int) -> str:
        table_index = int(np.searchsorted(start_rows, row, side="right")) - 1
        return f"{table_names[table_index]} {row_locators[table_index](row - start_rows[table_index])}"

    common_names = [name for name in tables[0].columns if all(table.find_column(name) for table in tables)]
    columns = {name: arrow.concatenate_cells([table[name] for table in tables]) for name in common_names}
    warnings = tuple(warning for table in tables for warning in table.warnings)
    return replace(tables[0], name=" + ".join(table_names), columns=columns, locate_row=locate_row, warnings=warnings)


def deduplicate_column_names(named_columns: Iterable[tuple[str, arrow.Cells]]) -> dict[str, arrow.Cells]:
    """Give each column a unique name, such as `y (2)` or `column_3`. Drop columns with neither name nor value."""
    columns: dict[str, arrow.Cells] = {}
    name_counts: Counter[str] = Counter()
    for column_number, (header_text, cells) in enumerate(named_columns, start=1):
        name = " ".join(unicodedata.normalize("NFC", header_text).split())
        if name or not arrow.is_blank(cells).all():
            name = name or f"column_{column_number}"
            name_counts[name] += 1
            columns[name if name_counts[name] == 1 else f"{name} ({name_counts[name]})"] = cells
    return columns


def normalize_name(name: str) -> str:
    """Return the form in which names are compared: without spaces, letter case or Unicode variants."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
