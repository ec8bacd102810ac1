"""Downloads, from a server on loopback."""

import hashlib
import socket
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from forecast_cli.errors import InputError
from forecast_cli.loaders import jena
from forecast_cli.loaders.download import Download
from tests.data.support import get_next_times, get_warnings
from tests.loaders import synthetic_jena

ARCHIVE_NAME = "jena_climate_2009_2016.csv.zip"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A directory, and the loopback URL at which it is served."""
    directory = tmp_path / "served"
    directory.mkdir()
    monkeypatch.setenv("FORECAST_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        yield directory, f"http://127.0.0.1:{http_server.server_port}"
        http_server.shutdown()


def test_jena_loader_downloads_repairs_and_caches_data(server, monkeypatch):
    directory, base_url = server
    data = synthetic_jena.write_synthetic_jena(directory / ARCHIVE_NAME).read_bytes()
    monkeypatch.setattr(jena, "DOWNLOAD", Download(f"{base_url}/{ARCHIVE_NAME}", hashlib.sha256(data).hexdigest()))
    progress_calls = []
    dataset, options = jena.Jena().load(progress=lambda *counts: progress_calls.append(counts))

    assert 0 < progress_calls[0][0] < len(data) and progress_calls[-1] == (len(data), len(data))
    assert dataset.values.shape == (synthetic_jena.STEP_COUNT, 14)
    assert (dataset.get_column_names("target"), len(options.past), dataset.season) == (["T (degC)"], 13, 144)
    assert get_next_times(dataset, 1) == ["2017-01-01T00:10:00"]
    assert np.nanmin(dataset.values) > -100
    for warning in ("Dropped 327 rows", "544 absent steps as missing, in 5 gaps", '20 in "max. wv (m/s)"'):
        assert warning in get_warnings(dataset)
    (directory / ARCHIVE_NAME).unlink()
    assert jena.DOWNLOAD.fetch(None).read_bytes() == data


def test_fetch_discards_file_with_wrong_checksum(server, tmp_path):
    directory, base_url = server
    (directory / "a.csv").write_text("tampered")
    with pytest.raises(InputError, match="checksum"):
        Download(f"{base_url}/a.csv", "0" * 64).fetch(None)
    assert not list((tmp_path / "cache").iterdir())


def test_fetch_does_not_replace_edited_file(server, tmp_path):
    directory, base_url = server
    (directory / "a.csv").write_text("published")
    download = Download(f"{base_url}/a.csv", hashlib.sha256(b"published").hexdigest())
    download.fetch(None).write_text("edited")
    with pytest.raises(InputError, match=r"dataset\.path"):
        download.fetch(None)
    assert download.path.read_text() == "edited"
    download.path.write_text("")
    assert download.fetch(None).read_text() == "published"


@pytest.mark.parametrize(
    ("statuses", "message"),
    [([503, 429], None), ([503] * 3, "after 3 attempts.*temporarily unavailable .HTTP 503"), ([404], "no longer.*404")],
)
def test_fetch_retries_only_transient_http_errors(server, monkeypatch, statuses, message):
    directory, base_url = server
    (directory / "a.csv").write_text("published")
    pending_statuses, serve_file = list(statuses), SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(
        SimpleHTTPRequestHandler,
        "do_GET",
        lambda handler: handler.send_error(pending_statuses.pop(0)) if pending_statuses else serve_file(handler),
    )
    monkeypatch.setattr("forecast_cli.loaders.download._RETRY_DELAYS_SECONDS", (0, 0))
    download = Download(f"{base_url}/a.csv", hashlib.sha256(b"published").hexdigest())
    if message:
        with pytest.raises(InputError, match=message):
            download.fetch(None)
    else:
        assert download.fetch(None).read_text() == "published"
    assert not pending_statuses


def test_fetch_names_cache_path_if_connection_fails(server, tmp_path, monkeypatch):
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        start_time = time.monotonic()
        with pytest.raises(InputError) as error_info:
            Download(f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}/{ARCHIVE_NAME}", "0" * 64).fetch(None)
    assert time.monotonic() - start_time + sum(delays) < 5
    assert str(tmp_path / "cache" / ARCHIVE_NAME) in str(error_info.value)
