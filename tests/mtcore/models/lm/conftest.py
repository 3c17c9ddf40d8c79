import tarfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def model_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "model-cache"
    monkeypatch.setenv("MTFLOWS_MODEL_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def made_by_kenlm(tmp_path_factory):
    """What KenLM 4cb443e made of a text from `tests.corpora.zipfian`.

    `model.arpa` is from lmplz, and `gaps.arpa` is it without <unk> and some suffixes. Each `.bin`
    is from build_binary, and each `.query` is from `query -v word FILE < queries.txt`.
    """
    folder = tmp_path_factory.mktemp("kenlm")
    with tarfile.open(Path(__file__).with_name("kenlm-files.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder
