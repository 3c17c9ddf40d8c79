"""A system as a folder for Moses."""

import dataclasses
import gzip

import pytest

from mtcore.training.moses.exporting import export_moses
from mtcore.training.moses.importing import import_moses
from mtcore.translator.system import Design, System, create_system
from mtcore.translator.translator import Translator
from tests.moses_model import write_model

LINES = ["la maison bleue", "maison l'été venu inconnu"]


def test_an_export_imports_as_the_same_system(cli, engine, imported, tmp_path):
    result = cli("export", imported, "--format", "moses", "--to", tmp_path / "moses")
    assert result.status == 0 and "Left out" not in result.err
    again = import_moses(engine, tmp_path / "moses/moses.ini", tmp_path / "again")
    assert System.open(again).design == System.open(str(imported)).design
    first, second = (Translator(system).best(LINES) for system in (imported, again))
    assert [each.text for each in first] == [each.text for each in second]
    assert [each.score for each in first] == pytest.approx([each.score for each in second])


def test_what_moses_lacks_is_named_in_the_log_and_the_file(engine, imported, tmp_path, caplog):
    system = System.open(str(imported))
    search = dataclasses.replace(system.design.search, rewrite_unknown=True)
    models = system.parts["phrases"], [system.parts["lm0"]]
    richer = create_system(engine, tmp_path / "s", *models, Design(system.design.weights, search))
    export_moses(richer, tmp_path / "my moses")
    written = (tmp_path / "my moses/moses.ini").read_text()
    assert "unknown words" in written and "unknown words" in caplog.text
    assert "path=phrase-table.gz " in written and "Run Moses from inside it" in caplog.text


def test_tokens_that_moses_would_misread_are_escaped(engine, tmp_path):
    phrases = "a|b [ ||| [x] <b> & ||| 1 1 1 1\n"
    system = import_moses(engine, write_model(tmp_path, phrases=phrases), tmp_path / "system")
    export_moses(system, tmp_path / "moses")
    written = gzip.decompress((tmp_path / "moses/phrase-table.gz").read_bytes())
    assert written.startswith(b"a&#124;b [ ||| &#91;x&#93; <b> & ||| 1 1 1 1 |||")


def test_a_users_own_moses_ini_is_not_overwritten(cli, imported, tmp_path):
    (tmp_path / "moses.ini").write_text("mine")
    result = cli("export", imported, "--format", "moses", "--to", tmp_path)
    assert result.status == 2 and "already has moses.ini" in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
