"""Size limits that reject a wrong file before it exhausts memory."""

from forecast_cli.errors import InputError

MAX_FILE_BYTES = 2**31 - 1
"""The size of one file after decompression."""
MAX_GRID_VALUES = 500_000_000
"""The number of values in a dataset, gaps included: 4 GB as float64."""
MAX_SHEET_CELLS = 50_000_000
"""The area of the bounding rectangle of a worksheet's cells."""


def validate_file_size(file_name: str, byte_count: int) -> None:
    """Raise `InputError` if `byte_count` exceeds `MAX_FILE_BYTES`."""
    if byte_count > MAX_FILE_BYTES:
        raise InputError(
            f"{file_name} is larger than the limit of {MAX_FILE_BYTES / 2**30:.2g} GiB uncompressed. "
            "Keep fewer rows or columns, or split it and list the files under dataset.path."
        )
