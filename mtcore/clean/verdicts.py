"""What can be said of a pair. This module is light, so that summaries and reports can import it."""

from enum import IntEnum

KIND = "cleaned"
VERSION = 1


class Verdict(IntEnum):
    """A pair with several faults gets the first."""

    OK = 0
    EMPTY = 1
    TOO_LONG = 2
    COPY = 3
    SOURCE_LANGUAGE = 4
    TARGET_LANGUAGE = 5
    DUPLICATE = 6
    MISALIGNED = 7
    SOURCE_TRUNCATED = 8
    TARGET_TRUNCATED = 9

    @property
    def reason(self) -> str:
        return self.name.lower().replace("_", "-")
