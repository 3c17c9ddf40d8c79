import gc
import os
import subprocess
import sys

import pytest

from mtflows import MtflowsError, Translator
from tests.corpora import parallel


def keywords_of(trained):
    """The fixture's texts, by the names of their parameters."""
    pairs = zip(trained.flags[1::2], trained.flags[2::2], strict=False)
    return {flag[2:].replace("-", "_"): path for flag, path in pairs}


def test_paths_and_sentences_give_the_system_that_the_command_gives(
    engine, trained, is_same_system, tmp_path
):
    given = keywords_of(trained)
    given["source"] = given["source"].read_text().splitlines()
    given["target"] = [str(given["target"])]
    with given.pop("dev_source").open() as lines:
        Translator.train(**given, dev_source=lines, tokenized=True, out=tmp_path, engine=engine)
    assert is_same_system(tmp_path)


def test_pairs_need_no_folder_and_leave_none(engine):
    pairs = [*parallel(200), ("der\nhund", "the\ndog")]
    translator = Translator.train(bitext=pairs, tokenized=True, tune=False, engine=engine)
    assert translator.translate(["der hund läuft ."]) == ["the dog runs ."]
    folder = translator.system.artifact.url
    del translator
    gc.collect()
    assert not os.path.exists(folder)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"lm_ordre": 3}, "Did you mean lm_order"),
        ({"lm_order": 0}, "lm_order 0: "),
        ({"dev_source": ["ein hund"]}, "both dev_source and dev_target"),
        ({"target": ["a dog", "a cat"]}, "has 2 lines but .* has 1"),
        ({"source": [__file__, "missing.de"]}, "missing.de"),
    ],
)
def test_a_mistake_is_named_in_the_callers_words(engine, tmp_path, keywords, message):
    given = {"source": ["ein hund"], "target": ["a dog"]} | keywords
    with pytest.raises(MtflowsError, match=message):
        Translator.train(**given, out=tmp_path / "out", engine=engine)
    assert not (tmp_path / "out").exists()


def test_training_imports_neither_flows_nor_prefect():
    program = "import sys, mtcore.training.keywords\n"
    program += "print({'flows', 'prefect'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
