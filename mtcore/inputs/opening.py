"""The bytes of an input file, out of whatever compression or archive they came in."""

import contextlib
import io
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from fsspec.compression import compr

from mtcore.inputs.inputs import COMPRESSIONS, last_suffix
from storage.errors import InputError, MtflowsError
from storage.fs import files

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

HEAD_BYTES = 512
# A download's name often says nothing, and its packing must not pass for text.
_SIGNATURES = {
    "gzip": rb"\x1f\x8b\x08",
    "bz2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK\x03\x04",
    "tar": rb"(?s:.{257})ustar(\x0000|  \x00)",
    "lz4": rb"\x04\x22\x4d\x18",
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "rar": rb"Rar!\x1a\x07",
}
# Not "tar" or "rar", which are also the codes of languages, as in `train.tar`.
_BY_NAME = COMPRESSIONS | {name: name for name in ("deflate", "snappy", "lzo")}
_MOST_LAYERS = 4
_BROKEN = (EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile, tarfile.TarError)


def packing_of(head: bytes, url: str = "") -> str | None:
    """How a file is compressed or archived, by its first bytes or else by its name."""
    signed = (name for name, signature in _SIGNATURES.items() if re.match(signature, head))
    return next(signed, None) or _BY_NAME.get(last_suffix(url))


@contextlib.contextmanager
def open_input(url: str) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed. An archive stands for the one file that it holds."""
    packing = None
    try:
        with contextlib.ExitStack() as stack:
            file, name = _peekable(stack.enter_context(files.reading(url))), url
            for _ in range(_MOST_LAYERS):
                head = file.peek(HEAD_BYTES)[:HEAD_BYTES]
                found = head and packing_of(head, name)
                # An office document is a zip too, which its own reader opens.
                if not found or (found == "zip" and last_suffix(name) != "zip"):
                    break
                packing = found
                inner, name = stack.enter_context(_unpacked(file, packing, url))
                file = _peekable(inner)
            yield file
    except (MtflowsError, BrokenPipeError):
        raise
    except FileNotFoundError:
        raise InputError(f"{url} does not exist, or cannot be reached from here.") from None
    except (*_BROKEN, OSError) as error:
        if packing and getattr(error, "errno", None) is None:
            raise InputError(
                f"{url} is cut short, or is not {packing} data ({error}). Get a whole copy."
            ) from None
        if not isinstance(error, OSError):
            raise
        raise InputError(f"Cannot read {url}: {error.strerror or repr(error)}") from None


def _peekable(file: Any) -> Any:
    return file if hasattr(file, "peek") else io.BufferedReader(file)


@contextlib.contextmanager
def _unpacked(file: IO[bytes], packing: str, url: str) -> Iterator[tuple[Any, str]]:
    """What one layer of packing holds, and its name if it has one."""
    if packing == "zip":
        yield from _zip_member(file, url)
    elif packing == "tar":
        yield from _tar_member(file, url)
    elif packing in compr:
        yield compr[packing](file, mode="rb"), ""
    else:
        raise InputError(
            f"{url} is {packing} data, which mtflows does not read. Unpack it, or compress it "
            "with gzip, bzip2, xz or zstd."
        )


def _zip_member(file: IO[bytes], url: str) -> Iterator[tuple[Any, str]]:
    # A zip's directory is at its end, which a download reaches last.
    with tempfile.TemporaryFile() as copy:
        if not files.is_local(url) or not file.seekable():
            shutil.copyfileobj(file, copy)
            file = copy
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if _is_data(name)]
        if len(names) != 1:
            raise _not_one(url, "zip", names)
        try:
            member = archive.open(names[0])
        except RuntimeError as error:
            raise InputError(f"Cannot read {url} ({error}). Unpack it first.") from None
        yield member, names[0]


def _tar_member(file: IO[bytes], url: str) -> Iterator[tuple[Any, str]]:
    """A tar has no directory, so a second file is noticed only once the first has been read."""
    with tarfile.open(fileobj=file, mode="r|") as archive:
        members = (member for member in archive if member.isfile() and _is_data(member.name))
        if not (first := next(members, None)):
            raise _not_one(url, "tar", [])
        yield archive.extractfile(first), first.name
        if second := next(members, None):
            raise _not_one(url, "tar", [first.name, second.name])
    # The checksum of the compression around it comes after the archive's end.
    while file.read(1 << 20):
        pass


def _is_data(member: str) -> bool:
    return not re.search(r"(^|/)(_|\.[^./])|/$", member)


def _not_one(url: str, packing: str, names: list[str]) -> InputError:
    if not names:
        return InputError(f"{url} is an archive that holds no file. Check the path.")
    return InputError(
        f"{url} holds several files, such as {names[0]} and {names[1]}. Unpack it, or name one "
        f"or a pattern, as in '{packing}://{names[0]}::{url}'."
    )
