"""Documents through the command line: `translate --file` and the `documents` flow."""

import contextlib
import gzip
import json
import shutil
import subprocess

import pytest
from translate.storage import pypo

from mtflows import Translator
from tests import catalogues

PAGE = "<p>Please open the <b>file</b>.</p>\n"


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    """A folder with two generated catalogues, and a system trained on a part of one."""
    catalogues.main(folder := tmp_path_factory.mktemp("demo"))
    catalogues.write(folder / "approved.po", catalogues.messages()[100:700])
    with open(folder / "approved.po", "a") as catalogue:
        catalogue.write('\n#, fuzzy\nmsgid "a"\nmsgstr "b"\n\n#~ msgid "c"\n#~ msgstr "d"\n')
    result = cli("train", "--bitext", folder / "approved.po", "--out", folder / "en-de")
    assert result.status == 0, result.err
    (folder / "summary").write_text(result.err)
    return folder


@pytest.fixture
def site(tmp_path):
    (tmp_path / "en" / "_posts").mkdir(parents=True)
    (tmp_path / "en" / "index.html").write_text(PAGE)
    (tmp_path / "en" / "_posts" / "a.txt.gz").write_bytes(gzip.compress(b"Please save the key.\n"))
    (tmp_path / "en" / "logo.png").write_bytes(b"\x89PNG")
    return tmp_path / "en"


@pytest.fixture
def run(cli, demo, site):
    """Runs the flow, into a folder within its input, and gives each file's status."""

    def statuses(*flags, model=demo / "en-de"):
        result = cli("documents", "--model", model, "--input", site, "--out", site / "de", *flags)
        rows = (line.split("\t") for line in cli("export", site / "de").out.splitlines())
        return result, {name: status for name, status, _ in rows if status != "skipped"}

    return statuses


def test_a_catalogue_goes_in_and_a_translated_one_comes_out(cli, demo, tmp_path):
    out = tmp_path / "de.po"
    result = cli("translate", "--model", demo / "en-de", "--file", demo / "new.po", "--to", out)
    assert "6 translated" in result.err
    subprocess.run(["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "mo", out], check=True)
    for entry in pypo.pofile(out.read_bytes()).unit_iter():
        assert entry.isfuzzy() and entry.target.startswith(("Konnte", "Möchten", "Bitte"))


def test_training_takes_the_languages_from_the_catalogue_and_counts_what_it_leaves_out(demo):
    summary = " ".join((demo / "summary").read_text().split())
    assert "Left out, fuzzy 1 Left out, obsolete 1 Languages en to de" in summary


def test_a_catalogue_in_another_language_is_refused(cli, demo, tmp_path):
    (french := tmp_path / "fr.po").write_text((demo / "new.po").read_text().replace(": de", ": fr"))
    result = cli("translate", "--model", demo / "en-de", "--file", french, "--to", tmp_path / "o")
    assert result.status == 1 and "to fr" in result.err and "from en to de" in result.err


def test_a_broken_document_leaves_the_earlier_translation(cli, demo, tmp_path):
    (broken := tmp_path / "a.json").write_text('{"a": }')
    (out := tmp_path / "b.json").write_text("earlier")
    result = cli("translate", "--model", demo / "en-de", "--file", broken, "--to", out)
    assert result.status == 1 and "a.json, line 1" in result.err and out.read_text() == "earlier"
    assert cli("translate", "--model", demo / "en-de", "--file", broken).status == 2


def test_a_sentence_that_is_too_long_is_named_by_its_file_and_its_start(cli, trained, tmp_path):
    (text := tmp_path / "a.txt").write_text("ein hund\n" + "der hund " * 6000)
    result = cli("translate", "--model", trained.system, "--file", text, "--to", tmp_path / "b")
    assert result.status == 1 and "a.txt, the text that starts with 'der hund" in result.err


def test_a_second_run_translates_only_what_changed(run, site, trained):
    result, statuses = run()
    assert statuses == {"_posts/a.txt.gz": "translated", "index.html": "translated"}
    assert "logo.png" in result.err and result.status == 0
    assert gzip.decompress((site / "de/_posts/a.txt.gz").read_bytes()).startswith(b"Bitte")
    assert "<b>Datei</b>" in (site / "de/index.html").read_text()

    (site / "de/index.html").write_text("edited by a person")
    (site / "_posts/a.txt.gz").write_bytes(gzip.compress(b"Please read the key.\n"))
    assert run()[1] == {"_posts/a.txt.gz": "translated", "index.html": "unchanged"}
    assert (site / "de/index.html").read_text() == "edited by a person"

    (site / "de/_posts/a.txt.gz").unlink()
    assert run()[1] == {"_posts/a.txt.gz": "translated", "index.html": "unchanged"}
    assert set(run(model=trained.system)[1].values()) == {"translated"}
    assert [kept.read_text() for kept in site.glob("de/_edited/*/*")] == ["edited by a person"]

    (site / "index.html").unlink()
    assert run()[1]["index.html"] == "removed" and not (site / "de/index.html").exists()


def test_a_second_run_follows_a_new_glossary_or_lesson(cli, run, demo, site, tmp_path):
    model, terms = shutil.copytree(demo / "en-de", tmp_path / "model"), tmp_path / "terms.tsv"
    for term in "Akte", "Kartei":
        terms.write_text(f"file\t{term}\n")
        run("--glossary", terms, model=model)
        assert f"<b>{term}</b>" in (site / "de/index.html").read_text()
    Translator(model).learn([("Please save the key.", "Den Schlüssel bitte sichern.")])
    run("--glossary", terms, model=model)
    assert b"bitte sichern" in gzip.decompress((site / "de/_posts/a.txt.gz").read_bytes())


def test_the_output_of_one_run_is_the_input_of_another(cli, run, demo, site, tmp_path):
    run()
    cli("documents", "--model", demo / "en-de", "--input", site / "de", "--out", tmp_path / "b")
    names = [line.split("\t")[0] for line in cli("export", tmp_path / "b").out.splitlines()]
    assert names == ["_posts/a.txt.gz", "index.html"]


def test_a_broken_file_is_reported_and_the_others_are_done(run, site):
    (site / "a.json").write_text('{\n"a": "Please open the file."')
    result, statuses = run()
    assert result.status == 1 and "a.json, line 2" in result.err and "Traceback" not in result.err
    assert statuses["a.json"] == "failed" and (site / "de/index.html").exists()

    (site / "a.json").write_text('{"a": "Please open the file."}')
    result, statuses = run()
    assert result.status == 0 and statuses["index.html"] == "unchanged"
    assert json.loads((site / "de/a.json").read_text()) == {"a": "Bitte die Datei öffnen."}


def test_a_translation_goes_only_when_its_source_is_gone(cli, demo, run, site):
    run()
    page, post = site / "de/index.html", site / "de/_posts/a.txt.gz"
    (site / "_posts/index.html").write_text("<p>Please save the key.</p>")
    for part in ("index.html", "_posts/a.txt.gz", "_posts"):
        flags = "--input", site / part, "--out", site / "de"
        assert "1 kept" in cli("documents", "--model", demo / "en-de", *flags).err
        assert "Datei" in page.read_text() and post.exists()
    (site / "_posts/a.txt.gz").write_bytes(gzip.compress(b"Please \xff"))
    assert run()[1]["_posts/a.txt.gz"] == "failed" and post.exists()
    (site / "_posts/a.txt.gz").unlink()
    assert "1 removed" in run()[0].err and not post.exists()


@pytest.mark.parametrize("name", ["index.html", "_posts"])
def test_nothing_is_written_through_a_link_into_the_input(run, site, name):
    run()
    link, post = site / "de" / name, site / "_posts/a.txt.gz"
    shutil.rmtree(link) if link.is_dir() else link.unlink()
    link.symlink_to(site / name)
    (site / "index.html").write_text(PAGE * 2)
    post.write_bytes(source := gzip.compress(b"Please read the key.\n"))
    assert "Remove the link" in run()[0].err
    assert (site / "index.html").read_text() == PAGE * 2 and post.read_bytes() == source


def test_after_a_kill_only_a_persons_edits_are_set_aside(run, site, monkeypatch):
    def killed(*_):
        raise RuntimeError("killed")

    def change(times):
        for name in "abc":
            (site / f"{name}.txt").write_text("Please open the file.\n" * times)

    change(1)
    run()
    change(2)
    with monkeypatch.context() as patch, contextlib.suppress(RuntimeError):
        patch.setattr("mtcore.projects.folder.store", killed)
        run()
    (site / "de/b.txt").write_text("edited")
    (site / "de/c.txt").chmod(0o600)
    change(3)
    run()
    assert [path.name for path in site.glob("de/_edited/*/*")] == ["b.txt"]
    assert (site / "de/c.txt").stat().st_mode & 0o777 == 0o600


def test_a_persons_messages_stay_and_the_systems_follow_their_source(run, site):
    source, target = site / "m.json", site / "de/m.json"
    source.write_text(json.dumps(dict.fromkeys("ab", "Please open the file.")))
    run()
    target.write_text(json.dumps(json.loads(target.read_text()) | {"a": "Von Hand"}))
    for text, word in ("Please save the key.", "Schlüssel"), ("Please read the file.", "Datei"):
        source.write_text(json.dumps(dict.fromkeys("abc", text)))
        run()
        found = json.loads(target.read_text())
        assert found["a"] == "Von Hand" and word in found["b"] and word in found["c"]
    source.unlink()
    assert run()[1]["m.json"] == "kept" and target.exists()


def test_the_summary_counts_origins_and_what_is_left_for_a_person(run, site):
    (site / "a.txt").write_text("Qux the zebra sideways.\n")
    err = " ".join(run("--min-confidence", 99.9)[0].err.split())
    assert "Left for a person" in err and "below the least confidence" in err
    assert (site / "de/a.txt").read_text() == "Qux the zebra sideways.\n"
    assert "Origins" in run()[0].err
