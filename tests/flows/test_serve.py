"""`serve` and the Prefect UI. Servers are slow to start, so these tests share one, in order."""

import asyncio
import contextlib
import io
import json
import re
import shlex
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from flows.prefect.ui.submissions import RetryWhenBusy
from storage.artifacts.output import writing
from storage.fs import files
from tests.browser import browser, page_within
from tests.chunk_store import new_store
from tests.cluster import Cluster, is_running, wait_until
from tests.corpora import write_lines, write_parallel
from tests.prefect_server import Serve
from tests.s3_server import s3, s3_server

__all__ = ["browser", "new_store", "s3", "s3_server"]

LOGIN = "ada", "correct-horse"
DAILY = 'flow = "sort"\ninput = "in"\nout = "sorted"\n[schedule]\ninterval = "{}"\n'
ONE_FAULT = """
from flows.main import main
from storage.fs import files

write, faults = files.write_bytes, [ConnectionResetError()]

def flaky(url, *arguments, **options):
    if "/data-" in url and faults:
        raise faults.pop()
    write(url, *arguments, **options)

files.write_bytes = flaky
main()
"""


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    served = Serve(tmp_path_factory.mktemp("serve"))
    for name in ("daily", "paused", "gone"):
        (served.folder / "configs" / f"{name}.toml").write_text(DAILY.format("1d"))
    (served.folder / "configs" / "job.toml").write_text(
        'flow = "mapreduce"\ninput = "in"\nout = "job"'
    )
    served.start()
    yield served
    served.stop()


@pytest.fixture
def page(browser, serve):
    """An open page goes on drawing the run's graph, which takes a whole core."""
    with page_within(browser, serve.url) as opened:
        yield opened


def submit(page, serve, deployment, values):
    """Fill in a form, and give the server's answer."""
    page.goto(f"{serve.url}/v2/deployments/deployment/{serve.deployment(deployment)[-36:]}/run")
    for title, value in values.items():
        page.get_by_text(re.compile(f"^{title}")).first.locator(
            "xpath=following::textarea[1]"
        ).fill(str(value))
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    return created.value.json()


def open_summary(page, flow):
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text(f"{flow}-summary", exact=True).last.click()


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=120, **options)


def start_sleeper(serve, deployment, folder):
    """A run whose mapper sleeps, and the mapper's process."""
    mapper = shlex.join(["sh", "-c", 'echo $$ > "$0"; exec sleep 600', str(folder / "pid")])
    text = write_lines(folder / "in", "a")
    run = serve.launch(deployment, input=text, out=folder / "out", mapper=mapper).json()["id"]
    pid = wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text(), 240)
    return run, psutil.Process(int(pid))


def is_importing_prefect(process):
    with contextlib.suppress(psutil.Error):
        return "prefect.engine" in process.cmdline() and 0.2 < process.cpu_times().user < 1


def test_the_main_jobs_lead_the_list_of_deployments(page, serve):
    page.goto(f"{serve.url}/v2/deployments")
    page.get_by_text("Translate a text").first.wait_for()
    rows = page.get_by_role("row").all_inner_texts()
    assert "Train a translation system" in rows[1] and "Translate a text" in rows[2]


def test_the_form_refuses_half_a_corpus_in_its_own_words(page, serve):
    submit(page, serve, "train/train", {"Output folder": "out", "Source text": "train.de"})
    page.get_by_text("Give both “Source text” and “Target text”").wait_for()
    assert serve.runs("train") == []


def test_a_browser_trains_a_system_and_opens_its_report(page, serve):
    source, target = write_parallel(serve.folder / "train", 300, tokenized=False)
    values = {"Output folder": "system\n", "Source text": f"{source} ", "Target text": target}
    run = submit(page, serve, "train/1 Train a translation system", values)["id"]
    assert serve.ending(run)["type"] == "COMPLETED"
    (serve.folder / "system" / "report.html").write_text("That of a later run")
    page.goto(f"{serve.url}/v2/runs/flow-run/{run}")
    open_summary(page, "train")
    assert "300 of 300" in page.get_by_role("row", name="Pairs trained on").inner_text()
    page.get_by_role("link", name="Open the report").click()
    page.get_by_role("heading", name="Training report").wait_for()

    tasks = {task["id"]: task for task in serve.of_run("task_runs", run)}
    edges = {
        (tasks[source["id"]]["name"], task["name"])
        for task in tasks.values()
        for source in task["task_inputs"]["inputs"]
    }
    assert {("trim", "align"), ("trim", "lm"), ("align", "phrases"), ("lm", "system")} <= edges
    assert not {("align", "lm"), ("lm", "align")} & edges
    assert any("(step 2 of " in log["message"] for log in serve.of_run("logs", run))


def test_a_browser_sees_and_downloads_translations(page, serve, cli):
    text = write_lines(serve.folder / "text.de", ["Der Hund läuft."] * 30)
    values = {"Output folder": "text.en", "System": "system", "Text": text}
    run = submit(page, serve, "decode/2 Translate a text", values)["id"]
    page.goto(f"{serve.url}/v2/runs/flow-run/{run}")
    page.get_by_text("The dog runs.").first.wait_for()
    assert serve.ending(run)["type"] == "COMPLETED"
    open_summary(page, "decode")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download translations.txt").click()
    assert Path(download.value.path()).read_text() == "The dog runs.\n" * 30

    again = "--input", write_lines(text, ["Die Katze läuft."]), "--out", serve.folder / "text.en"
    cli("decode", "--model", serve.folder / "system", *again)
    replaced = get(serve.links(run)["Download translations.txt"])
    assert replaced.status_code == 410 and "later run" in replaced.text


def test_a_run_waits_for_its_folder_and_a_failure_is_told_once(page, serve, tmp_path):
    with writing(str(tmp_path)):
        run = serve.launch("kmeans/kmeans", input="missing.csv", out=tmp_path, k=2).json()["id"]
        page.goto(f"{serve.url}/v2/runs/flow-run/{run}")
        page.get_by_text("Waiting for another run").wait_for()
    assert "missing.csv" in serve.ending(run)["message"]
    page.get_by_text("missing.csv does not exist").first.wait_for()
    [error] = (log["message"] for log in serve.of_run("logs", run) if log["level"] > 20)
    assert "Traceback" not in error


def test_a_double_click_makes_one_run(serve):
    later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
    url = f"{serve.deployment('grammar/grammar')}/create_flow_run"
    for name in ("first", "first", "second"):
        form = {"name": name, "state": later, "parameters": {"input": "in", "out": "out"}}
        assert serve.api.post(url, json=form).is_success
    assert sorted(run["name"] for run in serve.runs("grammar")) == ["first", "second"]


def test_a_request_that_finds_the_database_busy_is_made_again():
    bodies = []

    async def busy_twice(scope, receive, send):
        bodies.append((await receive())["body"])
        await send({"type": "http.response.start", "status": 201 if bodies[2:] else 503})
        await send({"type": "http.response.body"})
        if not bodies[2:]:
            raise RuntimeError("database is locked")

    async def post():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(RetryWhenBusy(busy_twice))
        ) as client:
            return await client.post("http://127.0.0.1/", content=b"form")

    # Playwright has an event loop running in this thread.
    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, post()).result().status_code == 201
    assert bodies == [b"form"] * 3


def test_a_bad_value_is_refused_before_a_run_starts(serve, tmp_path):
    refused = serve.launch("lm/lm", input="text", out=tmp_path, order=0)
    assert refused.is_client_error and "order" in refused.text and serve.runs("lm") == []


def test_another_site_cannot_start_a_run(serve):
    url = f"{serve.url}/api{serve.deployment('mapreduce/mapreduce')}/create_flow_run"
    with httpx.Client(trust_env=False) as stranger:
        assert stranger.post(url, json={}).status_code == 403
    for header in ({"Origin": "http://elsewhere.invalid"}, {"Host": "elsewhere.invalid"}):
        answer = serve.api.get("/csrf-token?client=other", headers=header)
        assert answer.status_code == 403 and "access-control-allow-origin" not in answer.headers


def test_listening_beyond_loopback_needs_a_password(serve, mtflows):
    refused = mtflows("serve", "--host", "0.0.0.0", "--port", 0, env=serve.environment, timeout=120)
    assert refused.status == 2 and "PREFECT_SERVER_API_AUTH_STRING" in refused.err


def test_an_ad_hoc_run_shows_up_without_its_password(serve, mtflows, tmp_path):
    text = serve.url.replace("//", "//user:hunter2@") + "/api/no-such-file.txt"
    result = mtflows("sort", "--input", text, "--out", tmp_path, env=serve.environment)
    [run] = (run for run in serve.runs("sort") if not run["deployment_id"])
    logs = serve.api.post("/logs/filter", json={}).text
    assert result.status == 1 and "no-such-file" in run["state"]["message"]
    assert "hunter2" not in result.err + json.dumps(run) + logs


def test_a_task_is_retried_after_a_passing_fault_of_storage(serve, cli, tmp_path):
    flags = "--input", write_lines(tmp_path / "in", "a"), "--out", tmp_path / "out"
    subprocess.run(
        [sys.executable, "-c", ONE_FAULT, "lm", *flags], env=serve.environment, check=True
    )
    [run] = serve.runs("lm")
    wait_until(
        lambda: (
            [(t["run_count"], t["state_type"]) for t in serve.of_run("task_runs", run["id"])]
            == [(2, "COMPLETED")]
        ),
        pause=0.5,
    )
    assert cli("check", tmp_path / "out").status == 0


def test_cancelling_a_run_stops_its_tasks_with_no_alarm(serve, tmp_path):
    run, sleeper = start_sleeper(serve, "mapreduce/mapreduce", tmp_path)
    serve.api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}})
    assert serve.ending(run)["type"] == "CANCELLED"
    wait_until(lambda: not is_running(sleeper), 60)
    wait_until(lambda: {t["state_type"] for t in serve.of_run("task_runs", run)} == {"CANCELLED"})
    assert not [log["message"] for log in serve.of_run("logs", run) if log["level"] > 20]


def test_after_a_kill_the_run_has_crashed_and_schedules_stand(serve, cli, tmp_path):
    def schedules(name):
        found = serve.api.get(f"{serve.deployment(f'sort/{name}')}/schedules").json()
        return {each["id"]: (each["active"], each["schedule"]) for each in found}

    added = [{"schedule": {"cron": "0 3 1 1 *"}, "active": True}]
    serve.api.post(f"{serve.deployment('sort/daily')}/schedules", json=added)
    [paused], daily = schedules("paused"), schedules("daily")
    serve.api.patch(f"{serve.deployment('sort/paused')}/schedules/{paused}", json={"active": False})
    run, sleeper = start_sleeper(serve, "mapreduce/job", tmp_path)
    family = psutil.Process(serve.process.pid).children(recursive=True)
    serve.process.send_signal(signal.SIGKILL)
    serve.process.wait()
    wait_until(lambda: not any(map(is_running, [*family, sleeper])), 90)

    configs, corpus = serve.folder / "configs", serve.folder / "corpus"
    corpus.mkdir()
    write_lines(corpus / "monday", ["a"])
    (configs / "gone.toml").unlink()
    (configs / "paused.toml").write_text(DAILY.format("1w"))
    (configs / "often.toml").write_text(
        'flow = "count"\ninput = "corpus"\nout = "counts"\n'
        '[schedule]\ninterval = "5s"\ntimezone = "Asia/Tokyo"\n'
    )
    serve.start()
    assert serve.ending(run)["type"] == "CRASHED"
    limit = serve.api.get(serve.deployment("mapreduce/job")).json()["global_concurrency_limit"]
    assert limit["active_slots"] == 0
    assert schedules("daily") == daily and len(daily) == 2
    active, schedule = schedules("paused")[paused]
    assert not active and schedule["interval"] == 7 * 86400 and "stays paused" in serve.log
    assert serve.api.get("/deployments/name/sort/gone").status_code == 404
    wait_until(lambda: cli("export", serve.folder / "counts").out == "a\t1\n", pause=0.5)
    write_lines(corpus / "tuesday", ["a b"])
    wait_until(lambda: cli("export", serve.folder / "counts").out == "a\t2\nb\t1\n", pause=0.5)
    assert not [run for run in serve.runs("count") if run["state_type"] in ("FAILED", "CRASHED")]


def test_after_ctrl_c_history_stays_and_a_password_guards_it(serve, tmp_path):
    [trained] = serve.runs("train")
    run, _ = start_sleeper(serve, "mapreduce/mapreduce", tmp_path)
    # Ctrl-C finds one run at work, and others that are still starting.
    for out in "ab":
        serve.launch("sort/sort", input="in", out=out)
    wait_until(lambda: any(map(is_importing_prefect, psutil.Process(serve.process.pid).children())))
    family = serve.stop()
    assert serve.process.returncode == 0 and "Traceback" not in serve.log
    wait_until(lambda: not any(map(is_running, family)), 20)

    (serve.folder / "configs" / "often.toml").unlink()
    serve.environment["PREFECT_SERVER_API_AUTH_STRING"] = ":".join(LOGIN)
    serve.start(LOGIN)
    assert serve.ending(run)["type"] == "CANCELLED"
    assert not serve.api.get(serve.deployment("sort/daily")).json()["paused"]
    report = serve.links(trained["id"])["Open the report"]
    for url in (report, f"{serve.url}/api/flow_runs/{trained['id']}"):
        assert get(url).status_code == get(url, auth=("ada", "wrong")).status_code == 401
        assert get(url, auth=LOGIN).status_code == 200


def test_serve_uses_a_configured_server_a_cluster_and_remote_stores(serve, s3, new_store, tmp_path):
    out, text = f"{new_store().url}/job", f"{s3}/text"
    files.write_bytes(text, b"b\na\n")
    variables = {"PREFECT_API_URL": f"{serve.url}/api", "PREFECT_API_AUTH_STRING": ":".join(LOGIN)}
    other = Serve(tmp_path / "other", **variables)
    # Only this `serve` has the preset, and so only it takes the run.
    preset = f'flow = "mapreduce"\ninput = "{text}"\nout = "{out}"\nreducers = 1'
    (other.folder / "configs" / "remote.toml").write_text(preset)
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        try:
            other.start(LOGIN)
            run = other.launch("mapreduce/remote", scheduler=cluster.address).json()["id"]
            assert other.ending(run)["type"] == "COMPLETED"
            link = other.links(run)["Download the files as zip"]
            assert get(link).status_code == 401
            archive = zipfile.ZipFile(io.BytesIO(get(link, auth=LOGIN).content))
        finally:
            other.stop()
        with cluster.client() as client:
            assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert archive.namelist() == ["_SUCCESS", "part-00000"]
    assert archive.read("part-00000").split() == [b"a", b"b"]
    assert serve.api.get("/deployments/name/sort/daily").is_success
    assert not (other.folder / "prefect" / "prefect.db").exists()


def test_with_no_server_a_flow_runs_on_a_temporary_one(serve, mtflows, tmp_path):
    serve.stop()
    text, out = write_lines(tmp_path / "in", "ba"), tmp_path / "out"
    result = mtflows("sort", "--input", text, "--out", out, env=serve.environment)
    assert "temporary Prefect server" in result.err and mtflows("export", out).out == "a\nb\n"
