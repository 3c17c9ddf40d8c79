"""`mtflows serve` on loopback, and the calls that tests make to its server."""

import json
import os
import re
import signal
import subprocess
import sys

import httpx
import psutil

from tests.cluster import wait_until

ENDED = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}


class Serve:
    def __init__(self, folder, **variables):
        self.folder = folder
        (folder / "configs").mkdir(parents=True, exist_ok=True)
        self.process = None
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
        self.environment |= {"PREFECT_HOME": str(folder / "prefect"), **variables}

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ensure(self, auth=None):
        """Running, and with this password or none. It is started again only if it must be."""
        if not (self.process and self.process.poll() is None and self.auth == auth):
            self.stop()
            self.environment.pop("PREFECT_SERVER_API_AUTH_STRING", None)
            if auth:
                self.environment["PREFECT_SERVER_API_AUTH_STRING"] = ":".join(auth)
            self.start(auth)
        return self

    def start(self, auth=None):
        self.auth = auth
        with (self.folder / "log").open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "flows", "serve", "--port", "0"],
                stderr=output,
                cwd=self.folder,
                env=self.environment,
                start_new_session=True,
            )
        wait_until(lambda: self.process.poll() is not None or "Ctrl-C" in self.log, 240, 0.2)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"http://[\d.:]+", self.log)[0]
        self.api = httpx.Client(base_url=f"{self.url}/api", auth=auth, trust_env=False, timeout=60)
        client = self.folder.name
        token = self.api.get(f"/csrf-token?client={client}").json()["token"]
        self.api.headers.update({"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": client})

    def stop(self):
        """Ctrl-C. Returns the processes that were running."""
        if not self.process or self.process.poll() is not None:
            return []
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

    def run_on(self, flow, out):
        [run] = (run for run in self.runs(flow) if run["parameters"].get("out") == str(out))
        return run

    def schedules(self, name):
        found = self.api.get(f"{self.deployment(name)}/schedules").json()
        return {each["id"]: (each["active"], each["schedule"]) for each in found}

    def ending(self, run):
        def state():
            found = self.api.get(f"/flow_runs/{run}").json()["state"]
            return found["type"] in ENDED and found

        return wait_until(state, 240, pause=0.5)

    def of_run(self, things, run):
        """Its "logs", "artifacts" or "task_runs"."""
        query = {things: {"flow_run_id": {"any_": [run]}}}
        return self.api.post(f"/{things}/filter", json=query).json()

    def links(self, run):
        """Those on the run's page, by their titles."""
        [summary] = (each for each in self.of_run("artifacts", run) if each["type"] == "markdown")
        found = re.findall(r"\*\*\[(.*?)\]\((.*?)\)", summary["data"])
        return {title: str(httpx.URL(self.url).join(url)) for title, url in found}
