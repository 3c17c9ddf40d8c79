"""The segments of XLIFF 1.2 and 2.0, each with what its own state makes it worth."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mtcore.formats import xml
from mtcore.formats.document import TOOL
from mtcore.formats.entries import Broken
from mtcore.formats.inline import Code, Part, text_only
from mtcore.formats.languages import Languages, tag_of
from mtcore.text.plurals import CATEGORIES

# A "stand-in" is a copy, a fuzzy match or a machine's work. A "draft" is a person's, unfinished.
Worth = Literal["locked", "empty", "stand-in", "draft", "approved"]

# XLIFF 2.0 has no state for a machine's translation, but lets a tool refine "translated".
MACHINE_SUBSTATE = f"{TOOL}:needs-review"
BY_PERSON = f"{TOOL}:person"
MEMOQ = "{MQXliff}"
_MACHINE_QUALIFIERS = ("mt-suggestion", "leveraged-mt", "fuzzy-match")
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
# memoQ's schema spells the last one so.
_MEMOQ_CONFIRMED = ("ManuallyConfirmed", "Reviewer1Confirmed", "Proofread", "Ackknowledged")
_MEMOQ_STAND_INS = ("NotStarted", "PreTranslated", "MachineTranslated", "AssembledFromFragments")
# Xcode exports each plural form as a unit, with its category in the id.
_XCODE_FORM = re.compile(rf"(?:\|==\|.*plural\.|:dict/)({'|'.join(CATEGORIES)})(?::dict/:string)?$")


class Segment(NamedTuple):
    """`holder` is a <segment> of version 2.0, or else the `unit`, a <trans-unit> of 1.2.

    Where such a unit marks its sentences, `source` and `target` are the <mrk> with this `mid`.
    """

    unit: xml.Element
    holder: xml.Element
    source: xml.Element
    target: xml.Element | None
    parts: list[Part]
    mid: str = ""

    @property
    def is_version_2(self) -> bool:
        return self.holder is not self.unit

    @property
    def scope(self) -> xml.Element:
        """The <file> or the <xliff> that names the languages."""
        root = self.unit.getroottree().getroot()
        return root if self.is_version_2 else next(self.unit.iterancestors("{*}file"), root)

    @property
    def language_attributes(self) -> tuple[str, str]:
        return (
            ("srcLang", "trgLang") if self.is_version_2 else ("source-language", "target-language")
        )

    @property
    def languages(self) -> Languages:
        source, target = map(tag_of, map(self.scope.get, self.language_attributes))
        return source, target

    @property
    def names(self) -> tuple[str, str, str]:
        """The key, the context and the plural category. Ids are unique only within a <file>."""
        key = self.unit.get("id", "")
        form = _XCODE_FORM.search(key)
        file = next(self.unit.iterancestors("{*}file"), self.unit)
        context = file.get("original") or file.get("id", "")
        return key + f"#{self.mid}" * bool(self.mid), context, form[1] if form else ""

    @property
    def trados(self) -> xml.Element | None:
        """The element in which Trados keeps this segment's state."""
        mid = self.mid.replace("_x0020_", " ")
        own = (each for each in self.unit.iterfind("{*}seg-defs/{*}seg") if each.get("id") == mid)
        return next(own, None) if mid else None

    def remarks(self) -> list[xml.Element]:
        """The matches that record where this unit's translations came from."""
        path = "{*}matches/{*}match" if self.is_version_2 else "{*}alt-trans"
        return [e for e in self.unit.iterfind(path) if e.get("origin", "").startswith(f"{TOOL}:")]

    @property
    def worth(self) -> Worth:
        trados, status = self.trados, self.unit.get(f"{MEMOQ}status")
        if self._is_locked or (trados is not None and trados.get("locked") == "true"):
            return "locked"
        if self._is_empty:
            return "empty"
        if trados is not None:
            is_stand_in = trados.get("origin") in ("mt", "nmt", "source", "tm", "auto-propagated")
            is_exact = trados.get("origin") == "tm" and trados.get("percent") == "100"
            return _worth(trados.get("conf") in _TRADOS_CONFIRMED, is_stand_in and not is_exact)
        if status:
            is_exact = self.unit.get(f"{MEMOQ}percent") in ("100", "101", "102")
            return _worth(status in _MEMOQ_CONFIRMED, status in _MEMOQ_STAND_INS and not is_exact)
        return self._worth_2() if self.is_version_2 else self._worth_1()

    def _worth_1(self) -> Worth:
        target = self.unit.find("{*}target")
        state, qualifier = target.get("state", ""), target.get("state-qualifier")
        if self.unit.get("approved") == "yes" or not (state == "new" or "needs-" in state):
            return "approved"
        # The state is the whole unit's, but the remarks tell who wrote each sentence.
        if origins := {each.get("mid", ""): each.get("origin") for each in self.remarks()}:
            return _worth(origins.get(self.mid) == BY_PERSON, self.mid in origins)
        is_wanted = state in ("new", "needs-translation")
        return _worth(False, is_wanted or qualifier in _MACHINE_QUALIFIERS)

    def _worth_2(self) -> Worth:
        state = self.holder.get("state")
        if state == "initial":
            return _worth(False, text_only(xml.content(self.target)) == text_only(self.parts))
        return _worth(
            state != "translated" or self.holder.get("subState") != MACHINE_SUBSTATE, True
        )

    @property
    def _is_locked(self) -> bool:
        """The nearest `translate` attribute counts."""
        around = [self.source, *self.source.iterancestors()]
        return (
            next(filter(None, (each.get("translate") for each in around)), "") == "no"
            or self.unit.get("restype") == "x-gettext-domain-header"
            or self.unit.get(f"{MEMOQ}locked") in ("locked", "true")
        )

    @property
    def _is_empty(self) -> bool:
        """Editors leave the source's codes in a target that has no text yet."""
        target = self.target
        if target is None or not (len(target) or (target.text or "").strip()):
            return True
        return not text_only(xml.content(target)).strip() and bool(text_only(self.parts).strip())


def _worth(is_approved: bool, is_stand_in: bool) -> Worth:
    return "approved" if is_approved else "stand-in" if is_stand_in else "draft"


def unit_tag(root: xml.Element) -> str:
    return "unit" if root.get("version", "").startswith("2") else "trans-unit"


def segments(unit: xml.Element, name: str) -> Iterator[Segment]:
    holders = unit.findall("{*}segment") if xml.local_name(unit) == "unit" else [unit]
    protected: list[str] = []
    for at, holder in enumerate(holders, 1):
        source, target = holder.find("{*}source"), holder.find("{*}target")
        if source is None:
            problem = f"has a <{xml.local_name(holder)}> with no <source>"
            raise Broken.at(name, holder.sourceline, problem)
        sources, targets = sentences(holder.find("{*}seg-source")), sentences(target)
        if sources and (targets or target is None or not "".join(target.itertext()).strip()):
            for mid, marked in sources.items():
                yield Segment(unit, holder, marked, targets.get(mid), xml.content(marked), mid)
        else:
            parts = protecting(xml.content(source), protected)
            yield Segment(unit, holder, source, target, parts, str(at) * (len(holders) > 1))


def sentences(side: xml.Element | None) -> dict[str, xml.Element]:
    marks = () if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid", ""): mark for mark in marks}


def protecting(parts: list[Part], opened: list[str]) -> list[Part]:
    """Make one code of all from an <sm translate="no"/> to its <em/>, with a list for its markup.

    `opened` has the id of such a marker while it is open, for it may end in a later segment.
    """
    found: list[Part] = []
    held: list[Part] = []
    for part in parts:
        element = part.markup[0] if isinstance(part, Code) else None
        tag = "" if element is None else xml.local_name(element)
        if not opened and element is not None and tag == "sm" and element.get("translate") == "no":
            opened.append(element.get("id", ""))
        if not opened:
            found.append(part)
            continue
        if not held:
            found.append(Code("word", opened[0], held))
        held.append(part)
        if element is not None and tag == "em" and element.get("startRef") == opened[0]:
            opened.clear()
            held = []
    return found
