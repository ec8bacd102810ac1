"""Run the `sh` and `python` code blocks of the README and the docs, and fail at the first error.

The blocks of a page run in order, in a temporary directory that contains only `configs/` and `examples/`. A block
fenced as `shell` is not run, because it installs, downloads or needs other machines. A block whose first line is a
comment with a file name, such as `# my_model.py`, is written to that file instead.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parent.parent


def run_page(page_path: Path, working_directory: Path) -> None:
    for name in ("configs", "examples"):
        shutil.copytree(PROJECT_ROOT / name, working_directory / name)
    blocks = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page_path.read_text(encoding="utf-8"))
    for language, code in blocks:
        if file_name_match := re.match(r"# (\w+\.py)\n", code):
            (working_directory / file_name_match[1]).write_text(code)
            continue
        command = ["sh", "-eu", "-c", code] if language == "sh" else [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=working_directory, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{page_path.name}: this block exited with {result.returncode}:\n{code}\n{result.stderr[-3000:]}")
    print(f"{page_path.name}: {len(blocks)} blocks ran")


def main() -> None:
    for page_path in [PROJECT_ROOT / "README.md", *sorted(PROJECT_ROOT.glob("docs/*.md"))]:
        with tempfile.TemporaryDirectory() as directory:
            run_page(page_path, Path(directory))


if __name__ == "__main__":
    main()
