"""A Moses model brought in scores as Moses scores it, however its files were saved."""

import gzip
import math

import numpy as np
import pytest

from mtcore.models.phrases.exporting import export_phrases, export_reordering
from mtcore.models.phrases.table import PhraseTable
from mtcore.training.moses import tables
from mtcore.training.moses.importing import import_moses
from mtcore.translator.system import System
from mtcore.translator.translator import Translator
from storage.errors import InputError
from tests.moses_model import INI, PHRASES, REORDERING, write_model

LN10 = math.log(10)


def table_texts(system):
    table = System.open(system).parts["phrases"]
    exports = export_phrases, export_reordering
    return [sorted(b"".join(map(bytes, export(table))).decode().splitlines()) for export in exports]


WRITTEN = [sorted(text.splitlines()) for text in (PHRASES, REORDERING)]


def test_features_and_score_of_a_derivation_with_a_swap(imported):
    (best,) = Translator(imported).best(["la maison bleue"])
    expected = {
        "LexicalReordering0": np.log([0.9, 0.45, 0.7, 1, 0.6, 0.4]),
        "Distortion0": [-3],
        "LM0": [-1.0 * LN10],
        "WordPenalty0": [-3],
        "PhrasePenalty0": [3],
        "TranslationModel0": np.log([0.4, 0.07, 0.54, 0.01875]),
        "UnknownWordPenalty0": [0],
    }
    weights = [0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.05, 0.5, -0.5, 0.2, 0.1, 0.2, 0.3, 0.4, 1]
    assert best.text == "the blue house"
    assert best.features == {name: pytest.approx(v, abs=1e-5) for name, v in expected.items()}
    assert best.score == pytest.approx(np.concatenate([*expected.values()]) @ weights, abs=1e-5)


def test_unknown_words_and_pairs_without_reordering_scores(imported):
    unknown, unscored = Translator(imported).best(["zèbre", "l'été venu"])
    assert (unknown.text, unscored.text) == ("zèbre", "come summer")
    assert unknown.score == pytest.approx(-100 + 0.5 + 0.2 + 0.5 * -4.5 * LN10, abs=1e-4)
    assert unscored.features["LexicalReordering0"] == [0] * 6


def test_what_the_file_omits_is_moses_default(imported):
    search = System.open(str(imported)).design.search
    assert (search.table_limit, search.max_phrase_length, search.distortion_limit) == (20, 20, 6)
    assert not search.rewrite_unknown


@pytest.mark.parametrize(("order", "log10"), [(1, -1 - 1), (2, -0.1 + -1 - 1), (5, -2.1)])
def test_a_model_is_read_up_to_the_order_that_the_file_names(engine, tmp_path, order, log10):
    model = write_model(tmp_path, INI.replace("order=2", f"order={order}"))
    (best,) = Translator(import_moses(engine, model, tmp_path / "out")).best(["la"])
    assert best.features["LM0"] == pytest.approx([log10 * LN10])


def test_tables_come_back_as_written(imported):
    assert table_texts(str(imported)) == WRITTEN


def test_tables_join_across_many_blocks(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_BYTES", 80)
    assert table_texts(import_moses(engine, write_model(tmp_path), tmp_path / "out")) == WRITTEN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(engine, tmp_path, encoding):
    def save(text):
        return (text.replace(" ||| ", "  |||\t") + "\n").replace("\n", " \r\n").encode(encoding)

    system = import_moses(engine, write_model(tmp_path, save=save), tmp_path / "out", encoding)
    assert table_texts(system) == WRITTEN


def test_a_moved_folder_of_gzipped_tables(engine, tmp_path, caplog):
    ini = write_model(tmp_path, INI.replace("path=", "path=/no/longer/here/"))
    for name in "phrase-table", "reordering-table":
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
        (tmp_path / name).unlink()
    assert table_texts(import_moses(engine, ini, tmp_path / "out")) == WRITTEN
    assert "/no/longer/here/lm.arpa is missing" in caplog.text


def test_bare_table_with_deletions_zeros_and_unusable_sources(engine, tmp_path):
    ini = "".join(line for line in INI.splitlines(True) if "LexicalReordering" not in line)
    phrases = "la ||| the ||| 1 0 1 1\neuh |||  ||| 1 1 1 1\n ||| a ||| 1 1 1 1\n"
    phrases += "la la la ||| the ||| 1 1 1 1\n"
    model = write_model(tmp_path, ini + "[max-phrase-length]\n2\n", phrases)
    system = import_moses(engine, model, tmp_path / "out")
    assert PhraseTable.open(system.part("phrases")).table.rows == 2
    (best,) = Translator(system).best(["euh la"])
    assert best.text == "the"
    assert best.features["TranslationModel0"] == [0, -100, 0, 0]
    assert "LexicalReordering0" not in best.features


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chat ||| cat ||| 1 1 1", "there are 3 scores, but moses.ini says 4"),
        ("chat ||| cat ||| 1 1 0,5 1", "a score is not a number"),
        ("chat ||| cat ||| -1.5 -2 -1 -3", "Give probabilities, not their logs"),
        ("chat ||| cat ||| 1 1 1 1 ||| 0-1", "the link 0-1 is past the end"),
        ("chat\tcat\t1 1 1 1", "expected 'source ||| target ||| scores'"),
        ("x ||| y ||| x ||| y ||| 1 1 1 1", "write it as &#124;&#124;&#124;"),
    ],
)
def test_a_bad_table_line_is_named(engine, tmp_path, line, message):
    with pytest.raises(InputError, match="phrase-table, line 7: ") as raised:
        import_moses(engine, write_model(tmp_path, phrases=f"{PHRASES}\n{line}\n"), tmp_path / "o")
    assert message in str(raised.value)


def test_a_cut_binary_language_model_is_refused_with_its_remedy(cli, tmp_path):
    ini = write_model(tmp_path / "model")
    (ini.parent / "lm.arpa").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n\0")
    result = cli("import", ini, "--out", tmp_path / "out")
    assert result.status == 1
    assert "moses.ini, line 18" in result.err and "Get a whole copy" in result.err


def test_a_missing_table_is_named(cli, tmp_path):
    ini = write_model(tmp_path / "model")
    (ini.parent / "reordering-table").unlink()
    result = cli("import", ini, "--out", tmp_path / "out")
    assert result.status == 1
    assert "moses.ini, line 16: reordering-table does not exist" in result.err
