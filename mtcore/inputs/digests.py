"""The fingerprint of a file that is not read as lines."""

import xxhash

from storage.fs import files

_READ_BYTES = 4 << 20


def file_digest(url: str) -> str:
    filesystem, path = files.locate(url)
    digest = xxhash.xxh3_128()
    with files.naming("read", url), filesystem.open(path, "rb") as file:
        while piece := file.read(_READ_BYTES):
            digest.update(piece)
    return digest.hexdigest()
