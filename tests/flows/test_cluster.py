import json
import os
import shlex
import shutil
import subprocess

import pytest
from distributed import WorkerPlugin

from tests.cluster import Cluster
from tests.corpora import write_lines


def dying_plugin(prefix, mark):
    """Kills the first worker that starts a task whose name has `prefix`."""

    class Dying(WorkerPlugin):
        name = "dying"

        def transition(self, key, start, finish, **_):
            if finish == "executing" and prefix in str(key) and not os.path.exists(mark):
                os.mkdir(mark)
                os._exit(1)

    return Dying()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def test_a_running_cluster_trains_the_same_system(
    cli, cluster, trained, is_same_system, was_cut_up, tmp_path
):
    cluster.client().close()
    cli("train", *trained.flags, "--scheduler", cluster.address, "--out", tmp_path)
    assert was_cut_up(tmp_path) and is_same_system(tmp_path)


@pytest.mark.parametrize(
    "task", ["keep", "runs_of", "write_range"], ids=["map", "shuffle", "reduce"]
)
def test_a_worker_may_die_in_any_phase(cli, cluster, trained, tmp_path, task):
    count = "count", "--input", trained.test, "--order", 3, "--out"
    cli(*count, tmp_path / "local")
    with cluster.client() as client:
        client.register_plugin(dying_plugin(task, str(tmp_path / "died")))
    result = cli(*count, tmp_path / "remote", "--scheduler", cluster.address)
    cluster.add_worker()
    assert result.status == 0 and (tmp_path / "died").exists(), result.err
    assert cli("export", tmp_path / "remote").out == cli("export", tmp_path / "local").out


@pytest.mark.parametrize("victim", [False, True])
def test_served_tables_decode_as_local_ones(cli, cluster, trained, tmp_path, victim):
    text = write_lines(tmp_path / "text", trained.test.read_text().splitlines() * 20)
    decode = "decode", "--model", trained.system, "--input", text, "--nbest", 2, "--out"
    cli(*decode, tmp_path / "local", "--tables", "local")
    with cluster.client() as client:
        if victim:
            client.register_plugin(dying_plugin("translate_block", str(tmp_path / "died")))
    remote = "--scheduler", cluster.address, "--memory", "400MB"
    assert cli(*decode, tmp_path / "served", "--tables", "served", *remote).status == 0
    assert cli("export", tmp_path / "served").out == cli("export", tmp_path / "local").out
    statistics = json.loads(cli("inspect", tmp_path / "served", "--json").out)["statistics"]
    assert (tmp_path / "died").exists() if victim else statistics["remote_lookups"] > 0


def test_a_lost_scheduler_is_a_clear_error(mtflows, tmp_path):
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        mapper = shlex.join(["kill", "-9", str(cluster.scheduler.pid)])
        flags = "--input", write_lines(tmp_path / "in", "a"), "--out", tmp_path / "out", "--direct"
        result = mtflows("mapreduce", *flags, "--mapper", mapper, "--scheduler", cluster.address)
    assert result.status == 1 and f"scheduler at {cluster.address} was lost" in result.err
    assert "Traceback" not in result.err
    assert mtflows("mapreduce", *flags).status == 0


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_cluster_with_tls_admits_only_those_with_its_certificate(mtflows, tmp_path, monkeypatch):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mtflows"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    roles = {role: {"key": key, "cert": certificate} for role in ("scheduler", "worker", "client")}
    settings = {"require-encryption": True, "tls": {"ca-file": certificate, **roles}}
    (tmp_path / "dask.yaml").write_text(json.dumps({"distributed": {"comm": settings}}))
    stranger = dict(os.environ)
    monkeypatch.setenv("DASK_CONFIG", str(tmp_path / "dask.yaml"))
    with Cluster(tmp_path / "cluster", 1, ["--protocol", "tls"]) as cluster:
        flags = "--input", write_lines(tmp_path / "in", "ba"), "--out", tmp_path / "out", "--direct"
        refused = mtflows("sort", *flags, "--scheduler", cluster.address, env=stranger)
        assert refused.status == 1 and "Cannot reach" in refused.err
        assert mtflows("sort", *flags, "--scheduler", cluster.address).status == 0
    assert (
        cluster.address.startswith("tls://") and mtflows("export", tmp_path / "out").out == "a\nb\n"
    )
