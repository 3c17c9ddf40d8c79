"""How each ecosystem writes a language into the path of a file."""

import functools
import re
from typing import Literal, NamedTuple

from babel.localedata import exists

from mtcore.text.languages import parse

Style = Literal["android", "apple", "folder", "name"]

_TAG = r"[a-z]{2,3}(?:[-_][A-Za-z]{4}(?![a-z]))?(?:[-_](?:[A-Za-z]{2}|\d{3}))?(?:@[a-z]+)?"
_WHOLE_TAG = re.compile(_TAG)
_SCRIPT = re.compile(r"[-_]([A-Za-z]{4})(?![a-z])")
_SCRIPTS = {"arab", "cyrl", "deva", "guru", "hans", "hant", "latn", "mong", "tfng"}
_ANDROID = re.compile(r"values-(b\+[\w+]+|[a-z]{2,3}(?:-r[A-Z]{2})?)")
_WITH_UNDERSCORES = re.compile(r"\.(?:po|properties|arb|ts)$|(?:^|/)_locales/")


class Place(NamedTuple):
    """A path is `before`, the language `tag` as it is `written` in this `style`, and `after`."""

    before: str
    written: str
    after: str
    style: Style
    tag: str

    @property
    def bare(self) -> str:
        """The path with no language in it, as a default file has it."""
        if self.style == "apple":
            return f"{self.before}Base{self.after}"
        if self.style == "folder" and not self.before.endswith("."):
            return self.before + self.after[1:]
        return self.before[: -1 if self.before[-1:] in "-_." else None] + self.after


@functools.lru_cache(4096)
def language_of(written: str, is_sure: bool = False) -> str | None:
    """Unless it `is_sure` to be a language, a code of three letters must be one that CLDR has.

    Most short words, such as "app" and "src", are the code of some language.
    """
    script = _SCRIPT.search(written)
    if not _WHOLE_TAG.fullmatch(written) or (script and script[1].lower() not in _SCRIPTS):
        return None
    code = re.split("[-_@]", written)[0]
    return parse(written) if is_sure or len(code) == 2 or exists(code) else None


def language_places(path: str) -> list[Place]:
    """Each part of the path that could name a language, from the end. A longer one is first."""
    places = list[Place]()

    def add(start: int, stop: int, style: Style, tag: str | None) -> None:
        if tag:
            places.append(Place(path[:start], path[start:stop], path[stop:], style, tag))

    name, suffix = path.rfind("/") + 1, path.rfind(".")
    for start in range(name, suffix):
        if start == name or path[start - 1] in "-_.":
            add(start, suffix, "name", language_of(path[start:suffix]))
    for folder in reversed(list(re.finditer(r"[^/]+(?=/)", path))):
        start, stop = folder.span()
        if android := _ANDROID.fullmatch(folder[0]):
            written = android[1].removeprefix("b+").replace("+", "-").replace("-r", "-")
            add(start + android.start(1), stop, "android", language_of(written))
        elif folder[0].endswith(".lproj"):
            written = folder[0].removesuffix(".lproj")
            add(start, start + len(written), "apple", language_of(written, True))
        elif folder[0].startswith("content."):  # as Hugo's sites name them
            add(start + len("content."), stop, "folder", language_of(folder[0].partition(".")[2]))
        else:
            is_gettext = path.startswith("/LC_MESSAGES/", stop)
            add(start, stop, "folder", language_of(folder[0], is_gettext))
    return places


def spelled(tag: str, style: Style, path: str) -> str:
    """A language as it is customary in such a path."""
    if style != "android":
        return tag.replace("-", "_") if _WITH_UNDERSCORES.search(path) else tag
    is_simple = re.fullmatch(r"[a-z]{2,3}(-[A-Z]{2})?", tag)
    return tag.replace("-", "-r") if is_simple else "b+" + tag.replace("-", "+")
