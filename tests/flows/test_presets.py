"""What `serve` makes of a TOML file's schedule and of a form, with no server."""

import re
from datetime import timedelta

import pytest

from flows import catalog
from flows.cli.summary import Summary
from flows.prefect.deploying.presets import read_presets
from flows.prefect.deploying.schedules import schedule_of
from flows.prefect.forms import description, form_schema, in_form_words, read_form
from flows.prefect.markdown import summary_markdown
from storage.errors import UsageError


def schedule(folder, line):
    (folder / "a.toml").write_text(f'flow = "sort"\ninput = "in"\nout = "out"\n[schedule]\n{line}')
    return schedule_of(*read_presets(str(folder)))


@pytest.mark.parametrize(
    ("given", "minutes"),
    [
        ('"1w"', 10_080),
        ('"1h30m"', 90),
        ('"1H 30m"', 90),
        ('"1.5 hours"', 90),
        ("120", 2),
        ('"PT5M"', 5),
    ],
)
def test_an_interval_takes_several_units(tmp_path, given, minutes):
    assert schedule(tmp_path, f"interval = {given}").interval == timedelta(minutes=minutes)


@pytest.mark.parametrize("given", ["soon", "0s", "1M", "1 month", "500ms", "1h30", "-1h", ""])
def test_any_other_interval_is_refused_with_an_example(tmp_path, given):
    with pytest.raises(UsageError, match=r'a\.toml.*such as "6h"'):
        schedule(tmp_path, f'interval = "{given}"')


@pytest.mark.parametrize("cron", ["0 2 31 2 *", "0 2 30 2 *", "0 0 31 4,6 *", "61 * * * *"])
def test_a_cron_that_never_fires_is_refused(tmp_path, cron):
    with pytest.raises(UsageError, match=r"a\.toml.*(never fires|is not valid)"):
        schedule(tmp_path, f'cron = "{cron}"')


@pytest.mark.parametrize("cron", ["0 2 29 2 *", "0 2 31 * *"])
def test_a_rare_cron_is_kept(tmp_path, cron):
    assert schedule(tmp_path, f'cron = "{cron}"').cron == cron


def test_a_form_loses_stray_spaces_but_keeps_a_separator():
    typed = {"input": [" /a ", "", "/b\n"], "out": "/out ", "separator": " \n", "memory": " "}
    read = read_form("sort", typed)
    assert (read.input, read.out, read.separator, read.memory) == (["/a", "/b"], "/out", " ", None)


def test_a_message_names_fields_but_leaves_commands_and_files_alone():
    message = "a--out: choose another --out, or run `mtflows sort --out x`."
    assert in_form_words("sort", message) == message.replace("r --out", "r “Output folder”")


def test_a_summary_keeps_its_samples_whole_and_in_their_own_direction():
    samples = "See https://example.org/?q=1 ```\nשלום."
    text = summary_markdown(Summary(None, {"Input": "https://u:secret@host/"}, samples=samples))
    assert "````text\nSee https://example.org/?q=1 ```\n\u2068שלום.\u2069\n````" in text
    assert "secret" not in text


@pytest.mark.parametrize("flow", catalog.FLOWS)
def test_a_form_puts_the_needed_fields_first_and_names_no_flag(flow):
    schema = form_schema(flow)
    assert set(list(schema["properties"])[: len(schema["required"])]) == set(schema["required"])
    assert "input" in schema["required"] or "input" not in schema["properties"]
    texts = [description(flow), *(each["description"] for each in schema["properties"].values())]
    assert [text for text in texts if re.search(r"--\w", text)] == []


@pytest.mark.parametrize(
    ("name", "text", "is_refused"),
    [
        ("new.po", 'msgid "der hund"', True),
        ("strings.xml", "<resources></resources>", True),
        ("tagged.xml", "<b> der hund </b>", False),
        ("test.ts", "der hund", False),
    ],
)
def test_a_document_is_not_translated_as_lines(cli, trained, tmp_path, name, text, is_refused):
    (folder := tmp_path / "in").mkdir()
    (folder / name).write_text(text)
    result = cli("decode", "--model", trained.system, "--input", folder, "--out", tmp_path / "out")
    assert ("Translate documents" in result.err, result.status) == (is_refused, 2 * is_refused)
