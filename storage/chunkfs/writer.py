"""Writes a file's chunks, and then the version that makes them visible."""

import errno
import io
import math
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any

from storage.chunkfs.closing import with_block_failure
from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.formats import (
    FILE,
    INLINE_BYTES,
    SEGMENT,
    Version,
    block_checksums,
    chunk_is_whole,
    chunk_key,
    seal,
)
from storage.chunkfs.leases import WRITING, Lease
from storage.chunkfs.moving import folders_above
from storage.chunkfs.namespace import Namespace, PathVersions, publish
from storage.chunkfs.reader import holders_of
from storage.chunkfs.replicas import Store, Survey, ask
from storage.chunkfs.volume import Volume

# To look at a folder is to list it, so a writer of many files does not do so for each.
_FOLDER_SECONDS = 1.0
_MOST_FOLDERS = 4096


@contextmanager
def naming(action: str, url: str) -> Iterator[None]:
    """Say which file an operation wanted when it found too few volumes."""
    try:
        yield
    except UnavailableError as error:
        raise UnavailableError(f"Cannot {action} {url}. {error}") from None


class ChunkWriter(io.BufferedIOBase):
    """A file open for writing. It holds two chunks: one that fills and one on its way out.

    In mode "ab", all that is written becomes one record at the end of the file.
    """

    def __init__(self, fs: Any, store: Store, path: str, mode: str, autocommit: bool) -> None:
        self.fs, self.path, self.mode = fs, f"{store.layout.name}/{path}", mode
        self.autocommit = autocommit
        self._store, self._path = store, path
        self._chunk_bytes = store.layout.chunk_bytes
        self._filling, self._spare = bytearray(), bytearray()
        self._filled = self._size = 0
        self._lease = Lease.new(WRITING)
        self._lease_holders: list[Volume] = []
        self._chunk_holders: list[list[Volume]] = []
        self._sender: ThreadPoolExecutor | None = None
        self._sending: Future[None] | None = None
        self._settled = False
        # A file may be opened and closed while another block's failure is cleaned up.
        self._earlier_failure = with_block_failure()
        if mode == "xb":
            with self._failing_whole():
                self._entry_to_replace(Survey(store))

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("I/O operation on closed file.")
        view = memoryview(data)
        view = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
        size = len(view)
        while len(view):
            if self._filled == self._chunk_bytes:
                self._send_full_chunk()
            count = min(len(view), self._chunk_bytes - self._filled)
            if self._filled < len(self._filling):
                # Assigning to the bytearray itself would copy the data twice.
                memoryview(self._filling)[self._filled : self._filled + count] = view[:count]
            else:
                self._filling += view[:count]
            self._filled, view = self._filled + count, view[count:]
        self._size += size
        return size

    def _send_full_chunk(self) -> None:
        with self._failing_whole():
            self._wait()
            self._sender = self._sender or ThreadPoolExecutor(1, "chunkfs-writer")
            self._sending = self._sender.submit(self._store_chunk, memoryview(self._filling))
        self._filling, self._spare, self._filled = self._spare, self._filling, 0

    def _wait(self) -> None:
        if self._sending:
            self._sending.result()

    def _store_chunk(self, data: memoryview) -> None:
        survey = Survey(self._store)
        if not self._lease_holders:
            key = self._lease.key
            self._lease_holders = survey.replicate(key, [seal(key)], key, durable=False)
        key = chunk_key(self._lease.stamp, len(self._chunk_holders))
        self._chunk_holders.append(survey.replicate(key, [data, block_checksums(key, data)], key))

    def close(self) -> None:
        if with_block_failure() not in (None, self._earlier_failure) and not self.closed:
            self.discard()
        elif not self.closed:
            super().close()
            if self.autocommit:
                self.commit()

    def commit(self) -> None:
        if self._settled:
            return
        with self._failing_whole():
            tail, content = memoryview(self._filling)[: self._filled], ""
            if self._size > min(INLINE_BYTES, self._chunk_bytes):
                self._wait()
                self._store_chunk(tail)
                tail, content = tail[:0], self._lease.stamp
            survey = Survey(self._store)
            entry = self._entry_to_replace(survey)
            kind = SEGMENT if self.mode == "ab" else FILE
            self._top_up(survey, Version("", kind, self._size, content))
            # If publishing fails, a copy of the version may be left. It must keep its chunks.
            self._chunk_holders = []
            publish(survey, entry, kind, self._size, content, tail)
        self.discard()

    def _entry_to_replace(self, survey: Survey) -> PathVersions:
        namespace = Namespace(survey)
        # An append costs the same however long the log is, since it does not list the records.
        entry = namespace.entry(self._path, with_log=self.mode != "ab")
        url = self._store.url(self._path)
        if self.mode == "xb" and entry.pieces:
            raise FileExistsError(errno.EEXIST, "File exists", url)
        if namespace.is_folder(entry):
            raise IsADirectoryError(errno.EISDIR, "Is a directory", url)
        seen, now = self._store.folders_seen, time.monotonic()
        seen.pop(self._path, None)
        if len(seen) > _MOST_FOLDERS:
            seen.clear()
        for folder in folders_above(self._path):
            if now - seen.get(folder, -math.inf) > _FOLDER_SECONDS:
                if namespace.entry(folder).pieces:
                    raise NotADirectoryError(errno.ENOTDIR, f"{folder} is not a directory", url)
                seen[folder] = now
        return entry

    def _top_up(self, survey: Survey, version: Version) -> None:
        """Replace the replicas on volumes that were lost or drained while the file was written."""
        chunks = version.chunks(self._chunk_bytes)
        for (key, length), written in zip(chunks, self._chunk_holders, strict=True):
            urls = {volume.url for volume in written}
            holders = holders_of(key, [volume for volume in survey.up if volume.url in urls])
            kept = [volume for volume in survey.writable() if volume in holders]
            if len(kept) < survey.layout.replicas:
                survey.replicate(key, [_good_copy(key, length, holders)], key, kept)

    @contextmanager
    def _failing_whole(self) -> Iterator[None]:
        try:
            with naming("write", self._store.url(self._path)):
                yield
        except BaseException:
            self.discard()
            raise

    def discard(self) -> None:
        """Let go of everything. Unless the file was committed, the old one stays."""
        self._settled = True
        super().close()
        if self._sender:
            self._sender.shutdown()
        for index, holders in enumerate(self._chunk_holders):
            _delete(holders, chunk_key(self._lease.stamp, index))
        _delete(self._lease_holders, self._lease.key)
        self._chunk_holders, self._lease_holders = [], []
        self._filling = self._spare = bytearray()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.discard()

    def __del__(self) -> None:
        # Closing here, as other files do, would publish the half that an exception left.
        if not self.closed:
            warnings.warn(f"chunkfs://{self.path} was never closed, so not written", stacklevel=2)
            with suppress(RuntimeError):
                self.discard()


def _delete(volumes: list[Volume], key: str) -> None:
    ask(volumes, lambda volume: volume.delete([key]))


def _good_copy(key: str, length: int, holders: list[Volume]) -> bytes:
    for volume in holders:
        with suppress(OSError):
            if chunk_is_whole(key, length, stored := volume.read(key)):
                return stored
    raise UnavailableError("Every replica of one of its chunks was lost while it was written.")
