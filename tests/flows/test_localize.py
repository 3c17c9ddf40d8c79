"""`localize` as a user runs it. Most tests put a stand-in in the place of the trained system."""

import json
import os
import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.projects import record, systems
from mtcore.projects.localizing import localize
from mtcore.projects.parameters import LocalizeParameters
from mtcore.projects.review import EXPORTS, rows_of
from mtcore.projects.tree import Tree
from mtcore.text.message import Answer
from storage.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "examples" / "generated_project.py"
ENGLISH = {f"k{at}": f"Open file {at}" for at in range(60)}
GERMAN = {f"k{at}": f"Datei {at} laden" for at in range(60)}


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_the_demo_is_filled_and_a_second_run_does_nothing(cli, tmp_path):
    example, app = runpy.run_path(str(EXAMPLE)), tmp_path / "app"
    example["main"](app)
    flags = ["localize", "--project", app, "--out", app / "runs", "--target-lang", "es"]
    before, result = contents(app), cli(*flags)
    assert result.status == 0, result.err
    after = {name: data for name, data in contents(app).items() if not name.startswith("runs/")}
    changed = {name for name in after if after[name] != before.get(name)}
    assert changed == {"server/po/es.po", "web/locales/es/app.json", record.NAME}
    right = [each["es"] for each in example["messages"](example["WEB"])]
    assert list(json.loads(after["web/locales/es/app.json"]).values()) == right
    header, *rows = (line.split("\t") for line in cli("export", app / "runs").out.splitlines())
    confidences = [int(row[header.index("confidence")]) for row in rows]
    assert len(rows) == 6 and confidences == sorted(confidences)
    again = cli(*flags)
    assert "unchanged; 6 unreviewed" in again.err and "Aligning" not in again.err
    assert after.items() <= contents(app).items()
    assert cli("translate", "--model", app / "runs/es", stdin=f"{rows[0][2]}\n").status == 0


class Project:
    """Its system writes in capitals, and `learned` is what it was last trained on."""

    def __init__(self, folder, engine, monkeypatch):
        self.folder, self.engine, self.learned = folder / "app", engine, None
        self.write({"l/en.json": ENGLISH | {"new": "New thing"}, "l/de.json": GERMAN})
        monkeypatch.setattr(systems, "train_language", self._train)
        monkeypatch.setattr(systems, "translating", lambda *_: self._translate)

    def _train(self, engine, pairs, out, **_):
        self.learned = {pair.text: pair.translation for pair in pairs}
        stage = {"kind": "stand-in", "version": 1, "parameters": {}, "inputs": []}
        return engine.stage("train", out, **stage, build=lambda draft: None)

    @staticmethod
    def _translate(messages):
        def capitals(text):
            return text.upper().replace("<G", "<g").replace("</G", "</g")

        return [Answer(capitals(each.text), "model", len(each.text)) for each in messages]

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text if isinstance(text, str) else json.dumps(text))

    def edit(self, name, old, new):
        assert old in self[name]
        self.write({name: self[name].replace(old, new)})

    def __getitem__(self, name):
        return (self.folder / name).read_text()

    def run(self, out="out", **options):
        """The review list's statuses, by source."""
        given = {"project": str(self.folder), "out": str(self.folder.parent / out), **options}
        with self.engine.new_run():
            self.result = localize(self.engine, LocalizeParameters.checked(given))
        return {row.source: row.status for row in rows_of(self.result.review)}


@pytest.fixture
def project(tmp_path, engine, monkeypatch):
    return Project(tmp_path, engine, monkeypatch)


def test_its_own_output_is_learned_only_once_a_person_has_changed_or_approved_it(project):
    project.run()
    project.write({"l/en.json": ENGLISH | {"new": "New thing", "b": "Second"}})
    assert project.run("fresh") == {"New thing": "unreviewed", "Second": "filled"}
    assert "New thing" not in project.learned
    project.edit("l/de.json", "NEW THING", "Neues Ding")
    lines = project[record.NAME].splitlines(True)
    project.write({record.NAME: "".join(line for line in lines if '"b"' not in line)})
    assert project.run("fresh") == {}
    assert (project.learned["New thing"], project.learned["Second"]) == ("Neues Ding", "SECOND")


def test_its_own_output_is_still_known_without_its_record_and_after_a_rename(project):
    project.run()
    (project.folder / record.NAME).unlink()
    assert project.run() == {"New thing": "unreviewed"}
    for name in "l/en.json", "l/de.json":
        project.edit(name, '"new"', '"renamed"')
    assert project.run() == {"New thing": "unreviewed"}
    (project.folder / "l").rename(project.folder / "moved")
    assert project.run() == {"New thing": "unreviewed"}
    assert "New thing" not in project.learned and "l/de.json" not in project[record.NAME]


def test_a_changed_source_makes_a_translation_stale_until_someone_changes_that(project):
    project.run()
    project.edit("l/en.json", '"Open file 1"', '"Close it"')
    project.edit("l/en.json", "New thing", "Old thing")
    project.edit("l/en.json", '"Open file 2"', '"Both"')
    project.edit("l/de.json", "Datei 2 laden", "Beide")
    assert project.run() == {"Close it": "stale", "Old thing": "stale, and filled again"}
    assert json.loads(project["l/de.json"]) == GERMAN | {"k2": "Beide", "new": "OLD THING"}
    assert project.run("fresh") == {"Close it": "stale", "Old thing": "unreviewed"}
    project.edit("l/de.json", "Datei 1 laden", "Schließen")
    assert project.run() == {"Old thing": "unreviewed"}


def test_a_kill_before_the_last_write_leaves_no_output_unmarked(project, monkeypatch):
    def killed(tree, path, data, write=Tree.write):
        write(tree, path, data)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Tree, "write", killed)
        project.run()
    assert project.run() == {"New thing": "unreviewed"}


def test_a_persons_draft_stays_and_a_catalogue_tells_its_own_drafts(project):
    fuzzy = '#, fuzzy\nmsgid "Changed"\nmsgstr "Alt"\n\n'
    unit = '<trans-unit id="{}"><source>{}</source>{}</trans-unit>'
    xliff = '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>'
    kept = unit.format("a", "Before", "<target>Vorher</target>")
    project.write({"po/de.po": f'{fuzzy}msgid "Empty"\nmsgstr ""\n'})
    project.write({"x/messages.de.xlf": xliff.format(kept)})
    sources = unit.format("a", "After", "") + unit.format("b", "Added", "")
    project.write({"x/messages.xlf": xliff.format(sources)})
    stale = {"Changed": "stale", "After": "stale"}
    assert project.run() == stale | dict.fromkeys(["New thing", "Empty", "Added"], "filled")
    assert fuzzy in project["po/de.po"] and kept in project["x/messages.de.xlf"]
    before = contents(project.folder)
    unreviewed = dict.fromkeys(["New thing", "Empty", "Added"], "unreviewed")
    assert project.run("fresh") == stale | unreviewed
    assert [row.confidence for row in rows_of(project.result.review)] == [0, 0, 5, 5, 9]
    assert contents(project.folder) == before


def test_a_page_is_translated_again_until_a_person_edits_it(project):
    project.write({"d/en/a.md": "# Start\n\nRead this.\n", "d/de/a.md": "# Anfang\n\nLies das.\n"})
    project.write({"d/en/b.md": "# Title\n\nSome *more* text.\n"})
    project.run()
    assert project.learned["Read this."] == "Lies das."
    project.edit("d/en/b.md", "Title", "Heading")
    project.run()
    assert "# HEADING" in project["d/de/b.md"] and "SOME *MORE* TEXT." in project["d/de/b.md"]
    project.edit("d/de/b.md", "HEADING", "Titel")
    assert project.run()["Some <g1>more</g1> text."] == "unreviewed"
    assert project.learned["Heading"] == "Titel" and len(project.learned) == 63
    edited = project["d/de/b.md"]
    project.edit("d/en/b.md", "text", "words")
    assert project.run()["d/en/b.md"] == "stale"
    assert project["d/de/b.md"] == edited


def test_a_manual_with_words_of_its_own_is_left_alone_while_messages_are_filled(project):
    project.write({"d/en/a.md": "Quite unheard words. " * 99, "d/de/b.md": "", "d/en/b.md": ""})
    assert project.run() == {"New thing": "filled"}
    assert not (project.folder / "d/de/a.md").exists()


def test_a_dry_run_and_a_least_confidence_leave_the_project_as_it_is(project):
    before = contents(project.folder)
    assert project.run(dry_run=True) == {"New thing": "filled"}
    assert contents(project.folder) == before
    assert project.run(min_confidence=50) == {"New thing": "left out: below the least confidence"}
    assert project["l/de.json"].encode() == before["l/de.json"]
    assert project.run() == {"New thing": "filled"}


def test_a_broken_file_and_a_young_language_cost_only_themselves(cli, project, tmp_path):
    project.write({"l/fr.json": {"k1": "Ouvrir"}, "m/en.json": "{}", "m/de.json": '{\n"a": }'})
    result = cli("localize", "--project", project.folder, "--out", tmp_path / "out")
    assert result.status == 1 and "\nm/de.json, line 2" in result.err
    assert "too few to learn from. Give --base" in result.err
    assert "NEW THING" in project["l/de.json"] and "NEW" not in project["l/fr.json"]


def test_nothing_outside_is_read_or_written_through_a_link(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    for name in "en.json", "de.json":
        (outside / name).write_text('{"secret": "Secret"}')
    project.write({"m/en/a.json": {"a": "Text"}, "n/de.json": {}, "o/en.json": {"a": "Same"}})
    links = {"m/de": outside, "n/en.json": outside / "en.json", "linked": outside}
    links |= {"o/de.json": "en.json", "l/fr.json": outside / "de.json"}
    for name, target in links.items():
        os.symlink(target, project.folder / name)
    before = contents(outside)
    assert project.run(target_lang=["de", "fr"]) == {"New thing": "filled"}
    assert contents(outside) == before and "SAME" not in project["o/en.json"]
    assert any("m/de/a.json out of the project" in each for each in project.result.failures)
    (project.folder / record.NAME).unlink()
    os.symlink(outside / "record", project.folder / record.NAME)
    with pytest.raises(InputError, match="is a link"):
        project.run()


def test_users_text_stays_text_in_the_review_list(cli, project, tmp_path):
    hostile = {"=cmd()": "=sum(a1)", "b": '"=x y"\tz\nw', "c": "<script>alert(1)</script> now"}
    project.write({"l/en.json": ENGLISH | hostile})
    project.run()
    tsv = b"".join(EXPORTS["tsv"](project.result.review)).decode()
    rows = [line.split("\t") for line in tsv.splitlines()]
    assert [len(row) for row in rows] == [11] * 4
    assert not any(field.startswith(("=", '"')) for row in rows for field in row)
    assert cli("localize", "--project", project.folder, "--out", tmp_path / "out").status == 0
    page = (tmp_path / "out" / "review.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page.lower()


def test_a_glossary_that_names_no_language_is_not_forced_on_several(cli, project, tmp_path):
    project.write({"l/fr.json": GERMAN})
    (terms := tmp_path / "terms.tsv").write_text("big thing\tgroßes Ding\n")
    flags = ["--project", project.folder, "--out", tmp_path / "out", "--glossary", terms]
    assert "de and fr the same translations" in cli("localize", *flags).err
    assert cli("localize", *flags, "--target-lang", "de").status == 0


def test_a_damaged_record_stops_the_run_with_its_line(project):
    project.run()
    project.edit(record.NAME, '\n["', '\n<<<<<<< HEAD\n["')
    with pytest.raises(InputError, match="line 2 is damaged"):
        project.run()


TEXT = st.text('a"\\\n\u2028ß', max_size=5)


@given(st.dictionaries(TEXT, st.lists(st.tuples(TEXT, st.booleans()), min_size=1), max_size=3))
def test_a_record_is_read_as_it_was_written(tmp_path, files):
    written, tree = {path: record.FileRecord() for path in files}, Tree(str(tmp_path))
    for path, texts in files.items():
        for key, is_own in texts:
            text, source = record.text_hash(key), record.source_hash(key)
            if is_own:
                written[path].notes[text] = record.Note(key, "model", 5, ["term"], text, source)
            else:
                written[path].approved[text] = source
    record.write_record(tree, written)
    assert record.read_record(tree) == written


def test_what_a_person_takes_from_a_dry_run_is_theirs(project):
    project.run(dry_run=True)
    project.write({"l/de.json": GERMAN | {"new": "NEW THING"}})
    assert project.run() == {}


def test_deleting_all_the_lines_of_a_file_approves_it(project):
    project.write({"m/en.json": {"a": "Other"}, "m/de.json": {}})
    project.run()
    lines = project[record.NAME].splitlines(True)
    project.write({record.NAME: "".join(line for line in lines if "m/de.json" not in line)})
    assert project.run() == {"New thing": "unreviewed"}


def test_its_own_page_is_not_learned_if_the_record_is_lost(project):
    project.write({"d/en/a.md": "Read this.", "d/de/a.md": "Lies das.", "d/en/b.md": "Some text."})
    project.run()
    (project.folder / record.NAME).unlink()
    project.run()
    assert "Some text." not in project.learned and "Read this." in project.learned


def test_a_blank_file_is_filled_as_a_new_one_is(project):
    android = '<resources><string name="a">One</string></resources>'
    sources = {"m/en.json": {"a": "One"}, "values/strings.xml": android, "d/en/a.md": "One"}
    blank = dict.fromkeys(["m/de.json", "values-de/strings.xml", "d/de/a.md"], "\n")
    project.write(sources | blank)
    project.run()
    assert all("ONE" in project[name] for name in blank)


@pytest.mark.parametrize("later", [["One", "Extra", "Two"], {"one": "A file", "other": "Files"}])
def test_its_own_entry_follows_a_source_that_changes_its_shape(project, later):
    project.write({"l/en.json": ENGLISH | {"x": ["One", "Two"]}})
    project.run()
    project.write({"l/en.json": ENGLISH | {"x": later}})
    assert set(project.run().values()) == {"stale, and filled again"}
    shouted = re.sub('"[A-Z][^"]*"', lambda text: text[0].upper(), json.dumps(later))
    assert json.loads(project["l/de.json"])["x"] == json.loads(shouted)
    assert list(project.run("fresh").values()) == ["unreviewed"] * len(later)


def test_a_persons_list_of_another_length_stays_and_is_stale(project):
    german = GERMAN | {"x": ["Eins"], "y": {"one": "Datei", "other": "Dateien"}}
    project.write({"l/en.json": ENGLISH | {"x": ["One", "Two"], "y": "Files"}, "l/de.json": german})
    assert project.run() == {"One": "stale", "Two": "stale"}
    assert json.loads(project["l/de.json"]) == german


def test_its_own_draft_is_stale_once_msgmerge_has_moved_it(project):
    remarks = '# mtflows: origin=model confidence=50\n#, fuzzy\n#| msgid "Before"\n'
    project.write({"po/de.po": f'{remarks}msgid "After"\nmsgstr "VORHER"\n'})
    assert project.run()["After"] == "stale"


@pytest.mark.parametrize(
    ("name", "frame", "entry"),
    [
        ("t/{}.po", "{}", 'msgid "{0}"\nmsgstr "{1}"\n\n'),
        (
            "t/messages.{}.xlf",
            '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>',
            '<trans-unit id="{1}"><source>{0}</source><target>{1}</target></trans-unit>',
        ),
    ],
)
def test_a_catalogue_of_keys_takes_its_texts_from_the_source_language(project, name, frame, entry):
    for language, texts in {"en": ["Go home", "Log in"], "de": ["Heimgehen", ""]}.items():
        entries = map(entry.format, ["nav.home", "nav.login"], texts)
        project.write({name.format(language): frame.format("".join(entries))})
    assert project.run()["Log in"] == "filled" and "LOG IN" in project[name.format("de")]
    assert project.learned["Go home"] == "Heimgehen"
