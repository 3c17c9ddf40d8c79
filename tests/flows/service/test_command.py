import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection

import httpx
import pytest

from flows.listening import listen
from mtflows import Translator

KEY = "never-to-be-logged"
CALL = {"q": "Der Hund läuft.", "source": "de", "target": "en", "api_key": KEY}


@contextlib.contextmanager
def running(*flags):
    command = [sys.executable, "-m", "flows", "api", "--port", "0", *map(str, flags)]
    options = {
        "stderr": subprocess.PIPE,
        "text": True,
        "env": os.environ | {"MTFLOWS_API_KEY": KEY},
    }
    with subprocess.Popen(command, **options) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=200, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


def test_what_was_acknowledged_survives_a_kill(own):
    with running("--model", own, "--learn") as (process, client):
        assert client.post("/suggest", json=CALL | {"s": "Off it trots."}).json()["success"]
        process.kill()
    assert Translator(own).translate([CALL["q"]]) == ["Off it trots."]


def test_ctrl_c_stops_it_quietly_and_no_key_is_logged(german):
    with running("--model", german, "--allow-origin", "https://Other.example:443/") as started:
        process, client = started
        allowed = {"Origin": "https://other.example"}
        assert client.post("/translate", params=CALL, headers=allowed).status_code == 200
        assert client.post("/translate", params=CALL | {"api_key": f"{KEY}?"}).status_code == 403
        lines = "\n".join(f"Der Hund {at} läuft im Park." for at in range(8000))
        with contextlib.closing(HTTPConnection("127.0.0.1", client.base_url.port)) as waiting:
            waiting.request("POST", "/translate", json.dumps(CALL | {"q": lines}))
            assert client.post("/translate", json=CALL).status_code == 200
            process.send_signal(signal.SIGINT)
            assert waiting.getresponse().status == 503
        assert process.stderr.read() == "It writes nothing. Ctrl-C stops.\nStopped.\n"
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--host", "0.0.0.0"], "needs an API key"),
        (["--api-key", " "], "--api-key is empty"),
        (["--allow-origin", "*"], "scheme and host"),
        (["--allow-origin", "other.example"], "scheme and host"),
    ],
)
def test_an_unsafe_start_is_refused(cli, tmp_path, flags, told):
    result = cli("api", "--model", tmp_path, "--port", 0, *flags)
    assert result.status == 2 and told in result.err


def test_a_port_in_use_is_named(cli, german):
    listener, url = listen("127.0.0.1", 0)
    with listener:
        result = cli("api", "--model", german, "--port", url.rpartition(":")[2])
    assert result.status == 1 and "in use. Choose another --port" in result.err
