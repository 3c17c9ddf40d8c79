"""An S3 server on loopback. A test file gets it with `from tests.s3_server import s3, s3_server`.

To use another server that you run, such as SeaweedFS, set MTFLOWS_TEST_S3 to its endpoint. It must
accept the key and the secret below.
"""

import json
import logging
import os
import uuid
from collections.abc import Iterator

import fsspec
import fsspec.config
import pytest

KEY = SECRET = "mtflows-tests"


@pytest.fixture(scope="session")
def s3_server() -> Iterator[str]:
    """The server's endpoint."""
    if endpoint := os.environ.get("MTFLOWS_TEST_S3"):
        yield endpoint
        return
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_server: str, monkeypatch: pytest.MonkeyPatch) -> str:
    """The URL of a new bucket, for this process and those that it starts from now on."""
    options = {
        "key": KEY,
        "secret": SECRET,
        "endpoint_url": s3_server,
        "client_kwargs": {"region_name": "us-east-1"},
        "config_kwargs": {"proxies": {}},
    }
    # No client may look for credentials or an endpoint anywhere else.
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("FSSPEC_S3", json.dumps(options))
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    bucket = f"test-{uuid.uuid4().hex}"
    fsspec.filesystem("s3").call_s3("create_bucket", Bucket=bucket)
    return f"s3://{bucket}"
