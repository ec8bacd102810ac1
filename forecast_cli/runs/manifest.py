"""The typed form of run.json."""

from typing import Annotated, Any

from pydantic import Field, StrictInt

from forecast_cli.records import SparseRecord

RUN_FORMAT = 1
"""The version of the run directory's format that this release writes, and the newest that it reads."""


class DataSummary(SparseRecord):
    """The dataset that a run was started on."""

    hash: str
    """The SHA-256 of all columns."""
    target_hash: str
    """The SHA-256 of the target columns. Runs that agree in it can be compared."""
    rows: int
    series: int
    targets: list[str]
    frequency: str | None
    """None for a table."""
    in_memory: bool
    """Whether the data was a DataFrame, which cannot be read again from a file."""


class JobArguments(SparseRecord):
    """The arguments of a command that are not part of its config."""

    seeds: int = 1
    """For `train`: the number of seeds."""
    parent: str = ""
    """For `refit`: the absolute path of the run to refit."""


class Job(SparseRecord):
    """The command that started a run, so that `resume` can repeat it."""

    command: str
    arguments: JobArguments
    config: dict[str, Any]
    """The config with `extends` and overrides applied, but without defaults."""


class SplitSummary(SparseRecord):
    """The extent of one split. A table, and an empty split, have only `rows`."""

    rows: int
    first: str | int | None = None
    """An ISO 8601 timestamp, or a step number."""
    last: str | int | None = None


class FitSummary(SparseRecord):
    """What a model reports about its fit. A key is absent where it does not apply."""

    parameters: int | None = None
    """The number of trainable parameters."""
    best_epoch: int | None = None
    """The epoch whose weights were kept, counted from 1."""
    estimated_seconds: float | None = None
    """For `auto`: the estimated cost of the candidates that were fitted."""
    time_limit_hit: bool | None = None
    """For `auto`: whether `model.time_limit` ended the selection."""
    unavailable_builders: dict[str, str] | None = None
    """For `auto`: the builders whose library failed to load, with the cause."""
    baseline_loss: float | None = None
    """The reference baseline's loss, in the units of the network's loss curve."""


class SeedStatistics(SparseRecord):
    """The mean and the sample standard deviation of one score over the seeds."""

    mean: float
    std: float | None
    """None for a single seed."""


class SearchSummary(SparseRecord):
    """The result of a hyperparameter search."""

    method: str
    winner: int
    """The number of the best trial."""
    values: dict[str, Any]
    """The best trial's value for each tuned config key."""
    importance: dict[str, float]
    """The relative importance of each tuned key. Empty if the trials' losses do not differ."""


class Timings(SparseRecord):
    """The wall-clock seconds of each stage, in the process that finished the run."""

    load: float = 0
    fit: float = 0
    score: float = 0
    report: float = 0
    total: float = 0


class RunManifest(SparseRecord):
    """What a run is, and how far it has got. A field with a default is absent until a workflow sets it."""

    format: StrictInt
    status: str
    """`running`, `interrupted`, `failed` or `finished`."""
    name: str
    created: str
    """An ISO 8601 timestamp with a UTC offset."""
    files: dict[str, str]
    """The SHA-256 of each file that results are computed from, by relative path. Empty until the run finishes."""
    builder: str | None = None
    data: DataSummary
    repairs: list[str] = []
    """The warnings about changes that were made to the data while loading it."""
    versions: dict[str, str] = {}
    """The versions of Python and of the main packages."""
    git_commit: str | None = None
    """The commit of the working directory's repository, if there is one."""
    job: Job
    split: dict[str, SplitSummary] = {}
    model: FitSummary | None = None
    seeds: dict[str, SeedStatistics] = {}
    """After `train --seeds`: the statistics of each numeric column of seeds.csv."""
    search: SearchSummary | None = None
    """After `tune`."""
    winner_data_hash: str | None = None
    """After `tune`: the hash of the best trial's dataset, whose input columns can differ from those in `data`."""
    inherited_from: str | None = None
    """After `refit`: the id of the parent run."""
    timings: Timings | None = None
    finished: str | None = None
    """An ISO 8601 timestamp with a UTC offset. Some finished runs of format 1 lack it."""
    error: Annotated[str | None, Field(exclude_if=lambda error: error is None)] = None
    """The message of the error that made the run fail. It is removed if `resume` finishes the run."""
