import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.cluster import is_running, wait_until
from tests.corpora import write_lines, write_parallel

CHROMIUM = shutil.which("chromium")
OFFLINE = ["background-networking", "component-update", "sync", "quic"]
ENDED = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}


class Serve:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        self.environment["PREFECT_HOME"] = str(folder / "prefect")

    def start(self):
        log, command = self.folder / "log", [sys.executable, "-m", "flows", "serve", "--port", "0"]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command,
                stderr=output,
                cwd=self.folder,
                env=self.environment,
                start_new_session=True,
            )
        wait_until(lambda: self.process.poll() is not None or "Ctrl-C" in log.read_text(), 240)
        assert self.process.poll() is None, log.read_text()
        self.url = re.search(r"http://[\d.:]+", log.read_text())[0]
        self.api = httpx.Client(base_url=f"{self.url}/api", trust_env=False, timeout=60)
        token = self.api.get("/csrf-token?client=test").json()["token"]
        self.api.headers.update({"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "test"})

    def stop(self):
        """Ctrl-C. Returns the processes that were running."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(120)
        return family

    def deployment(self, name):
        return f"/deployments/{self.api.get(f'/deployments/name/{name}').json()['id']}"

    def launch(self, name, **parameters):
        body = json.loads(json.dumps({"parameters": parameters}, default=str))
        return self.api.post(f"{self.deployment(name)}/create_flow_run", json=body)

    def runs(self, flow):
        query = {"flows": {"name": {"any_": [flow]}}, "sort": "EXPECTED_START_TIME_ASC"}
        return self.api.post("/flow_runs/filter", json=query).json()

    def ending(self, run):
        def state():
            found = self.api.get(f"/flow_runs/{run}").json()["state"]
            return found["type"] in ENDED and found

        return wait_until(state, 240, pause=0.5)


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    served = Serve(tmp_path_factory.mktemp("serve"))
    (served.folder / "configs").mkdir()
    served.start()
    yield served
    with contextlib.suppress(psutil.NoSuchProcess):
        served.stop()


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_a_browser_trains_a_system_from_the_form(serve, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    source, target = write_parallel(tmp_path / "train", 300, tokenized=False)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE)]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page()
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith(serve.url), lambda route: route.abort())
        identity = serve.deployment("train/train").rpartition("/")[2]
        page.goto(f"{serve.url}/v2/deployments/deployment/{identity}/run")
        for title, value in {
            "Output folder": tmp_path / "system",
            "Source text": source,
            "Target text": target,
            "Source language": "de",
        }.items():
            page.get_by_text(title).first.locator("xpath=following::textarea[1]").fill(f"{value}\n")
        with page.expect_response("**/create_flow_run") as created:
            page.get_by_role("button", name="Submit").click()
        run = created.value.json()["id"]
        assert serve.ending(run)["type"] == "COMPLETED"
        page.goto(f"{serve.url}/v2/runs/flow-run/{run}")
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("train-summary").first.click()
        expect(page.get_by_role("row", name="Pairs trained on")).to_contain_text(
            "300 of 300", timeout=60_000
        )
    tasks = serve.api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run]}}}).json()
    assert {"align", "phrases", "lm"} <= {task["name"] for task in tasks}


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
    [run] = serve.runs("sort")
    logs = serve.api.post("/logs/filter", json={}).text
    assert result.status == 1 and "no-such-file" in run["state"]["message"]
    assert "hunter2" not in result.err + json.dumps(run) + logs


def test_cancelling_a_run_stops_its_tasks(serve, tmp_path):
    mapper = shlex.join(["sh", "-c", 'echo $$ > "$0"; exec sleep 600', str(tmp_path / "pid")])
    text, out = write_lines(tmp_path / "in", "a"), tmp_path / "out"
    run = serve.launch("mapreduce/mapreduce", input=text, out=out, mapper=mapper).json()["id"]
    pid = wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    sleeper = psutil.Process(int(pid))
    serve.api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}})
    assert serve.ending(run)["type"] == "CANCELLED"
    wait_until(lambda: not is_running(sleeper), 60)


def test_after_a_restart_history_stays_and_a_schedule_picks_up_new_files(serve, cli):
    earlier = serve.launch("kmeans/kmeans", input="missing.csv", out="out", k=2).json()["id"]
    assert "missing.csv" in serve.ending(earlier)["message"]
    family = serve.stop()
    assert serve.process.returncode == 0 and "Traceback" not in (serve.folder / "log").read_text()
    wait_until(lambda: not any(map(is_running, family)), 20)

    (corpus := serve.folder / "corpus").mkdir()
    write_lines(corpus / "monday", ["a"])
    (serve.folder / "configs" / "often.toml").write_text(
        'flow = "count"\ninput = "corpus"\nout = "counts"\n'
        '[schedule]\ninterval = "5s"\ntimezone = "Asia/Tokyo"\n'
    )
    serve.start()
    assert [run["id"] for run in serve.runs("kmeans")] == [earlier]
    wait_until(lambda: cli("export", serve.folder / "counts").out == "a\t1\n", pause=0.5)
    write_lines(corpus / "tuesday", ["a b"])
    wait_until(lambda: cli("export", serve.folder / "counts").out == "a\t2\nb\t1\n", pause=0.5)
    assert not [run for run in serve.runs("count") if run["state_type"] in ("FAILED", "CRASHED")]


def test_with_no_server_a_flow_runs_on_a_temporary_one(serve, mtflows, tmp_path):
    serve.stop()
    text, out = write_lines(tmp_path / "in", "ba"), tmp_path / "out"
    result = mtflows("sort", "--input", text, "--out", out, env=serve.environment)
    assert "temporary Prefect server" in result.err and mtflows("export", out).out == "a\nb\n"
