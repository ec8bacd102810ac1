"""Decodes a text file with chardet, and detects its delimiter with `csv.Sniffer`."""

import csv
import re

from forecast_cli.errors import InputError

# A table has too few letters to distinguish legacy code pages: offered all of them, chardet takes °C for Chinese.
_DETECTED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_DETECTED_DELIMITERS = "\t;|,"
"""In order of preference on a tie. The comma is last because it is also a decimal separator."""
_SAMPLE_HEAD_LINES = 10
_SAMPLE_REPEAT_COUNT = 240
_MAX_SAMPLE_LINE_LENGTH = 2000


def transcode_to_utf8(file_name: str, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return `data` as UTF-8 without a byte-order mark, and its original encoding. None detects the encoding."""
    if encoding:
        return _transcode_strictly(file_name, data, encoding), encoding
    if data.isascii():  # ASCII is UTF-8, and importing chardet would add 5% to the time of a small load.
        return data, "utf-8"
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_DETECTED_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{file_name} is not text. Expected CSV, TSV, Excel or Parquet. If it is text, set dataset.encoding."
        )
    return data.decode(encoding, errors="replace").encode(), encoding


def detect_delimiter(head_text: str) -> str:
    """Return the delimiter of the first lines of a file. A file with a single column is comma-separated."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DETECTED_DELIMITERS)
    try:
        return sniffer.sniff(_build_sniffer_sample(head_text), _DETECTED_DELIMITERS).delimiter
    except csv.Error:
        return ","


def _build_sniffer_sample(head_text: str) -> str:
    # Quoted cells are masked: they say nothing about the delimiter, and Sniffer's quote regexes are slow on wide rows.
    masked_text = re.sub(r""""[^"]*"|["']""", "x", head_text)
    lines = [line[:_MAX_SAMPLE_LINE_LENGTH] for line in re.split(r"[\r\n]+", masked_text) if line.strip()] or [""]
    # Sniffer needs 95% of the lines to agree, so one data line is repeated until it outweighs any titles.
    return "\n".join(lines[:_SAMPLE_HEAD_LINES] + [lines[len(lines) // 2]] * _SAMPLE_REPEAT_COUNT)


def _transcode_strictly(file_name: str, data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        decoded_text = error.object[: error.start].decode(encoding, errors="replace")
        line_number = len(re.findall(r"\r\n?|\n", decoded_text)) + 1
        cause = f"byte 0x{error.object[error.start]:02x} on line {line_number} is invalid"
    except UnicodeError as error:
        cause = str(error)
    raise InputError(
        f"Cannot decode {file_name} with dataset.encoding={encoding}: {cause}. "
        "Set the file's actual encoding, or remove the key to detect it.",
        "dataset.encoding",
    )
