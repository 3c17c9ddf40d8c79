import contextlib
import shutil
import threading

import httpx
import pytest

from flows.listening import listen
from flows.service.app import server
from flows.service.settings import Settings
from flows.service.systems import Systems
from tests.corpora import parallel, write_lines

HEBREW = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבגדהוזחטיכלמנסעפצקרשתךםןף")
REMEMBERED = "Der Hund wartet heute.", "Our dog is waiting today."


def _train(cli, folder, pairs, *flags):
    sides = zip("st", zip(*pairs, strict=True), strict=True)
    source, target = (write_lines(folder.with_name(name), side) for name, side in sides)
    files = "--source", source, "--target", target
    result = cli("train", *files, "--no-tune", *flags, "--out", folder)
    assert result.status == 0, result.err
    return folder


@pytest.fixture(scope="session")
def german(cli, tmp_path_factory):
    """Two versions from German to English. The first says "hound" for "dog"."""
    folder, pairs = tmp_path_factory.mktemp("de-en") / "system", parallel(500, tokenized=False)
    flags = "--source-lang", "de", "--target-lang", "en", "--keep-versions", 2
    _train(cli, folder, [(de, en.replace("dog", "hound")) for de, en in pairs], *flags)
    return _train(cli, folder, [*pairs, REMEMBERED], *flags)


@pytest.fixture(scope="session")
def hebrew(cli, tmp_path_factory):
    """From English to English in Hebrew letters. It is not told its languages."""
    pairs = [(en, en.lower().translate(HEBREW)) for _, en in parallel(300, tokenized=False)]
    return _train(cli, tmp_path_factory.mktemp("en-he") / "system", pairs)


@pytest.fixture
def own(german, tmp_path):
    """A copy, to teach or to roll back."""
    return shutil.copytree(german, tmp_path / "system")


@contextlib.contextmanager
def serving(*models, languages=(None, None), glossary=None, **given):
    defaults = {"learn": False, "keys": [], "origins": [], "characters": 5000, "file_bytes": 50_000}
    systems = Systems(list(map(str, models)), languages, {"glossary": glossary})
    running = server(systems, Settings(**defaults | given))
    listener, url = listen("127.0.0.1", 0)
    thread = threading.Thread(target=running.run, args=([listener],))
    thread.start()
    try:
        limits = httpx.Limits(max_connections=None)
        with httpx.Client(base_url=url, timeout=200, trust_env=False, limits=limits) as client:
            client.url, client.port = url, client.base_url.port
            yield client
    finally:
        running.should_exit = True
        thread.join()


@pytest.fixture
def start():
    """Starts a service in this process, and gives a client of it."""
    with contextlib.ExitStack() as stack:
        yield lambda *models, **options: stack.enter_context(serving(*models, **options))


@pytest.fixture(scope="session")
def service(german, hebrew):
    with serving(german, hebrew, languages=("en", "he-IL")) as client:
        yield client
