"""The flows as Python functions, outside a Prefect run. `test_serve.py` runs them within one."""

import inspect
import pickle
import subprocess
import sys

import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

from flows import catalog
from mtflows import MtflowsError, signatures, stages
from tests.corpora import write_lines


def rows(result, *format):
    return pa.Table.from_batches(result.batches(*format)).to_pylist()


@pytest.fixture
def text(tmp_path):
    return write_lines(tmp_path / "text", ["b a", "a"])


@pytest.mark.parametrize("flow", catalog.FLOWS)
def test_a_flows_flags_are_its_keywords(flow):
    stage = getattr(stages, flow.replace("-", "_"))
    assert (
        inspect.signature(stage).parameters.keys()
        >= catalog.load(flow).Parameters.model_fields.keys()
    )


def test_the_stub_for_editors_is_up_to_date():
    assert signatures.STUB.read_text() == signatures.stub(), "Run `make stubs`."
    assert "input: Url | Sequence[Url] = ..." in signatures.stub()


def test_a_result_has_its_statistics_and_rows_and_feeds_the_next_stage(engine, text, tmp_path):
    ordered = stages.sort(input=text, out=tmp_path / "sorted", engine=engine)
    assert rows(ordered) == [{"text": "a"}, {"text": "b a"}]
    config = write_lines(tmp_path / "count.toml", ["order = 2", "min-count = 9"])
    counts = stages.count(input=[ordered], out=tmp_path / "counts", config=config, min_count=0)
    counts = pickle.loads(pickle.dumps(counts))
    assert (counts.url, counts.statistics["words"]) == (str(tmp_path / "counts"), 3)
    assert {row["ngram"]: row["count"] for row in rows(counts)} == {"a": 2, "b": 1, "b a": 1}
    counts.export(tmp_path / "top.tsv", top=1)
    assert (tmp_path / "top.tsv").read_text() == "a\t2\n"
    stages.sort(input=text, out=ordered, reverse=True, engine=engine)
    with pytest.raises(MtflowsError, match="has been replaced"):
        ordered.batches()


def test_a_systems_tables_have_typed_columns(cli, trained):
    system = stages.Result.open(trained.system)
    with pytest.raises(MtflowsError, match=r"Take one of its parts: .*phrases"):
        system.batches()
    for part, columns in ("phrases", ("source", "target")), ("lm0", ("ngram",)):
        exported = cli("export", trained.system, "--part", part).out
        found = rows(system.part(part))
        assert len(found) == sum(" ||| " in line or "\t" in line for line in exported.split("\n"))
        assert " ||| ".join(found[-1][name] for name in columns) in exported
    assert found[0]["log_probability"] < 0 and found[-1]["backoff"] is None
    assert all(0 < score <= 1 for score in rows(system.part("phrases"))[0]["scores"][:4])


def test_a_mistake_is_named_as_a_keyword(engine, text, tmp_path):
    with pytest.raises(MtflowsError, match="Did you mean min_count"):
        stages.count(input=text, out=tmp_path / "out", min_cuont=2)
    text.write_bytes(b"Gr\xf6\xdfe\n")
    with pytest.raises(MtflowsError, match="with encoding"):
        stages.count(input=text, out=tmp_path / "out", engine=engine)


def test_a_stage_uses_the_callers_cluster_also_from_its_only_thread(text, tmp_path):
    options = {"processes": False, "host": "127.0.0.1", "protocol": "tcp://"}
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, dashboard_address="127.0.0.1:0", **options
        ) as cluster,
        Client(cluster) as client,
    ):
        stages.sort(input=text, out=tmp_path / "first")
        assert (before := cluster.scheduler.n_tasks) > 0
        within = client.submit(stages.sort, input=text, out=tmp_path / "second").result(60)
        assert len(rows(within)) == 2 and cluster.scheduler.n_tasks > before + 1


def test_a_stage_needs_no_prefect_and_leaves_the_users_own_flows_alone(text, tmp_path):
    write_lines(tmp_path / "flows.py", ["OWN = True"])
    program = (
        "import sys, flows, mtflows\n"
        "result = mtflows.stages.sort(input='text', out='out')\n"
        "print(next(result.batches())[0][0], sys.modules['flows'].OWN, 'prefect' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"a True False\n", b"")
