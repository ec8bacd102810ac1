"""Reads a file or a DataFrame into a `RawTable`. The format is detected from the content, not the extension."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from forecast_cli.errors import InputError, format_list
from forecast_cli.io import limits
from forecast_cli.io.delimited import read_delimited
from forecast_cli.io.raw_table import RawTable
from forecast_cli.io.read_options import ReadOptions
from forecast_cli.io.typed_sources import read_frame, read_parquet

if TYPE_CHECKING:
    import pandas as pd

_OPENERS_BY_MAGIC_PATTERN: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ZIP_MAGIC = b"PK\x03\x04"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_PARQUET_MAGIC = b"PAR1"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException)


def read_table(source: Path | pd.DataFrame, options: ReadOptions) -> RawTable:
    """Read a DataFrame, or a text, workbook or Parquet file that may be compressed. The result has at least one row."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            limits.validate_file_size(path.name, path.stat().st_size)
            table = _read_bytes(path.name, _decompress_bytes(path.name, path.read_bytes()), options)
        except _READ_ERRORS as error:
            raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    else:
        table = read_frame(source)
    if not len(table):
        raise InputError(table.append_detection_hint(f"{table.name} has no rows of data."))
    return table


def _decompress_bytes(file_name: str, data: bytes) -> bytes:
    for magic_pattern, open_stream in _OPENERS_BY_MAGIC_PATTERN.items():
        if re.match(magic_pattern, data):
            byte_count = 0  # Measured in a first pass, so that an oversized file is never held in memory.
            with open_stream(io.BytesIO(data)) as stream:
                while block := stream.read(1 << 22):
                    byte_count += len(block)
                    limits.validate_file_size(file_name, byte_count)
                stream.seek(0)
                return stream.read(byte_count)
    if not data.startswith(_ZIP_MAGIC):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.validate_file_size(file_name, sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_MEMBERS & set(archive.namelist()):
            return data
        members = [member for member in archive.namelist() if _is_data_member(member)]
        if len(members) != 1:
            raise InputError(
                f"{file_name} contains {len(members)} data files ({format_list(members)}). "
                "Extract it and set dataset.path to one of them."
            )
        return archive.read(members[0])


def _is_data_member(member: str) -> bool:
    name = PurePosixPath(member).name.lower()
    return not member.endswith("/") and not name.startswith((".", "readme", "licen"))


def _read_bytes(file_name: str, data: bytes, options: ReadOptions) -> RawTable:
    if data.startswith((_ZIP_MAGIC, _XLS_MAGIC)):
        from forecast_cli.io.workbook import read_workbook

        return read_workbook(file_name, data, options)
    if data.startswith(_PARQUET_MAGIC):
        return read_parquet(file_name, data)
    return read_delimited(file_name, data, options)
