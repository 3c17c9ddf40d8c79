"""The store's failures. Each is also what a user of any other file system would catch."""

from storage.errors import CorruptionError, MtflowsError, UsageError


class VolumeError(MtflowsError, OSError):
    """One volume failed one request. The store passes over it."""


class UnavailableError(MtflowsError, OSError):
    """Too few volumes answer for a safe read or write."""


class LostDataError(CorruptionError, OSError):
    """No good replica of some bytes is within reach."""


class PathError(UsageError, ValueError):
    """A path that no store can hold."""
