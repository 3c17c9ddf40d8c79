"""`serve` and the Prefect UI.

Servers are slow to start, so these tests share one. It begins with the history that version 0.2.0
stored. Each test makes its own runs, and its fixture starts the server again if another has
stopped it or changed its password. So they pass in any order, and this one needs the fewest starts.
"""

import asyncio
import contextlib
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pyarrow.parquet as pq
import pytest

from flows.prefect.ui.submissions import RetryWhenBusy
from mtflows import MtflowsError, stages
from storage.artifacts.output import writing
from storage.fs import files
from tests.browser import browser
from tests.chunk_store import new_store
from tests.cluster import Cluster, is_running, wait_until
from tests.corpora import parallel, write_lines, write_parallel
from tests.prefect_server import Serve
from tests.released.make_history import restore
from tests.s3_server import s3, s3_server

__all__ = ["browser", "new_store", "s3", "s3_server"]

EXAMPLE = Path(__file__).parents[2] / "examples" / "crawl_flow.py"
LOGIN = "ada", "correct-horse"
DAILY = 'flow = "sort"\ninput = "in"\nout = "sorted"\n[schedule]\ninterval = "{}"\n'
# A run's page draws its graph again and again, which would take a whole core.
FEW_FRAMES = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 500);
window.cancelAnimationFrame = clearTimeout;
"""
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
def server(tmp_path_factory):
    served = Serve(tmp_path_factory.mktemp("serve"))
    served.released = restore(served.folder)
    for name in ("daily", "paused", "gone", "edited", "stopped", "deleted", "changed", "copied"):
        (served.folder / "configs" / f"{name}.toml").write_text(DAILY.format("1d"))
    (served.folder / "configs" / "job.toml").write_text(
        'flow = "mapreduce"\ninput = "in"\nout = "job"'
    )
    yield served
    served.stop()


@pytest.fixture
def serve(server):
    return server.ensure()


@pytest.fixture
def guarded(server):
    return server.ensure(LOGIN)


@pytest.fixture(scope="module")
def window(browser):
    """One context caches the UI's scripts for all pages."""
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(120_000)
        context.add_init_script(FEW_FRAMES)
        yield context


@pytest.fixture
def page(window, serve):
    with window.new_page() as opened:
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


def names_in(zipped):
    return zipfile.ZipFile(io.BytesIO(zipped)).namelist()


def start_sleeper(serve, deployment, folder, out=None):
    """A run whose mapper sleeps, and the mapper's process."""
    mapper = shlex.join(["sh", "-c", 'echo $$ > "$0"; exec sleep 600', str(folder / "pid")])
    text = write_lines(folder / "in", "a")
    run = serve.launch(deployment, input=text, out=out or folder / "out", mapper=mapper).json()[
        "id"
    ]
    pid = wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text(), 240)
    return run, psutil.Process(int(pid))


def cancel_a_run(serve, deployment, folder, out=None):
    run, sleeper = start_sleeper(serve, deployment, folder, out)
    serve.api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}})
    assert serve.ending(run)["type"] == "CANCELLED"
    wait_until(lambda: not is_running(sleeper), 60)

    def states():
        return {task["state_type"] for task in serve.of_run("task_runs", run)}

    wait_until(lambda: states() == {"CANCELLED"}, pause=0.5)
    assert not [log["message"] for log in serve.of_run("logs", run) if log["level"] > 20]


def is_importing_prefect(process):
    with contextlib.suppress(psutil.Error):
        return "prefect.engine" in process.cmdline() and 0.2 < process.cpu_times().user < 1


def test_the_history_and_the_schedules_of_the_release_survive(serve):
    for name, stored in serve.released["deployments"].items():
        now = serve.api.get(serve.deployment(name)).json()
        assert now["id"] == stored["id"] and now["entrypoint"].startswith("flows.prefect.entry.")
        assert {each["id"]: each["active"] for each in now["schedules"]} == stored["schedules"]
        assert now["paused"] == (name == "sort/old-halted")
    run = serve.api.get(f"/flow_runs/{serve.released['run']}").json()
    assert f"/deployments/{run['deployment_id']}" == serve.deployment("sort/old-yearly")
    links = serve.links(run["id"])
    assert get(links["Download sorted.txt"]).text == "a\nb\n"
    assert "_manifest-000001.json" in names_in(
        get(links["Download the whole folder as zip"]).content
    )


def test_the_main_jobs_lead_the_list_of_deployments(page, serve):
    page.goto(f"{serve.url}/v2/deployments")
    page.get_by_text("Translate a text").first.wait_for()
    rows = page.get_by_role("row").all_inner_texts()
    assert "Train a translation system" in rows[1] and "Translate a text" in rows[2]


def test_the_form_refuses_half_a_corpus_in_its_own_words(page, serve):
    before = len(serve.runs("train"))
    submit(page, serve, "train/train", {"Output folder": "out", "Source text": "train.de"})
    page.get_by_text("Give both “Source text” and “Target text”").wait_for()
    assert len(serve.runs("train")) == before


def test_a_form_starts_with_what_it_needs_and_takes_a_stand_in(page, serve):
    refused = submit(page, serve, "lm/lm", {"Output folder": "out", "Saved counts": " "})
    assert "either text with “Text”, or saved counts" in refused["detail"]
    labels = page.locator("label").all_inner_texts()
    assert labels[labels.index("Output folder") + 1] == "Text"
    assert "--" not in page.locator("form").inner_text()
    later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
    form = {"state": later, "parameters": {"counts": "saved", "out": "out"}}
    assert serve.api.post(f"{serve.deployment('lm/lm')}/create_flow_run", json=form).is_success


def test_a_deployment_that_is_duplicated_in_the_browser_runs(page, serve, cli, tmp_path):
    original = serve.deployment("sort/copied")[-36:]
    page.goto(f"{serve.url}/v2/deployments/deployment/{original}/duplicate")
    page.wait_for_load_state("networkidle")  # The form starts afresh as its parts arrive.
    page.get_by_label("Name", exact=True).fill("a copy")
    with page.expect_response(lambda answer: answer.url.endswith("/api/deployments/")):
        page.get_by_role("button", name="Save").click()
    page.close()
    run = serve.launch("sort/a copy", out=tmp_path).json()["id"]
    assert serve.ending(run)["type"] == "COMPLETED" and cli("export", tmp_path).out == "a\nb\n"
    both = (serve.api.get(serve.deployment(f"sort/{name}")).json() for name in ("copied", "a copy"))
    assert len({each["global_concurrency_limit"]["id"] for each in both}) == 2


def test_a_browser_trains_a_system_and_opens_its_report(page, serve):
    source, target = write_parallel(serve.folder / "train", 300, tokenized=False)
    values = {"Output folder": "system\n", "Source text": f"{source} ", "Target text": target}
    run = submit(page, serve, "train/1 Train a translation system", values)["id"]
    page.goto("about:blank")
    assert serve.ending(run)["type"] == "COMPLETED"
    (serve.folder / "system" / "report.html").write_text("That of a later run")
    page.goto(f"{serve.url}/v2/runs/flow-run/{run}")
    open_summary(page, "train")
    assert "300 of 300" in page.get_by_role("row", name="Pairs trained on").inner_text()
    shown = wait_until(lambda: "Samples" in (text := page.inner_text("body")) and text, pause=0.2)
    assert shown.index("Output") < shown.index("Pairs trained on") < shown.index("Samples")
    assert "system.tmx" not in shown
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


def test_a_browser_sees_and_downloads_translations(page, serve, cli, raw):
    text = write_lines(serve.folder / "text.de", ["Der Hund läuft."] * 30)
    values = {"Output folder": "text.en", "System": raw.system, "Text": text}
    run = submit(page, serve, "decode/2 Translate a text", values)["id"]
    page.goto(f"{serve.url}/v2/runs/flow-run/{run}")
    page.get_by_text("The dog runs.").first.wait_for()
    assert serve.ending(run)["type"] == "COMPLETED"
    open_summary(page, "decode")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download translations.txt").click()
    assert Path(download.value.path()).read_text() == "The dog runs.\n" * 30

    again = "--input", write_lines(text, ["Die Katze läuft."]), "--out", serve.folder / "text.en"
    cli("decode", "--model", raw.system, *again)
    replaced = get(serve.links(run)["Download translations.txt"])
    assert replaced.status_code == 410 and "later run" in replaced.text


def test_a_bad_document_is_named_beside_the_download_of_the_good_ones(serve, raw, tmp_path):
    (site := tmp_path / "site").mkdir()
    write_lines(site / "good.txt", ["Der Hund läuft."])
    write_lines(site / "bad.json", ["{"])
    given = {"model": raw.system, "input": site, "out": tmp_path / "out"}
    run = serve.launch("documents/documents", **given).json()["id"]
    ending = serve.ending(run)
    assert ending["type"] == "FAILED" and "bad.json" in ending["message"]
    link = serve.links(run)["Download the files as zip"]
    write_lines(tmp_path / "out" / "private.txt", ["Not a translation"])
    with pytest.raises(MtflowsError, match=r"bad\.json"):
        stages.documents(**given)
    assert names_in(get(link).content) == ["good.txt"]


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
    before = len(serve.runs("lm"))
    refused = serve.launch("lm/lm", input="text", out=tmp_path, order=0)
    assert refused.is_client_error and "order" in refused.text and len(serve.runs("lm")) == before
    refused = serve.launch("decode/decode", model="system", input="new.po", out=tmp_path)
    assert refused.is_client_error and "3 Translate documents" in refused.text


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
    run = serve.run_on("sort", tmp_path)
    logs = serve.api.post("/logs/filter", json={}).text
    assert result.status == 1 and "no-such-file" in run["state"]["message"]
    assert "hunter2" not in result.err + json.dumps(run) + logs


def test_a_task_is_retried_after_a_passing_fault_of_storage(serve, cli, tmp_path):
    flags = "--input", write_lines(tmp_path / "in", "a"), "--out", tmp_path / "out"
    subprocess.run(
        [sys.executable, "-c", ONE_FAULT, "lm", *flags], env=serve.environment, check=True
    )
    run = serve.run_on("lm", tmp_path / "out")
    wait_until(
        lambda: (
            [(t["run_count"], t["state_type"]) for t in serve.of_run("task_runs", run["id"])]
            == [(2, "COMPLETED")]
        ),
        pause=0.5,
    )
    assert cli("check", tmp_path / "out").status == 0


def test_the_example_adds_its_stages_to_the_users_run_and_cluster(serve, new_store, cli, tmp_path):
    folder, pairs = new_store(1, 1).url, list(dict.fromkeys(parallel(500, tokenized=False)))
    test, domain = pairs[:20], [pair for pair in parallel(300, 1, False) if " hat " in pair[0]]
    records = [
        {"de": de, "en": en, "url": f"https://{'news' if at % 5 else 'spam'}.example/{at}"}
        for at, (de, en) in enumerate(pairs)
    ]
    for name, lines in {
        "crawl.jsonl": map(json.dumps, records),
        "test.tsv": map("\t".join, test),
        "domain.tsv": map("\t".join, domain),
    }.items():
        files.write_bytes(f"{folder}/{name}", "\n".join(lines).encode())
    # Users of Prefect often have a module of this name.
    program = shutil.copy(EXAMPLE, tmp_path / "flows.py")
    environment = serve.environment | {"PREFECT_API_URL": f"{serve.url}/api", "DO_NOT_TRACK": "1"}
    environment["FSSPEC_CONFIG_DIR"] = os.environ["FSSPEC_CONFIG_DIR"]
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        command = [sys.executable, program, folder, cluster.address]
        subprocess.run(command, env=environment, check=True)
        with cluster.client() as client:
            assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 50

    with files.reading(f"{folder}/training.parquet") as file:
        kept = pq.read_table(file).to_pylist()
    assert 100 < len(kept) < len(pairs) / 2 and all(each in records[20:] for each in kept)
    assert not any("spam" in each["url"] for each in kept)
    assert sum(" hat " in each["de"] for each in kept) > len(kept) / 2
    translated = cli(
        "translate", "--model", f"{folder}/system", stdin="Der Hund hat den Ball geholt."
    )
    assert translated.out == "The dog has fetched the ball.\n"
    [run] = serve.runs("crawl-to-system")

    def tasks():
        return {task["name"].partition("-")[0] for task in serve.of_run("task_runs", run["id"])}

    wait_until(lambda: {"drop_blocked_sites", "align", "phrases", "publish"} <= tasks(), pause=0.5)


def test_cancelling_a_run_stops_its_tasks_with_no_alarm(serve, tmp_path):
    cancel_a_run(serve, "mapreduce/mapreduce", tmp_path)


def test_after_a_kill_the_run_has_crashed_and_all_that_was_set_stands(serve, cli, tmp_path):
    def of_schedule(name):
        [identity] = serve.schedules(f"sort/{name}")
        return f"{serve.deployment(f'sort/{name}')}/schedules/{identity}"

    def parameters(name):
        return serve.api.get(serve.deployment(f"sort/{name}")).json()["parameters"]

    yearly, configs = {"schedule": {"cron": "0 3 1 1 *"}}, serve.folder / "configs"
    serve.api.post(f"{serve.deployment('sort/daily')}/schedules", json=[yearly])
    serve.api.patch(of_schedule("paused"), json={"active": False})
    serve.api.delete(of_schedule("stopped"))
    serve.api.delete(serve.deployment("sort/deleted"))
    for name in ("edited", "changed"):
        serve.api.patch(of_schedule(name), json=yearly)
        edited = parameters(name) | {"out": "elsewhere", "unique": True}
        serve.api.patch(serve.deployment(f"sort/{name}"), json={"parameters": edited})
    standing = {name: serve.schedules(f"sort/{name}") for name in ("daily", "edited", "stopped")}
    run, sleeper = start_sleeper(serve, "mapreduce/job", tmp_path)
    family = psutil.Process(serve.process.pid).children(recursive=True)
    serve.process.send_signal(signal.SIGKILL)
    serve.process.wait()
    wait_until(lambda: not any(map(is_running, [*family, sleeper])), 90)

    (configs / "gone.toml").unlink()
    (configs / "paused.toml").write_text(DAILY.format("1w"))
    (configs / "changed.toml").write_text(DAILY.format("1w").replace("sorted", "newer"))
    serve.start()
    assert serve.ending(run)["type"] == "CRASHED"
    limit = serve.api.get(serve.deployment("mapreduce/job")).json()["global_concurrency_limit"]
    assert limit["active_slots"] == 0
    assert {name: serve.schedules(f"sort/{name}") for name in standing} == standing
    assert list(map(len, standing.values())) == [2, 1, 0] and parameters("edited") == edited
    assert "set in the UI: its schedule, “Output folder”" in serve.log
    for name, is_active in ("paused", False), ("changed", True):
        [(active, schedule)] = serve.schedules(f"sort/{name}").values()
        assert (active, schedule["interval"]) == (is_active, 7 * 86400)
    assert "paused runs sort on request. Its schedule stays paused" in serve.log
    assert parameters("changed") == edited | {"out": str(serve.folder / "newer")}
    for name in ("gone", "deleted"):
        assert serve.api.get(f"/deployments/name/sort/{name}").status_code == 404


def test_ctrl_c_cancels_the_runs_and_leaves_no_process(serve, tmp_path):
    run, _ = start_sleeper(serve, "mapreduce/mapreduce", tmp_path)
    # Ctrl-C finds one run at work, and another that is still starting.
    serve.launch("sort/sort", input="in", out=tmp_path / "starting")
    wait_until(lambda: any(map(is_importing_prefect, psutil.Process(serve.process.pid).children())))
    family = serve.stop()
    assert serve.process.returncode == 0 and "Traceback" not in serve.log
    wait_until(lambda: not any(map(is_running, family)), 20)
    serve.ensure(LOGIN)
    assert serve.ending(run)["type"] == "CANCELLED"
    assert not serve.api.get(serve.deployment("sort/daily")).json()["paused"]


def test_a_password_guards_the_history_and_the_downloads(guarded):
    run = guarded.released["run"]
    for url in (guarded.links(run)["Download sorted.txt"], f"{guarded.url}/api/flow_runs/{run}"):
        assert get(url).status_code == get(url, auth=("ada", "wrong")).status_code == 401
        assert get(url, auth=LOGIN).status_code == 200


@contextlib.contextmanager
def another_serve(server, folder, **presets):
    """It uses the running server. Only it has these presets, and so only it takes their runs."""
    variables = {"PREFECT_API_URL": f"{server.url}/api", "PREFECT_API_AUTH_STRING": ":".join(LOGIN)}
    other = Serve(folder, **variables)
    for name, text in presets.items():
        (folder / "configs" / f"{name}.toml").write_text(text)
    try:
        other.start(LOGIN)
        yield other
    finally:
        other.stop()


def test_an_outside_server_runs_schedules_and_cancels_with_remote_stores(
    guarded, s3, new_store, cli, tmp_path
):
    def pause(name):
        other.api.post(f"{other.deployment(name)}/pause_deployment")

    corpus, counts = f"{new_store().url}/corpus", f"{s3}/counts"
    files.write_bytes(f"{corpus}/monday", b"b\na\n")
    job = f'flow = "mapreduce"\ninput = "{corpus}"\nout = "{s3}/job"\nreducers = 1\n'
    often = f'flow = "count"\ninput = "{corpus}"\nout = "{counts}"\n[schedule]\n'
    # The sixth field has the seconds.
    cron = often + 'cron = "* * * * * */5"\ntimezone = "Asia/Tokyo"\n'
    again = often.replace(counts, f"{counts}2") + 'interval = "5s"\n'
    with (
        Cluster(tmp_path / "cluster", workers=1) as cluster,
        another_serve(guarded, tmp_path / "other", remote=job, often=cron, again=again) as other,
    ):
        run = other.launch("mapreduce/remote", scheduler=cluster.address).json()["id"]
        wait_until(lambda: cli("export", f"{counts}2").out == "a\t1\nb\t1\n", 240, pause=0.5)
        pause("count/again")
        wait_until(lambda: cli("export", counts).out == "a\t1\nb\t1\n", 240, pause=0.5)
        assert other.ending(run)["type"] == "COMPLETED"
        files.write_bytes(f"{corpus}/tuesday", b"a\n")
        wait_until(lambda: cli("export", counts).out == "a\t2\nb\t1\n", 240, pause=0.5)
        pause("count/often")
        link = other.links(run)["Download the files as zip"]
        assert get(link).status_code == 401
        archive = zipfile.ZipFile(io.BytesIO(get(link, auth=LOGIN).content))
        cancel_a_run(other, "mapreduce/remote", tmp_path, f"{s3}/cancelled")
        with cluster.client() as client:
            assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert archive.namelist() == ["_SUCCESS", "part-00000"]
    assert archive.read("part-00000").split() == [b"a", b"b"]
    assert not [name for name in files.sizes(f"{s3}/cancelled") if "lock" in name or "part" in name]
    fired = [run for run in guarded.runs("count") if run["auto_scheduled"]]
    assert fired and not [run for run in fired if run["state_type"] in ("FAILED", "CRASHED")]
    assert guarded.api.get("/deployments/name/sort/daily").is_success
    assert not (other.folder / "prefect" / "prefect.db").exists()


def test_with_no_server_a_flow_runs_on_a_temporary_one(mtflows, cli, tmp_path):
    text, out = write_lines(tmp_path / "in", "ba"), tmp_path / "out"
    result = mtflows("sort", "--input", text, "--out", out, env=Serve(tmp_path).environment)
    assert "temporary Prefect server" in result.err and cli("export", out).out == "a\nb\n"
