import fsspec
import pytest

from tests.chunk_store import new_store
from tests.s3_server import s3, s3_server

__all__ = ["new_store", "s3", "s3_server"]


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture
def fs(store):
    return fsspec.filesystem("chunkfs")
