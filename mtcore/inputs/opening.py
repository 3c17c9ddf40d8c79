"""The bytes of an input file, out of whatever compression or archive they came in."""

import contextlib
import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from xopen import xopen

from mtcore.inputs.inputs import last_suffix
from storage.errors import InputError, MtflowsError
from storage.fs import files

HEAD_BYTES = tarfile.BLOCKSIZE
UNREAD = ("7z", "rar", "deflate", "snappy", "lzo", "lz4", "lzma")
_MOST_LAYERS = 4


class _Content(io.BufferedReader):
    """A file with no name, which xopen therefore judges by its first bytes."""

    name = ""


def is_packed(head: bytes) -> bool:
    """Whether a file that starts so is compressed or an archive."""
    file = _Content(io.BytesIO(head))
    return head.startswith(b"PK\x03\x04") or _is_tar(head) or _decompressed(file) is not file


@contextlib.contextmanager
def open_input(url: str) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed. An archive stands for the one file that it holds."""
    if last_suffix(url) in UNREAD:
        raise InputError(
            f"{url} is {last_suffix(url)} data, which mtflows does not read. Unpack it, or "
            "compress it with gzip, bzip2, xz or zstd."
        )
    packed = False
    try:
        with contextlib.ExitStack() as stack:
            inner, name = stack.enter_context(files.reading(url)), url
            for _ in range(_MOST_LAYERS):
                file = _Content(inner)  # type: ignore[arg-type]
                # An office document is a zip too, which its own reader opens.
                if last_suffix(name) == "zip":
                    packed = True
                    inner, name = stack.enter_context(_zip_member(file, url))
                elif _is_tar(file.peek(HEAD_BYTES)):
                    inner, name = stack.enter_context(_tar_member(file, url))
                elif (inner := _decompressed(file)) is file:
                    break
                packed = True
            yield file
    except (MtflowsError, BrokenPipeError):
        raise
    except FileNotFoundError:
        raise InputError(f"{url} does not exist, or cannot be reached from here.") from None
    except Exception as error:
        if packed and _is_damage(error):
            raise InputError(
                f"{url} is cut short or damaged ({error}). Get a whole copy."
            ) from None
        if not isinstance(error, OSError):
            raise
        raise InputError(f"Cannot read {url}: {error.strerror or repr(error)}") from None


def _decompressed(file: Any) -> Any:
    return xopen(file, "rb", threads=0)


def _is_tar(head: bytes) -> bool:
    with contextlib.suppress(tarfile.HeaderError):
        return bool(tarfile.TarInfo.frombuf(head[:HEAD_BYTES], "utf-8", "replace"))
    return False


def _is_damage(error: Exception) -> bool:
    """Each decompressor that xopen may choose has an error class of its own."""
    if isinstance(error, OSError | EOFError):
        return getattr(error, "errno", None) is None
    return bool(re.search("zlib|igzip|lzma|zstd|zipfile|tarfile", type(error).__module__))


@contextlib.contextmanager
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


@contextlib.contextmanager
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
