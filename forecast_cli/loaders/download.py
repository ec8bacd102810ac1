"""Downloads public data files once, verifies their checksums, and caches them in the data directory."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path

from forecast_cli.errors import InputError
from forecast_cli.io.output_guard import OutputKind, guard_output
from forecast_cli.loaders.base import ProgressCallback

_CONNECT_TIMEOUT_SECONDS = 3
_READ_TIMEOUT_SECONDS = 15
_RETRY_DELAYS_SECONDS = (0.5, 2)


@dataclass(frozen=True)
class Download:
    """A file to download, and its expected SHA-256 in hexadecimal."""

    url: str
    sha256: str

    @property
    def path(self) -> Path:
        """The location of the cached file: in `$FORECAST_DATA_DIR`, or else in `./data`."""
        directory = Path(os.environ.get("FORECAST_DATA_DIR") or "data").expanduser().resolve()
        return directory / self.url.rpartition("/")[2]

    def fetch(self, progress: ProgressCallback | None) -> Path:
        """Return `path`, after downloading the file unless it is cached. Transient failures are retried."""
        import pooch

        path = self.path
        if path.is_file() and pooch.file_hash(path) == self.sha256:
            return path
        hint = "Its SHA-256 differs. To read it anyway, name it in dataset.path; to download the original, move it."
        with guard_output(path, OutputKind("the published file", lambda _: False, hint)):
            for delay in (*_RETRY_DELAYS_SECONDS, None):
                try:
                    return self._download_file(progress)
                except (OSError, ValueError) as error:
                    cause, is_transient = _classify_failure(error)
                if not is_transient or delay is None:
                    break
                time.sleep(delay)
        attempts = f" after {len(_RETRY_DELAYS_SECONDS) + 1} attempts" if is_transient else ""
        raise InputError(
            f"Could not download {self.url}{attempts}: {cause}.\n"
            f"Download the file manually and save it as {path}, or name a copy in dataset.path.",
            "dataset.loader",
        )

    def _download_file(self, progress: ProgressCallback | None) -> Path:
        import pooch

        pooch.get_logger().setLevel(logging.ERROR)
        downloader = pooch.HTTPDownloader(
            progressbar=_ProgressBarAdapter(progress) if progress else False,
            chunk_size=1 << 16,
            timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS),
        )
        pooch.retrieve(self.url, f"sha256:{self.sha256}", self.path.name, self.path.parent, downloader=downloader)
        return self.path


def _classify_failure(error: OSError | ValueError) -> tuple[str, bool]:
    """Return the cause of a failed download, and whether a retry may succeed."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        if status in (408, 429) or status >= 500:
            return f"the server is temporarily unavailable (HTTP {status}). Try again later", True
        if status in (404, 410):
            return f"the server no longer has this file (HTTP {status})", False
        return f"the server refused the request (HTTP {status})", False
    if isinstance(error, requests.RequestException):
        return f"the connection failed ({type(error).__name__})", True
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}", False
    return "its SHA-256 checksum differs from the published one", False


@dataclass
class _ProgressBarAdapter:
    """Implements the subset of tqdm's interface that pooch calls, and forwards it to `progress`."""

    progress: ProgressCallback
    total: int = 0
    downloaded_bytes: int = 0

    def update(self, byte_count: int) -> None:
        self.downloaded_bytes += byte_count
        self.progress(min(self.downloaded_bytes, self.total or self.downloaded_bytes), self.total)

    def reset(self) -> None:
        self.downloaded_bytes = 0

    def close(self) -> None:
        pass
