"""`forecast resume`: repeat the command of an unfinished run, from its checkpoints."""

from collections.abc import Callable

from forecast_cli.config.document import ConfigDocument
from forecast_cli.forecasting.code_trust import validate_code_trust
from forecast_cli.runs.run_directory import MANIFEST_FILE_NAME, RunDirectory
from forecast_cli.workflows.backtest import run_backtest
from forecast_cli.workflows.config import Config
from forecast_cli.workflows.refit import run_refit
from forecast_cli.workflows.runner import RunRequest
from forecast_cli.workflows.train import run_train
from forecast_cli.workflows.tune.workflow import run_tune

Workflow = Callable[[RunRequest], RunDirectory]

_WORKFLOWS: dict[str, Workflow] = {"train": run_train, "backtest": run_backtest, "tune": run_tune, "refit": run_refit}
"""By the value of `job.command` in run.json."""


def restore_job(run: RunDirectory, trust_code: bool) -> tuple[Workflow, ConfigDocument]:
    """Return the workflow and the config with which `run` was started.

    Raises `InputError` if the config would execute a user's Python file and `trust_code` is false.
    """
    job = run.manifest.job
    if job.command not in _WORKFLOWS:
        raise run.make_corruption_error(MANIFEST_FILE_NAME)
    document = ConfigDocument(job.config, {(): str(run.config_path)})
    config = document.validate(Config)
    # A search can also name a Python file among its choices of builder.
    validate_code_trust(config.model.runs_code or ".py:" in str(config.tune), trust_code)
    return _WORKFLOWS[job.command], document
