"""Inputs over HTTP, from a server on loopback that fails as it is told to."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from storage.errors import InputError
from storage.fs import files, web
from tests.mtcore.corpus.test_inputs import TEXT, zipped


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next step of the server's script: a status, or a way to answer."""

    def do_GET(self):
        server = self.server
        step = server.script.pop(0) if server.script else "whole"
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        server.asked.append((self.path, start))
        status = step if isinstance(step, int) else 206 if start else 200
        body = b"" if isinstance(step, int) else server.body[start:]
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"new"' if step == "changed" else '"old"')
        self.send_header("Location", "/moved?key=c%2Fd")
        if status == 206:
            size = len(server.body)
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        self.end_headers()
        self.wfile.write(body[:1000] if step in ("cut", "stall") else body)
        if step == "stall":
            server.ended.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(web, "PAUSES", (0.0,) * 3)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as started:
        started.script, started.asked, started.ranges, started.body = [], [], True, TEXT
        started.url, started.ended = f"http://127.0.0.1:{started.server_port}", threading.Event()
        threading.Thread(target=started.serve_forever, args=(0.01,)).start()
        yield started
        started.ended.set()
        started.shutdown()


def test_a_download_resumes_for_as_long_as_it_gains(server):
    server.script = [503, "cut", 429, 502, *["cut"] * 5]
    assert files.read_bytes(server.url + "/x") == TEXT
    assert [start for _, start in server.asked] == [0, 0, 1000, 1000, *range(1000, 7000, 1000)]


def test_a_stall_is_retried_also_on_a_server_without_ranges(server, monkeypatch):
    monkeypatch.setattr(web, "STALL_SECONDS", 1)
    server.script, server.ranges = ["stall"], False
    assert files.read_bytes(server.url + "/x") == TEXT


def test_two_editions_of_a_file_are_never_mixed(server):
    server.script = ["cut", "changed"]
    with pytest.raises(InputError, match="changed while it was downloaded"):
        files.read_bytes(server.url + "/x")


@pytest.mark.parametrize(
    ("name", "body"),
    [("x.gz", gzip.compress(TEXT)), ("x.zip", zipped({"x": TEXT}))],
    ids=["gz", "zip"],
)
def test_a_signed_url_is_sent_as_given(server, cli, tmp_path, name, body):
    server.script, server.body, path = [302], body, f"/a%2Fb/{name}?key=a%2fb%3D+[1]*&to=/"
    assert cli("sort", "--input", server.url + path, "--out", tmp_path / "out").status == 0
    assert cli("export", tmp_path / "out").out.encode().split(b"\n")[:-1] == sorted(
        TEXT.splitlines()
    )
    assert [asked for asked, _ in server.asked] == [path, "/moved?key=c%2Fd"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [([403], "403 Forbidden"), ([404], "404"), ([503] * 4, "503"), (["cut"] * 9, "cut short")],
)
def test_a_failure_is_one_message_with_the_url_and_the_cause(server, cli, tmp_path, script, cause):
    server.script, server.ranges = list(script), False
    result = cli("sort", "--input", f"{server.url}/x?key=secret", "--out", tmp_path / "out")
    assert result.status == 1 and "Traceback" not in result.err and "secret" not in result.err
    assert f"{server.url}/x" in result.err and cause in result.err
