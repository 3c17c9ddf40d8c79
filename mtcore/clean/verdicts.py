"""What can be said of a pair. This module is light, so that summaries and reports can import it."""

from enum import IntEnum

KIND = "cleaned"
VERSION = 1


class Verdict(IntEnum):
    """A pair with several faults gets the first."""

    OK = 0
    BAD_BYTE = 1
    STRAY_TAB = 2
    BAD_RECORD = 3
    TOO_LONG = 4
    EMPTY = 5
    EXCLUDED = 6
    MOJIBAKE = 7
    COPY = 8
    SOURCE_LANGUAGE = 9
    TARGET_LANGUAGE = 10
    NUMBERS = 11
    DUPLICATE = 12
    MISALIGNED = 13
    SOURCE_TRUNCATED = 14
    TARGET_TRUNCATED = 15
    NEAR_COPY = 16
    BOILERPLATE = 17
    UNLIKE = 18

    @property
    def reason(self) -> str:
        return self.name.lower().replace("_", "-")
