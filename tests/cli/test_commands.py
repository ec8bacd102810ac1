"""The commands that need no data, and the list of commands."""

import json
import re

from forecast_cli.cli.main import COMMANDS
from tests.support import PROJECT_ROOT, run_cli


def test_list_shows_builders_loaders_and_examples():
    catalog = json.loads(run_cli("list", "--json").stdout)
    assert next(row for row in catalog["builders"] if row["name"] == "gru")["options"]["units"] == [32]
    assert {"jena", "file"} <= {row["name"] for row in catalog["loaders"]}
    assert "jena_gru" in run_cli("list").stdout


def test_version_prints_package_version():
    assert run_cli("--version").stdout.startswith("forecast 0.")


def test_documented_commands_match_registered_commands():
    page = (PROJECT_ROOT / "docs/commands.md").read_text(encoding="utf-8")
    command_table = page[page.index("| command |") :].partition("\n\n")[0]
    first_cells = [row.split("|")[1] for row in command_table.splitlines()]
    assert set(re.findall(r"`([a-z]+)", " ".join(first_cells))) == set(COMMANDS)
