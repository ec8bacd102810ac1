"""Synthetic weather data with the size, format, gaps, duplicates and sentinels of the published Jena file."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

STEP_COUNT = 420_768
_SENTINEL_COUNT = 20
_GAP_LENGTHS_BY_STEP = {40_000: 2, 230_000: 1, 293_000: 1, 301_000: 95, 411_000: 445}
_DUPLICATE_COUNTS_BY_ROW = {78_766: 144, 274_565: 183}
# The mean of each variable, and its change for each degree of temperature.
_VARIABLES = {
    "p (mbar)": (989, -0.05),
    "T (degC)": (9.5, 1),
    "Tpot (K)": (283.5, 1),
    "Tdew (degC)": (5, 0.7),
    "rh (%)": (76, -1),
    "VPmax (mbar)": (13.6, 0.5),
    "VPact (mbar)": (9.5, 0.3),
    "VPdef (mbar)": (6, 0.2),
    "sh (g/kg)": (6, 0.2),
    "H2OC (mmol/mol)": (9.6, 0.3),
    "rho (g/m**3)": (1216, -4.5),
    "wv (m/s)": (2.1, 0.01),
    "max. wv (m/s)": (3.5, 0.02),
    "wd (deg)": (175, 0.4),
}


def write_synthetic_jena(path):
    """Write the CSV, or a zip archive of it if `path` ends in .zip."""
    random = np.random.default_rng(0)
    absent_steps = np.concatenate([np.arange(start, start + length) for start, length in _GAP_LENGTHS_BY_STEP.items()])
    steps = np.delete(np.arange(STEP_COUNT), absent_steps)
    days = steps / 144
    noise = np.interp(days, np.arange(0, 2925, 3), random.normal(0, 4, 975))
    anomaly = -9 * np.cos(2 * np.pi * (days - 15) / 365.25) - 3.5 * np.cos(2 * np.pi * (days - 0.1)) + noise
    times = np.datetime64("2009-01-01T00:10:00") + steps * np.timedelta64(10, "m")
    columns = {"Date Time": pc.strftime(pa.array(times), "%d.%m.%Y %H:%M:%S")}
    for name, (mean, slope) in _VARIABLES.items():
        columns[name] = (mean + slope * anomaly + random.normal(0, 0.2, len(steps))).round(2)
        if "wv" in name:
            columns[name][343_000 : 343_000 + _SENTINEL_COUNT] = -9999
    rows = np.arange(len(steps))
    for start, length in _DUPLICATE_COUNTS_BY_ROW.items():
        rows = np.insert(rows, start, rows[start - length : start])

    buffer = io.BytesIO()
    buffer.write((",".join(f'"{name}"' for name in columns) + "\n").encode())
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns).take(rows), buffer, options)
    path = Path(path)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(path.stem, buffer.getvalue())
    else:
        path.write_bytes(buffer.getvalue())
    return path
