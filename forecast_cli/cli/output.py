"""Tables on standard output and messages on standard error. Text from the user is never interpreted as markup."""

from __future__ import annotations

import codecs
import io
import json
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import forecast_cli as api

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

TitledTable = tuple[str, list[dict[str, Any]]]
"""A title, which may be empty, and one mapping from column name to value for each row."""

# Control characters, and the bidirectional formatting characters that reorder the text after them.
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# An underscore between two letters or digits is not markup.
_MARKDOWN_SPECIAL_PATTERN = re.compile(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])")
_REDIRECTED_WIDTH = 1_000


def escape_control_characters(text: str) -> str:
    """Replace the characters that a terminal would interpret with their Python escape sequences."""
    return _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


class _EscapedStdout(io.RawIOBase):
    """A binary stream that writes its UTF-8 bytes to standard output, with control characters escaped."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.write(escape_control_characters(self._decoder.decode(bytes(data))))
        return len(data)


def get_data_stream() -> Any:
    """Return standard output as a binary stream: exact for a pipe or a file, and escaped for a terminal."""
    return _EscapedStdout() if sys.stdout.isatty() else sys.stdout.buffer


def print_stderr(text: str) -> None:
    print(escape_control_characters(text), file=sys.stderr, flush=True)


def create_console(stderr: bool = False) -> Console:
    """Return a Rich console for standard output or standard error. It does not wrap lines in a file or a pipe."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, width=None if stream.isatty() else _REDIRECTED_WIDTH)


def build_rich_table(title: str, rows: list[dict[str, Any]]) -> Table:
    """Return a Rich table of `rows`, with numeric columns aligned to the right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(
        title=Text(escape_control_characters(title), "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        min_width=len(title),
    )
    column_names, cell_rows = api.format_rows(rows)
    for name in column_names:
        is_numeric = all(isinstance(row.get(name), int | float | None) for row in rows)
        header = Text(escape_control_characters(name))
        table.add_column(header, justify="right" if is_numeric else "left", overflow="fold")
    for cells in cell_rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in cells))
    return table


def print_result(
    json_value: Any, tables: Iterable[TitledTable], as_json: bool, as_markdown: bool, footer: str = ""
) -> None:
    """Print a command's result: `json_value` if `as_json`, otherwise the non-empty `tables` and the `footer`."""
    if as_json:
        text = json.dumps(json_value, indent=2, ensure_ascii=False)
        print(_CONTROL_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
        return
    for title, rows in tables:
        if rows and as_markdown:
            print(format_markdown_table(title, rows))
        elif rows:
            create_console().print(build_rich_table(title, rows), "")
    if footer:
        print(_escape_markdown(footer) if as_markdown else escape_control_characters(footer))


def format_markdown_table(title: str, rows: list[dict[str, Any]]) -> str:
    """Return `rows` as a Markdown table, below the `title` in bold if there is one."""
    column_names, cell_rows = api.format_rows(rows)
    lines = [f"**{_escape_markdown(title)}**", ""] if title else []
    for cells in (column_names, ["---"] * len(column_names), *cell_rows):
        lines.append(f"| {' | '.join(map(_escape_markdown, cells))} |")
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL_PATTERN.sub(r"\\\g<0>", escape_control_characters(text)).replace("\n", " ")
