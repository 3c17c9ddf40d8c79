import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from flows import catalog
from flows.cli.summary import Summary
from flows.prefect.deploying.presets import read_presets
from flows.prefect.forms import form_schema
from flows.prefect.markdown import summary_markdown
from tests.corpora import write_lines, zipfian

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("command", [*catalog.FLOWS, *catalog.TOOLS])
def test_help_has_an_example(cli, command):
    result = cli(command, "--help")
    assert result.status == 0 and "mtflows" in result.out.partition("example:")[2]


@pytest.mark.parametrize("flow", catalog.FLOWS)
def test_each_field_of_a_form_has_a_title_and_help(flow):
    fields = form_schema(flow)["properties"]
    assert [name for name, field in fields.items() if {"title", "description"} - field.keys()] == []


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["trian"], "train"),
        (["lm", "--ordr", 3], "--order"),
        (["lm", "--input", "x", "--out", "y", "--order", "many"], "--order"),
        (["lm", "--input", "x", "--out", "y", "--memory", "lots"], "500MB"),
        (["train", "--source", "x", "--out", "y"], "--target"),
    ],
)
def test_a_wrong_call_gets_status_two_and_a_hint(cli, arguments, hint):
    result = cli(*arguments)
    assert result.status == 2 and hint in result.err and result.out == ""


def test_flags_override_a_config_as_notepad_saves_it(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "text", ["a b a"])
    config = '\ufeffinput = "text"\r\nout = "out"\r\norder = 3\r\nmin-count = 2'
    (tmp_path / "run.toml").write_bytes(config.encode())
    result = cli("count", "--config", "run.toml", "--min-count", 1, "--order", 1)
    assert cli("export", "out").out == "a\t2\nb\t1\n"
    assert result.err.splitlines()[-1].startswith("Next: mtflows ")
    assert cli("count", "--config", "run.toml", "--quiet").err == ""
    (tmp_path / "run.toml").write_text("min-cuont = 2")
    assert "min-count" in cli("count", "--config", "run.toml").err


def test_the_example_configs_are_valid(cli):
    presets = [*read_presets(str(CONFIGS)), *read_presets(str(CONFIGS / "schedules"))]
    assert {preset.name: bool(preset.schedule) for preset in presets} == {
        "multi30k": False,
        "health": True,
        "nightly": True,
    }


@pytest.mark.parametrize("tool", ["translate", "links", "score"])
def test_a_filter_answers_each_line_at_once_and_without_prefect(trained, tool):
    model = trained.system / "lm" if tool == "score" else trained.system
    command = [sys.executable, "-X", "importtime", "-m", "flows", tool, "--model", model]
    with (
        open(trained.system.parent / f"{tool}.log", "w+") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as run,
    ):
        for _ in range(2):
            run.stdin.write(b"der hund ||| the dog\n")
            run.stdin.flush()
            assert run.stdout.readline().strip()
        run.communicate()
        imported = Path(log.name).read_text()
    assert "numpy" in imported and "prefect" not in imported and "distributed" not in imported


def test_a_terminal_gets_progress_bars_and_a_log_plain_lines(mtflows, tmp_path):
    flags = "lm", "--input", write_lines(tmp_path / "text", zipfian(3000)), "--direct", "--out"
    assert "\x1b" not in mtflows(*flags, tmp_path / "logged").err
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "flows", *flags, tmp_path / "shown"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b"Next:" not in shown:
            shown += os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    assert "━" in shown.decode()


def test_corpus_text_stays_text_in_markdown():
    hostile = "a | b `c` [x](http://y) <img> ```\n# title"
    markdown = summary_markdown(Summary(None, {"Label": hostile}, samples=hostile))
    assert "| Label | ```` a \\| b `c` [x](http://y) <img> ``` # title ```` |" in markdown
    assert markdown.endswith(f"\n````text\n{hostile}\n````")


def test_inspect_shows_how_an_artifact_was_made_and_one_keys_entries(cli, trained):
    described = json.loads(cli("inspect", trained.system, "--json").out)
    assert described["kind"] == "system" and described["parameters"]["tokenized"]
    assert cli("inspect", trained.system, "--key", "der hund").out.startswith(
        "der hund ||| the dog"
    )


def test_a_tool_suggests_no_flag_that_only_flows_have(cli):
    result = cli("import", "model.arpa", "--out", "lm", "--direct")
    assert result.status == 2 and "no flag --direct. See" in result.err
