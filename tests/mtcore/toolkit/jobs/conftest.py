import pytest

from mtflows import Engine


@pytest.fixture(scope="package")
def processes():
    with Engine(workers=2) as engine:
        engine.use_processes()
        yield engine
