"""Store what `serve` keeps: python -m tests.released.make_history NAME.tar.xz

The sample has TOML files, a finished run with its result, and schedules that were paused or added
in the UI. Prefect's database is stored as SQL, with stand-ins for the folder and the host.
"""

import contextlib
import json
import shutil
import socket
import sqlite3
import tarfile
from pathlib import Path

from tests.corpora import write_lines
from tests.prefect_server import Serve
from tests.released.make_sample import store

FOLDER, HOST = "/sample", "sample-host"
PRESET = 'flow = "sort"\ninput = "in"\nout = "{}"\n[schedule]\ncron = "0 2 1 1 *"\n'


def build():
    folder = Path("served").absolute()
    serve = Serve(folder)
    write_lines(folder / "in", "ba")
    for name in ("yearly", "paused", "halted"):
        (folder / "configs" / f"old-{name}.toml").write_text(PRESET.format(name))
    serve.start()
    try:
        run = serve.launch("sort/old-yearly").json()["id"]
        assert serve.ending(run)["type"] == "COMPLETED"
        added = [{"schedule": {"cron": "0 3 1 1 *"}, "active": True}]
        serve.api.post(f"{serve.deployment('sort/old-yearly')}/schedules", json=added)
        schedules = f"{serve.deployment('sort/old-paused')}/schedules"
        [paused] = serve.api.get(schedules).json()
        serve.api.patch(f"{schedules}/{paused['id']}", json={"active": False})
        serve.api.post(f"{serve.deployment('sort/old-halted')}/pause_deployment")
        names = ["sort/old-yearly", "sort/old-paused", "sort/old-halted", "train/train"]
        stored = {name: serve.api.get(serve.deployment(name)).json() for name in names}
    finally:
        serve.stop()
    with contextlib.closing(sqlite3.connect(folder / "prefect/prefect.db")) as database:
        Path("history.sql").write_text("\n".join(database.iterdump()))
    for name in ("configs", "yearly", "prefect/mtflows-results"):
        shutil.copytree(folder / name, name)
    shutil.move(folder / "in", "in")
    shutil.rmtree(folder)
    kept = {
        name: {"id": each["id"], "schedules": {s["id"]: s["active"] for s in each["schedules"]}}
        for name, each in stored.items()
    }
    Path("expected.json").write_text(json.dumps({"run": run, "deployments": kept}))
    _replace(Path(), {str(folder): FOLDER, **_quoted(socket.gethostname(), HOST)})


def restore(folder):
    """Make `folder` the one that the release served from. Gives the ids that it had stored."""
    with tarfile.open(Path(__file__).with_name("history-0.2.0.tar.xz")) as tar:
        tar.extractall(folder, filter="data")
    _replace(folder, {FOLDER: str(folder), **_quoted(HOST, socket.gethostname())})
    with contextlib.closing(sqlite3.connect(folder / "prefect/prefect.db")) as database:
        database.executescript((folder / "history.sql").read_text())
    return json.loads((folder / "expected.json").read_text())


def _quoted(old, new):
    """A short name of a host may also be part of other words."""
    return {f'"{old}{end}': f'"{new}{end}' for end in '" '}


def _replace(folder, replacements):
    for path in [folder / "history.sql", *folder.glob("prefect/mtflows-results/*/result.json")]:
        text = path.read_text()
        for old, new in replacements.items():
            text = text.replace(old, new)
        path.write_text(text)


if __name__ == "__main__":
    store(build)
