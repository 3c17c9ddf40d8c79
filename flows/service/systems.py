"""The systems that are served, each at its current version, and the choice among them."""

import functools
import logging
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import langcodes
from starlette.exceptions import HTTPException

from flows.service.folders import HeldFolder
from flows.service.stopping import StoppingTranslator
from mtcore.formats.languages import Languages
from mtcore.text.languages import best_match, name_of, normalize, parse, same_language
from mtcore.translator.detection import Detector, Guess
from mtcore.translator.translator import Translator
from storage.errors import InputError, MtflowsError, UsageError
from storage.fs import files

UNDETERMINED = "und"
AUTO = "auto"
_OLD_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}  # which LibreTranslate's clients may still send
_SURE = 75  # the confidence from which a text is not in any language that can be translated

Result = TypeVar("Result")

log = logging.getLogger("mtflows")


class Served:
    """The system at one URL. `named` are the languages that the user gave."""

    def __init__(self, url: str, named: Languages, is_alone: bool, options: dict[str, Any]) -> None:
        self.url, self._named, self._is_alone = files.absolute(url), named, is_alone
        self._open: Callable[[str], Translator] = lambda url: StoppingTranslator(url, **options)
        self._place, self._folder = "", HeldFolder()
        self.last: Translator = self._opened(self.url)
        self._lock, self._trouble = threading.Lock(), ""

    @property
    def languages(self) -> Languages:
        """Among several systems, the user's names are only for those that have none."""
        own, named = self.last.languages, self._named
        first, second = (named, own) if self._is_alone else (own, named)
        return first[0] or second[0], first[1] or second[1]

    @property
    def codes(self) -> tuple[str, str]:
        source, target = self.languages
        return source or UNDETERMINED, target or UNDETERMINED

    def current(self) -> Translator:
        """What the URL holds now or, while that cannot be opened, what it held last."""
        with self._lock:
            try:
                before, self.last = self.last, self._reopened()
            except (MtflowsError, OSError) as error:
                if str(error) != self._trouble:
                    log.warning("Still serving what %s held before. %s", self.url, error)
                self._trouble = str(error)
            else:
                self._trouble = ""
                if self.last is not before:
                    log.info("%s has changed. Serving what %s holds.", self.url, self._place)
            return self.last

    def _reopened(self) -> Translator:
        """Tables are read as they are needed, so a folder that has moved is opened where it is."""
        try:
            return self._opened(self.url)
        except (MtflowsError, OSError):
            if (moved := self._folder.path()) in (None, self._folder.first_path):
                raise
            return self._opened(str(moved))

    def _opened(self, place: str) -> Translator:
        is_same = place == self._place
        translator = self.last.reopened() if is_same else self._open(place)
        if place == self.url:
            self._folder.hold(place)
        self._place = place
        return translator

    def use(self, work: Callable[[Translator], Result]) -> Result:
        """The result of `work` with the current system. No error names the server's folders."""
        translator = self.current()
        try:
            return work(translator)
        except (MtflowsError, OSError) as error:
            if self.current() is not translator:
                return self.use(work)
            places = {self.url, self._place, self._folder.first_path or self.url}
            named = re.compile("|".join(map(re.escape, sorted(places, key=len, reverse=True))))
            if isinstance(error, UsageError | InputError) and not named.search(str(error)):
                raise
            if self._trouble:
                raise HTTPException(503, "The system cannot be read. The log says why.") from None
            if isinstance(error, UsageError | InputError):
                raise UsageError(named.sub("MODEL", str(error))) from None
            raise


class Choice(NamedTuple):
    served: Served | None  # None for a text that is in the target language already
    detected: Guess | None = None


class Systems:
    def __init__(self, urls: Sequence[str], named: Languages, options: dict[str, Any]) -> None:
        urls = list(dict.fromkeys(urls))
        source, target = (normalize(tag) if tag else None for tag in named)
        self.all = [Served(url, (source, target), not urls[1:], options) for url in urls]
        firsts: dict[tuple[str, str], Served] = {}
        for served in self.all:
            if (first := firsts.setdefault(served.codes, served)) is not served:
                raise UsageError(
                    f"{first.url} and {served.url} both translate {_described(served)}, so no "
                    "request could choose between them. Serve each on a --port of its own."
                )
            if UNDETERMINED in served.codes:
                log.warning(
                    "%s does not name both its languages, so it answers for any. For clients that "
                    "ask /languages, name them with --source-lang and --target-lang.",
                    served.url,
                )
        self._detector = functools.lru_cache(1)(Detector)

    def __str__(self) -> str:
        return ", ".join(map(_described, self.all))

    def refresh(self) -> None:
        for served in self.all:
            served.current()

    def languages(self) -> list[dict[str, Any]]:
        """The systems' own codes come first."""
        pairs = [served.codes for served in self.all]
        own = [code for pair in pairs for code in pair]
        codes = {code: [code, *(x for x in _other_codes(code) if x not in own)] for code in own}
        targets: dict[str, dict[str, None]] = {code: {} for code in own}
        for source, target in pairs:
            for code in codes[source] + codes[target]:
                listed = targets.setdefault(code, {})
                listed.update(dict.fromkeys(codes[target] if code in codes[source] else ()))
        return [
            {"code": code, "name": name_of(code), "targets": list(listed)}
            for code, listed in targets.items()
        ]

    def detect(self, text: str) -> list[Guess]:
        """Each language of the systems, the likeliest first."""
        systems = tuple((served.last.system, served.codes) for served in self.all)
        return self._detector(systems).guesses(text)

    def between(self, source: str, target: str) -> Served | None:
        """The nearest system by BCP 47 matching. None if there is nothing to translate."""
        source, target = (_OLD_CODES.get(code.lower(), code) for code in (source, target))
        if fitting := _fitting(self.all, source, target):
            return fitting[0]
        for code in source, target:
            if not best_match(code, (known for served in self.all for known in served.codes)):
                raise UsageError(f"{code} is not supported. The service translates {self}.")
        if same_language(source, target):
            return None
        raise UsageError(
            f"{name_of(target)} ({target}) is not available as a target language from "
            f"{name_of(source)} ({source}). The service translates {self}."
        )

    def for_text(self, text: str, target: str) -> Choice:
        """A text whose language is in doubt goes to the likeliest system that can take it."""
        target, guesses = _OLD_CODES.get(target.lower(), target), self.detect(text)
        is_sure = guesses[0].confidence >= _SURE
        for guess in guesses[:1] if is_sure else guesses:
            if fitting := _fitting(self.all, guess.language, target):
                return Choice(fitting[0], guess)
        return Choice(self.between(guesses[0].language, target), guesses[0])


def _other_codes(code: str) -> list[str]:
    """Those under which a client may look for the language: de for de-DE, zh-Hans for zh-CN.

    Weblate asks for zh if it finds no zh-Hant, so Chinese is always listed with its script.
    """
    if not (tag := parse(code)) or code == UNDETERMINED:
        return []
    full = langcodes.get(tag).maximize()
    if full.language == "zh":
        other = f"zh-{full.script}"
    elif full.script == langcodes.Language.make(full.language).maximize().script:
        other = "nb" if full.language == "no" else str(full.language)
    else:
        return []
    return [other] if other != code and same_language(other, code) else []


def _fitting(systems: list[Served], source: str, target: str) -> list[Served]:
    """Those of the nearest source. The target comes first among systems that take the source."""
    takers = [each for each in systems if _nearest([each], 0, source)]
    return _nearest(_nearest(takers, 1, target), 0, source)


def _nearest(systems: list[Served], side: int, wanted: str) -> list[Served]:
    best = best_match(wanted, [each.codes[side] for each in systems]) or UNDETERMINED
    return [each for each in systems if each.codes[side] == best]


def _described(served: Served) -> str:
    return " to ".join(served.codes)
