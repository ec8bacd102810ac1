"""report.html: a self-contained page with a run's verdict, scores, plots and config."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from forecast_cli.atomic import write_text
from forecast_cli.evaluation.metrics_record import RunMetrics
from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.reports.score_tables import Rows, ScoreTables, format_rows
from forecast_cli.runs.run_directory import RunDirectory
from forecast_cli.splits.options import SplitName

WORST_SERIES_COUNT = 10
MAX_TABLE_ROWS = 200
_TEMPLATE_PATH = Path(__file__).with_name("page.html")


def write_html_report(
    run: RunDirectory,
    metrics: RunMetrics,
    scores: dict[SplitName, SplitScores],
    baseline: str,
    plot_paths: list[Path],
    tables: dict[str, Rows],
) -> None:
    """Write report.html into `run`, whose manifest and resolved config must be complete.

    Args:
        run: The run directory.
        metrics: The contents of metrics.json.
        scores: The errors on each split that this run scored itself.
        baseline: The name of the reference baseline.
        plot_paths: The PNG files to embed, in order.
        tables: Further tables by name, such as `folds` or `trials`.
    """
    score_tables = ScoreTables.from_metrics(metrics)
    split_name = score_tables.split_name
    split_metrics = metrics.splits[split_name] if split_name else None
    verdict_metrics = metrics.test or split_metrics
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["format_rows"] = format_rows
    page = environment.from_string(_TEMPLATE_PATH.read_text(encoding="utf-8")).render(
        run_id=run.id,
        manifest=run.manifest,
        verdict=verdict_metrics.verdict if verdict_metrics else "too_short",
        score_tables=score_tables,
        split_metrics=split_metrics,
        plots={path.stem.replace("_", " "): base64.b64encode(path.read_bytes()).decode() for path in plot_paths},
        worst_series_rows=_build_worst_series_rows(scores[split_name], baseline) if split_name in scores else [],
        tables={name: rows[:MAX_TABLE_ROWS] for name, rows in tables.items()},
        split_rows=[{"part": name} | summary.to_json() for name, summary in run.manifest.split.items()],
        config_text=run.config_path.read_text(encoding="utf-8"),
    )
    write_text(run.path / "report.html", page)


def _build_worst_series_rows(scores: SplitScores, baseline: str) -> Rows:
    if len(scores.series) < 2:
        return []
    columns = scores.to_grouped_columns("series", baseline)
    key_names = ["series", "target"] if len(scores.targets) > 1 else ["series"]
    column_names = [*key_names, "mase", scores.metric, f"baseline_{scores.metric}", "bias"]
    row_indices = np.argsort(-np.nan_to_num(columns["mase"], nan=-1), kind="stable")[:WORST_SERIES_COUNT]
    return [{name: columns[name][index] for name in column_names} for index in row_indices]
