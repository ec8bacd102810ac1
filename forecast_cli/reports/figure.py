"""The style and layout that all plots share, and saving a figure as PNG.

Import matplotlib's modules from here, so that it is first imported by `_import_matplotlib`.
"""

import gc
import logging
import math
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from forecast_cli.atomic import open_atomic

logging.getLogger("matplotlib").setLevel(logging.ERROR)


def _import_matplotlib() -> ModuleType:
    """Import matplotlib with MPLBACKEND unset.

    A notebook may set it to a backend that is not installed here, which fails the import. Writing files needs none.
    """
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        module = import_module("matplotlib")
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):
            module.rcParams["backend"] = backend  # for the caller's own plots
    return module


matplotlib = _import_matplotlib()

from matplotlib import dates, font_manager, ticker  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

# The blue and vermilion are from Okabe and Ito's palette, which colour-blind readers can distinguish.
ACTUAL_COLOR = "#222222"
MODEL_COLOR = "#0072B2"
BASELINE_COLOR = "#D55E00"
TRAINING_COLOR = "#8A8A8A"

_MIN_POINTS_WITHOUT_MARKERS = 40
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in font_manager.get_font_names())],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.offset_threshold": 7,  # Use an offset only if the tick labels would not fit, as near 1e13.
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#E6E6E6",
    "lines.linewidth": 1.2,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
}

# Lengths are in inches. The layout is fixed, because a layout engine renders every figure twice.
_LEFT_MARGIN = 0.85
_RIGHT_MARGIN = 0.25
_TOP_MARGIN = 0.9
_BOTTOM_MARGIN = 0.55
_COLUMN_GAP = 0.8
_ROW_GAP = 0.8
_TITLE_OFFSET = 0.27  # from the top edge
_LEGEND_OFFSET = 0.5
_TITLE_CHARACTERS_PER_INCH = 9.5


@contextmanager
def create_figure(
    path: Path, title: str, panel_count: int = 1, max_columns: int = 1, panel_height: float = 3.0, width: float = 9.0
) -> Iterator[list[Any]]:
    """Yield a list of matplotlib axes to draw on, in row-major order, and save the figure as PNG after the block.

    `panel_height` and the figure's `width` are in inches. The legend lists the labelled artists of the first panel.
    """
    gc.collect(0)  # The previous figure is a reference cycle that holds megabytes of pixels.
    column_count = min(max_columns, panel_count)
    row_count = math.ceil(panel_count / column_count)
    height = _TOP_MARGIN + _BOTTOM_MARGIN + row_count * panel_height + (row_count - 1) * _ROW_GAP
    panel_width = (width - _LEFT_MARGIN - _RIGHT_MARGIN - (column_count - 1) * _COLUMN_GAP) / column_count
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((width, height))
        grid = figure.add_gridspec(
            row_count,
            column_count,
            left=_LEFT_MARGIN / width,
            right=1 - _RIGHT_MARGIN / width,
            top=1 - _TOP_MARGIN / height,
            bottom=_BOTTOM_MARGIN / height,
            wspace=_COLUMN_GAP / panel_width,
            hspace=_ROW_GAP / panel_height,
        )
        panels = [figure.add_subplot(grid[index]) for index in range(panel_count)]
        for axes in panels:
            axes.yaxis.get_offset_text().set(x=-0.015, horizontalalignment="right")  # to avoid the panel's title
        yield panels
        for axes in panels:
            for axis in (axes.xaxis, axes.yaxis):
                if not axis.get_label_text():
                    axis.set_label_coords(0, 0)  # Otherwise matplotlib measures every tick to position an empty label.
        _draw_title_and_legend(figure, title, panels[0])
        with open_atomic(path) as file:
            figure.savefig(file, format="png", dpi=130, pil_kwargs={"compress_level": 3})


def _draw_title_and_legend(figure: Figure, title: str, legend_axes: Any) -> None:
    width, height = figure.get_size_inches()
    left = _LEFT_MARGIN / width
    title = truncate_text(title, int(width * _TITLE_CHARACTERS_PER_INCH))
    figure.text(left, 1 - _TITLE_OFFSET / height, title, size=11, weight="bold")
    handles, labels = legend_axes.get_legend_handles_labels()
    if handles:
        anchor = (left, 1 - _LEGEND_OFFSET / height)
        figure.legend(handles, labels, loc="center left", bbox_to_anchor=anchor, ncols=6, borderaxespad=0, borderpad=0)


def set_title(axes: Any, text: str) -> None:
    """Set the title of one panel."""
    axes.set_title(text, y=1)  # Without `y`, matplotlib measures every tick to position the title.


def configure_time_axis(axes: Any, times: np.ndarray, max_ticks: int) -> None:
    """Label the x axis with dates if `times` is datetime64, or else with step numbers."""
    if times.dtype.kind == "M":
        locator = dates.AutoDateLocator(minticks=2, maxticks=max_ticks)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    else:
        set_integer_ticks(axes, max_ticks)
        axes.set_xlabel("step")
    axes.margins(x=0.01)


def set_integer_ticks(axes: Any, max_ticks: int = 9) -> None:
    """Restrict the ticks of the x axis to integers."""
    axes.xaxis.set_major_locator(ticker.MaxNLocator(max_ticks, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def get_line_marker(point_count: int) -> str:
    """Return the matplotlib marker for a line: a dot if it has few points, and none otherwise."""
    return "." if point_count < _MIN_POINTS_WITHOUT_MARKERS else ""


def truncate_text(text: str, max_length: int = 32) -> str:
    """Collapse whitespace, and shorten `text` to `max_length` characters, the last of which is then an ellipsis."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
