"""What every reader of a bilingual file yields, and the reasons for leaving an entry out."""

from collections.abc import Sequence
from typing import NamedTuple

from mtcore.formats.inline import Part
from storage.errors import InputError

FUZZY = "fuzzy"
OBSOLETE = "obsolete"
EMPTY = "empty"
LOCKED = "not to be translated"
CONTROL = "with a control character"
STRAY_TAB = "with a stray or missing tab"
BAD_RECORD = "with a missing or broken field"

# In place of a language: gettext's catalogues seldom name that of their message ids.
MESSAGE_IDS = "C"


class Entry(NamedTuple):
    """One text in several languages. A language that the file does not name is None.

    `directed` says that the file gives the first as the source. The `unreadable` texts have a
    control character. `key`, `context` and `plural` are those of its message.
    """

    languages: tuple[str | None, ...]
    texts: Sequence[Sequence[Part]]
    directed: bool = True
    left_out: str | None = None
    unreadable: Sequence[int] = ()
    key: str = ""
    context: str = ""
    plural: str = ""


class Foreign(InputError):
    """A file of another kind with the same suffix, such as TypeScript. A folder may hold many."""


class Broken(InputError):
    """A file that is not what its name says. Whoever opened it adds the formats that work."""

    @staticmethod
    def at(name: str, line: int, problem: str) -> "Broken":
        return Broken(f"{name}, line {line:,} {problem}.")
