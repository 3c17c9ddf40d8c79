"""Qt Linguist's TS files. A machine's translation is marked as unfinished."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from translate.lang.data import qt_plural_tags

from mtcore.formats import xml
from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import EMPTY, FUZZY, LOCKED, MESSAGE_IDS, OBSOLETE, Entry, Foreign
from mtcore.formats.languages import Languages, tag_of
from mtcore.formats.layout import Text
from mtcore.formats.xml_places import Sections, Xml, escaped, merged
from mtcore.text.message import Message, State
from mtcore.text.plurals import rule_of

_LEFT_OUT = {"missing": EMPTY, "draft": FUZZY, "locked": LOCKED}


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    file = _parsed(File(name, b"".join(pieces)))
    source, target = _languages(file)
    languages = (source or MESSAGE_IDS, target)
    for element in file.root.iter("message"):
        if _is_obsolete(element):
            yield Entry(languages, (), left_out=OBSOLETE)
            continue
        for each in _messages(element, target):
            texts, reason = ([each.text], [each.translation]), _LEFT_OUT.get(each.state)
            yield Entry(languages, texts, True, reason, (), "", each.context, each.plural)


def read(file: File, languages: Languages, target: File | None) -> Document:
    own = _parsed(file)
    if target:
        sections = Sections("context", lambda context: context.findtext("name", ""), _by_key)
        own = _parsed(merged(own, _parsed(target), sections))
    (target or file).check_languages(named := _languages(own), languages)
    language = named[1] or languages[1]
    units, ranges = list[Unit](), {}
    for element in own.root.iter("message"):
        if not _is_obsolete(element):
            first = len(units)
            # Qt ships unfinished translations too, so one that has a text is never replaced.
            for each in _messages(element, language):
                units.append(Unit(each, group=first, is_reserved=each.state == "draft"))
            ranges[element] = range(first, len(units))

    def edits(answers: Answers) -> Iterator[Edit]:
        if answers and language and not named[1]:
            yield own.marked(own.root, {"language": language.replace("-", "_")})
        for element, places in ranges.items():
            if any(at in answers for at in places):
                forms = [(answers.get(at), units[at].message) for at in places]
                texts = [answer.text if answer else old.translation for answer, old in forms]
                approved = (a.origin == "person" if a else m.state == "approved" for a, m in forms)
                yield _filled(own, element, texts, all(approved))

    def render(answers: Answers) -> bytes:
        return own.encoded(edited(own.text, edits(answers)))

    return Document(file.name, units, render, named, marks_review=True)


def _parsed(file: File) -> Xml:
    if not Text.of(file, "latin-1").text.lstrip("\xef\xbb\xbf\ufeff \t\r\n").startswith("<"):
        raise Foreign(f"{file.name} is not XML, so it is not a file of Qt's translations.")
    return Xml(file, "TS", "a file of Qt's translations")


def _languages(file: Xml) -> Languages:
    return tag_of(file.root.get("sourcelanguage")), tag_of(file.root.get("language"))


def _by_key(context: xml.Element) -> dict[Hashable, xml.Element]:
    return {
        (each.get("id"), each.findtext("source"), each.findtext("comment") or ""): each
        for each in context.iter("message")
    }


def _is_obsolete(message: xml.Element) -> bool:
    translation = message.find("translation")
    return translation is not None and translation.get("type") in ("vanished", "obsolete")


def _messages(element: xml.Element, language: str | None) -> Iterator[Message]:
    source = element.findtext("source", "")
    texts, categories = [element.findtext("translation", "")], [""]
    if element.get("numerus") == "yes":
        texts = [form.text or "" for form in element.iterfind("translation/numerusform")]
        categories = _categories(language, len(texts) if any(texts) else 0)
    names = element.getparent().findtext("name"), element.findtext("comment")
    key, context = element.get("id") or source, "|".join(filter(None, names))
    is_draft = element.find("translation[@type='unfinished']") is not None
    # Length variants and <byte> codes are left to Qt Linguist.
    is_locked = not source or next(element.iter("lengthvariant", "byte"), None) is not None
    for category, text in zip(categories, texts + [""] * len(categories), strict=False):
        state: State = "missing" if not text.strip() else "draft" if is_draft else "approved"
        state = "locked" if is_locked else state
        yield Message(source, key, context, category, ("qt",), text, state, element.sourceline)


def _categories(language: str | None, number: int) -> list[str]:
    """Qt has plural rules of its own. The `number` of forms that a message has already holds."""
    base = (language or "").partition("-")[0]
    own, rule = qt_plural_tags.get(base), rule_of(language)
    counted = [each for each in rule.categories if each in rule.by_count] if rule else []
    if not own or (len(own) == len(counted) and set(own) != set(counted)):
        own = counted or ["one", "other"]
    return [*own, *["other"] * number][: number or len(own)]


def _filled(file: Xml, message: xml.Element, texts: Sequence[str], is_approved: bool) -> Edit:
    translation, last = message.find("translation"), list(message.iterchildren("{*}*"))[-1]
    content = escaped(texts[0])
    if message.get("numerus") == "yes":
        gap = file.gap(file.places[last if translation is None else translation].start)
        forms = (f"{gap}    <numerusform>{escaped(text)}</numerusform>" for text in texts)
        content = "".join(forms) + gap
    content = file.with_own_newlines(content)
    if translation is not None:
        return file.filled(translation, content, {"type": None if is_approved else "unfinished"})
    mark = "" if is_approved else ' type="unfinished"'
    return file.following(last, f"<translation{mark}>{content}</translation>")
