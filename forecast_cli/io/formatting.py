"""Formats counts and cell contents for warnings and error messages."""

from typing import SupportsInt

_MAX_QUOTED_LENGTH = 60


def format_count(count: SupportsInt, noun: str) -> str:
    """Format a count with a singular or plural noun: `1 row`, `1,200 rows`."""
    return f"1 {noun}" if int(count) == 1 else f"{int(count):,} {noun}s"


def quote_text(text: str) -> str:
    """Put `text` in double quotes, truncated and with a space for each unprintable character."""
    printable_text = replace_unprintable(text[:_MAX_QUOTED_LENGTH])
    return f'"{printable_text}…"' if len(text) > _MAX_QUOTED_LENGTH else f'"{printable_text}"'


def replace_unprintable(text: str) -> str:
    """Replace each control character or line break with a space."""
    return "".join(character if character.isprintable() else " " for character in text)
