"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forecast_cli.arguments import MAX_JOBS

ConfigFile = Annotated[Path, Argument(metavar="CONFIG", help="A YAML config.", show_default=False)]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's path, its id, or 'latest'.", show_default=False)]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replace the value at a dotted key. Repeatable.")
]
RunsDirectory = Annotated[Path, Option("--runs-dir", metavar="DIR", help="The directory that contains the runs.")]
DataFile = Annotated[
    Path | None, Option("--data", metavar="FILE", help="Read this file instead of the run's data file.")
]
TrustCode = Annotated[bool, Option("--trust-code", help="Execute the Python builder that the run was trained with.")]
Jobs = Annotated[int, Option("--jobs", min=1, max=MAX_JOBS, metavar="N", help="The number of worker processes.")]
Cluster = Annotated[str | None, Option("--cluster", metavar="ADDRESS", help="Run the jobs on this Ray cluster.")]
Requirements = Annotated[
    list[str] | None,
    Option("--require", metavar="EXPR", help='Exit with status 3 unless this holds: "mae < 2.5". Repeatable.'),
]
Force = Annotated[
    bool, Option("--force", help="Let the output replace an unrelated file, but never an input or a run's record.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
AsMarkdown = Annotated[bool, Option("--markdown", help="Print Markdown.")]
