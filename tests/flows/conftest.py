import pytest

from mtcore.corpus import encoded
from mtcore.mapreduce import shuffle


@pytest.fixture(scope="session")
def is_same_system(cli, trained):
    def check(system):
        found = cli("translate", "--model", system, "--scores", stdin=trained.test.read_text())
        assert found.out == trained.translations != "", found.err
        return True

    return check


@pytest.fixture
def was_cut_up(monkeypatch):
    """Makes blocks and ranges small, and checks that a system was trained in several of each.

    Their sizes are chosen in the driver, so this reaches worker processes too.
    """
    monkeypatch.setattr(encoded, "_even_size", lambda total, most, *_: min(most, 2500))
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 200_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 20_000)

    def check(system):
        files = (
            "alignment/data-*/**/part-*",
            "phrases/data-*/*/tablet-*",
            "lm/data-*/pages/tablet-*",
        )
        counts = [len(list(system.glob(pattern))) for pattern in files]
        assert min(counts) > 1, counts
        return True

    return check
