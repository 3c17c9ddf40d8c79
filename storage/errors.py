"""Failures that a person can act on. The command line prints them without a traceback."""

import re

_USER = re.compile(r"(?<=://)[^/\s]+@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s=]+=[^\s'\"]*")


def redact(text: str) -> str:
    """`text` without the passwords and signed queries of the URLs in it."""
    return _QUERY.sub(r"\1***", _USER.sub("***@", text))


class MtflowsError(Exception):
    """A failure whose message names the place, the cause and the remedy."""

    def __str__(self) -> str:
        return redact(super().__str__())


class UsageError(MtflowsError):
    """A wrong call: a bad flag, parameter or combination of them."""


class InputError(MtflowsError):
    """An input that cannot be read as what it should be."""


class CorruptionError(MtflowsError):
    """Stored bytes that are missing, cut short or changed."""


def check_version(what: str, found: int, supported: int) -> None:
    """Refuse a stored format that is newer than this release."""
    if found > supported:
        raise MtflowsError(
            f"{what} has format version {found}, but this mtflows reads up to version "
            f"{supported}. Upgrade mtflows to open it."
        )
