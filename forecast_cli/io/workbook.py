"""Reads Excel and OpenDocument workbooks. Cells are converted to text, so that they are parsed like CSV cells."""

import io
import re
import zipfile
from datetime import datetime, timedelta
from typing import Any

from python_calamine import CalamineError, CellError, SheetVisibleEnum, load_workbook

from forecast_cli.errors import InputError, format_list, format_suggestion
from forecast_cli.io import arrow, limits
from forecast_cli.io.footer_detection import drop_non_data_rows
from forecast_cli.io.header_detection import HEAD_ROW_COUNT, detect_header, validate_header_row
from forecast_cli.io.raw_table import RawTable, deduplicate_column_names, normalize_name
from forecast_cli.io.read_options import ReadOptions

_NONEMPTY_CELL_TAG = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')

_SheetRows = list[list[Any]]


def read_workbook(file_name: str, data: bytes, options: ReadOptions) -> RawTable:
    """Read the sheet `options.sheet`, or else the first visible sheet that holds a table."""
    _validate_sheet_size(file_name, data)
    sheets = _load_table_sheets(file_name, data, options.sheet)
    sheet_name, *other_sheet_names = sheets
    rows = [[_format_cell(cell) for cell in row] for row in sheets[sheet_name]]
    if not any(map(any, rows)):
        raise InputError(f"{file_name} is empty.")
    head_start = options.header_row - 1 if options.header_row else 0
    if options.header_row:
        header_cells = rows[head_start] if head_start < len(rows) else []
        validate_header_row(f'sheet "{sheet_name}" of {file_name}', options.header_row, len(rows), header_cells, "row")
    header = detect_header(rows[head_start : head_start + HEAD_ROW_COUNT], options.header_row is not None)
    body_start = head_start + header.body_start
    columns = [arrow.from_strings(cells[body_start:]) for cells in zip(*rows, strict=True)]
    table = RawTable(
        file_name,
        deduplicate_column_names(zip(header.names, columns, strict=True)),
        locate_row=lambda row: f"row {body_start + row + 1}",
        detection_hint=f'The data was read from row {body_start + 1} of sheet "{sheet_name}". '
        "If that is wrong, set dataset.header_row or dataset.sheet.",
    )
    if other_sheet_names:
        table = table.with_warnings(
            f'Read sheet "{sheet_name}" of {file_name}, not {format_list(other_sheet_names)}; '
            "dataset.sheet selects another."
        )
    return drop_non_data_rows(table.with_warnings(*header.warnings))[0]


def _load_table_sheets(file_name: str, data: bytes, requested_name: str | None) -> dict[str, _SheetRows]:
    """Return the rows of the requested sheet, or of every visible sheet that may hold a table, by sheet name."""
    try:
        workbook = load_workbook(io.BytesIO(data))
        hidden_names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible]
        if requested_name is None:
            names = [name for name in workbook.sheet_names if name not in hidden_names]
        else:
            names = [name for name in workbook.sheet_names if normalize_name(name) == normalize_name(requested_name)]
            if not names:
                suggestion = format_suggestion(requested_name, workbook.sheet_names)
                raise InputError(f'{file_name} has no sheet "{requested_name}". {suggestion}', "dataset.sheet")
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"{file_name} is not a readable workbook: {error}.") from None
    # Cover sheets and notes have far fewer numbers than the data.
    number_counts = {name: _count_numeric_cells(rows) for name, rows in sheets.items()}
    if requested_name is None and hidden_names and not any(number_counts.values()):
        raise InputError(
            f"{file_name} has no table on a visible sheet. "
            f"Name a hidden one in dataset.sheet: {format_list(hidden_names)}."
        )
    return {name: rows for name, rows in sheets.items() if 4 * number_counts[name] >= max(number_counts.values())}


def _count_numeric_cells(rows: _SheetRows) -> int:
    return sum(not isinstance(cell, str) or cell[:1].isdigit() for row in rows[:HEAD_ROW_COUNT] for cell in row)


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        has_three_decimals = text[-4:-3] == "." and "e" not in text
        return f"{text}0" if has_three_decimals else text  # Unlike 1.234, 1.2340 cannot be parsed as thousands.
    if isinstance(cell, datetime):  # Stored as a fraction of a day, so often slightly less than the whole second.
        return str((cell + timedelta(seconds=0.5)).replace(microsecond=0))
    return cell.value if isinstance(cell, CellError) else str(cell)


def _validate_sheet_size(file_name: str, data: bytes) -> None:
    """A sheet is loaded as a dense rectangle, so one cell far from the table can exhaust memory."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.namelist():
            references = _NONEMPTY_CELL_TAG.findall(archive.read(member)) if member.startswith("xl/worksheets/") else []
            if not references:
                continue
            last_column = max({letters for letters, _ in references}, key=_parse_column_letters)
            row_count = int(references[-1][1])
            if _parse_column_letters(last_column) * row_count > limits.MAX_SHEET_CELLS:
                raise InputError(
                    f"{file_name} has values up to column {last_column.decode()} and row {row_count}, which exceeds "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete the cells outside the table, or save it as CSV."
                )


def _parse_column_letters(letters: bytes) -> int:
    """Convert a column reference to its number: A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
