"""Gates on a run's scores: requirements, and the comparison with a reference run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from forecast_cli.errors import InputError
from forecast_cli.evaluation.metrics_record import RunComparisonMetrics, RunMetrics, SplitMetrics
from forecast_cli.evaluation.requirements import Requirement
from forecast_cli.runs.forecast_table import write_forecast_file
from forecast_cli.splits.options import SplitName
from forecast_cli.workflows.compare import compare_run_pair
from forecast_cli.workflows.evaluate import RunEvaluation, reject_inherited_scores
from forecast_cli.workflows.opened_run import DataSource, OpenedRun


def evaluate_gates(
    run: OpenedRun,
    data: DataSource | None,
    split_name: SplitName | None,
    requirement_texts: Sequence[str],
    reference_run: OpenedRun | None,
    forecasts_path: Path | None,
    force: bool,
) -> tuple[RunMetrics, list[str]]:
    """Score `run` again, and return the metrics and a message for each failed gate. See `Run.evaluate_gates`."""
    if not requirement_texts and split_name != "validation":
        requirement_texts = run.config.evaluate.require
    requirements = _parse_requirements(run, requirement_texts)
    evaluation = RunEvaluation.from_run(run, data)
    metrics = evaluation.compute_metrics(split_name)
    gated_split = split_name or "test"
    failures = _find_failures(requirements, metrics.splits.get(gated_split))

    if reference_run:
        comparison = _compare_with_reference(run, reference_run, data, gated_split)
        metrics.splits[gated_split].against = comparison
        run.monitor.note(f"Against that run: {comparison.summary}.")
        if comparison.verdict == "worse":
            failures.append(f"--against: {comparison.summary}")
    if forecasts_path:
        input_paths = run.get_input_paths(data)
        if reference_run:
            input_paths += reference_run.get_input_paths()
        tables = evaluation.iter_forecast_tables(split_name or evaluation.last_split_name)
        write_forecast_file(tables, forecasts_path, input_paths, force)
    return metrics, failures


def find_stored_failures(run: OpenedRun, requirement_texts: Sequence[str]) -> list[str]:
    """Return a message for each requirement that the stored test scores of `run` fail."""
    return _find_failures(_parse_requirements(run, requirement_texts), run.metrics.test)


def _parse_requirements(run: OpenedRun, texts: Sequence[str]) -> list[Requirement]:
    try:
        requirements = [Requirement.parse(text) for text in texts]
    except ValueError as error:
        raise InputError(f"--require: {error}") from None
    for requirement in requirements:
        requirement.validate_target(run.manifest.data.targets)
    return requirements


def _find_failures(requirements: Sequence[Requirement], metrics: SplitMetrics | None) -> list[str]:
    if requirements and metrics:
        reject_inherited_scores(metrics.inherited_from)
    messages = [requirement.get_failure_message(metrics) for requirement in requirements]
    return [message for message in messages if message]


def _compare_with_reference(
    run: OpenedRun, reference_run: OpenedRun, data: DataSource | None, split_name: SplitName
) -> RunComparisonMetrics:
    comparison = compare_run_pair(run, reference_run, data, split_name)
    return RunComparisonMetrics(
        run=reference_run.id,
        skill=comparison.skill,
        verdict=comparison.verdict,
        interval=list(comparison.interval) if comparison.interval else None,
        p_value=comparison.p_value,
        independent=comparison.independent,
        across_series=comparison.across_series,
        summary=comparison.format_summary(reference_run.id, run.config.evaluate.metric),
    )
