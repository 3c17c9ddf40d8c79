import shutil
from typing import NamedTuple

import pytest

from tests.corpora import parallel

# Pairs that the models would never give back by themselves.
MESSAGES = [
    ("Der Hund wartet im Park.", "An old translation."),
    ("Kann %s nicht in %s öffnen", "In %2$s, %1$s will not open"),
    ("Seite 1 von 2", "Leaf 1, of 2"),
    ("Ein <b>großer</b> Fehler", "One <b>huge</b> mistake"),
    ("Aufruf:\n  hund [OPTION]\n", "Usage:\n  dog  [OPTION]\n"),
    ("Hut", "A hat with far too many words to be trained on for one"),
    ("Der Hund wartet im Park.", "Our dog is waiting in the park."),
]


def write_tmx(path, pairs, languages=("de", "en")):
    def unit(pair):
        texts = (text.replace("&", "&amp;").replace("<", "&lt;") for text in pair)
        sides = (f'<tuv xml:lang="{x}"><seg>{y}</seg></tuv>' for x, y in zip(languages, texts))  # noqa: B905
        return f"<tu>{''.join(sides)}</tu>\n"

    header = f'<tmx version="1.4"><header srclang="{languages[0]}"/><body>\n'
    path.write_text(f"{header}{''.join(map(unit, pairs))}</body></tmx>", encoding="utf-8")
    return path


class Raw(NamedTuple):
    flags: list
    system: object
    pairs: list


@pytest.fixture(scope="session")
def raw(cli, tmp_path_factory):
    """A tuned system of raw text, which held its dev set out of the corpus."""
    folder = tmp_path_factory.mktemp("raw")
    pairs = [*parallel(2100, tokenized=False), *MESSAGES]
    flags = ["--bitext", write_tmx(folder / "pairs.tmx", pairs)]
    flags += ["--source-lang", "de", "--target-lang", "en"]
    result = cli("train", *flags, "--out", folder / "system")
    assert result.status == 0, result.err
    return Raw(flags, folder / "system", pairs)


@pytest.fixture
def system(raw, tmp_path):
    """A copy of it, to teach or to train again."""
    return shutil.copytree(raw.system, tmp_path / "system")


@pytest.fixture(scope="session")
def tmx():
    return write_tmx
