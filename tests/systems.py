"""Trained systems that every test may use. Each is trained once, for all of pytest's workers.

A test that changes one takes a copy, such as the fixture `system`.
"""

import shutil
from typing import NamedTuple

import pytest
from filelock import FileLock

from tests.corpora import noisy_parallel, parallel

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


class Trained(NamedTuple):
    flags: list
    system: object
    test: object
    translations: str  # of the test source, with their scores


@pytest.fixture(scope="session")
def shared(tmp_path_factory, request):
    """`shared(name, build)` is a folder that `build(folder)` has filled, in any one worker."""
    own = tmp_path_factory.getbasetemp()
    root = (own.parent if hasattr(request.config, "workerinput") else own) / "shared"
    root.mkdir(exist_ok=True)

    def folder_of(name, build):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def trained(cli, shared):
    """A system of tokenized text, which is noisy enough for its weights to matter."""
    sizes, sides = {"": 1200, "dev-": 60, "test-": 60}, {"source": "de", "target": "en"}

    def flags(folder):
        found = ["--tokenized"]
        for name in sizes:
            for side, language in sides.items():
                found += [f"--{name}{side}", folder / f"{name}text.{language}"]
        return found

    def build(folder):
        for seed, (name, count) in enumerate(sizes.items()):
            source, _ = noisy_parallel(folder / f"{name}text", count, seed)
        result = cli("train", *flags(folder), "--out", folder / "system")
        assert result.status == 0, result.err
        scored = cli(
            "translate", "--model", folder / "system", "--scores", stdin=source.read_text()
        )
        (folder / "translations").write_text(scored.out)

    folder = shared("trained", build)
    translations = (folder / "translations").read_text()
    return Trained(flags(folder), folder / "system", folder / "test-text.de", translations)


@pytest.fixture(scope="session")
def raw(cli, shared):
    """A tuned system of raw text from German to English, which held out its own dev set."""
    pairs = [*parallel(2100, tokenized=False), *MESSAGES]

    def flags(folder):
        return ["--bitext", folder / "pairs.tmx", "--source-lang", "de", "--target-lang", "en"]

    def build(folder):
        write_tmx(folder / "pairs.tmx", pairs)
        result = cli("train", *flags(folder), "--out", folder / "system")
        assert result.status == 0, result.err

    folder = shared("raw", build)
    return Raw(flags(folder), folder / "system", pairs)


@pytest.fixture
def system(raw, tmp_path):
    """A copy of it, to teach or to train again."""
    return shutil.copytree(raw.system, tmp_path / "system")


@pytest.fixture(scope="session")
def tmx():
    return write_tmx
