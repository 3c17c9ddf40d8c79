"""One translated file: what in it is approved, what is missing, and the file once that is filled.

How a machine's work is told from a person's depends on the kind of format, so each has a class.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from mtcore.formats import filling
from mtcore.formats.catalogues import xliff
from mtcore.formats.document import Document, File, Unit
from mtcore.formats.filling import Filled, fill
from mtcore.formats.inline import TAG
from mtcore.formats.translating import open_document
from mtcore.projects.finding import Target
from mtcore.projects.record import FileRecord, Note, source_hash, text_hash
from mtcore.projects.review import DRAFT, FILLED, REFILLED, STALE, UNREVIEWED, Row
from mtcore.syntaxes.checking import keeps
from mtcore.text.message import Answer, Message, Translate

_PERSON = "person"
_OF_A_PERSON = Answer("", "person")
_WHOLE_PAGE = ""  # in place of a key


class Given(NamedTuple):
    """`stored` is the target's file, and `record` what the project's record says of it.

    `moved` has the machine's translations whose keys or files are gone, by their `pair` hashes.
    `earlier` has the last review list's answers, by key, plural form and translation, where
    nothing else says who wrote a text. `wording` is the file that the target names so.
    """

    target: Target
    source: File
    stored: File | None
    languages: tuple[str, str | None]
    record: FileRecord
    moved: dict[str, Note]
    earlier: Mapping[tuple[str, str, str], Answer]
    wording: File | None = None


class Opened:
    """The messages of `document` whose state is "missing" are those to fill.

    `pairs` are approved messages, `pages` a page and its translation, and `rows` those of the
    review list. `record` is what the project's record should say of the file. `lost` are the
    machine's translations whose keys the source no longer has.
    """

    document: Document

    def __init__(self, given: Given) -> None:
        self.given, self.record = given, FileRecord()
        self.pairs: list[Message] = []
        self.pages: tuple[Document, Document] | None = None
        self.rows: list[Row] = []
        self.lost: list[Note] = []

    @property
    def missing(self) -> list[Message]:
        """Those that have words to translate."""
        return [unit.message for unit in filling.to_translate(self.document, _is_missing).values()]

    def fill(self, translate: Translate, min_confidence: float) -> bytes | None:
        """The file's new bytes, if it changes. `rows` and `record` then describe those."""
        filled = fill(self.document, translate, min_confidence, _is_missing)
        left = [self._row(x.message, x.answer, f"left out: {x.left}") for x in filled.left]
        data = self._written(filled) if filled.answers else None
        self.rows += left
        return data

    def _written(self, filled: Filled) -> bytes | None:
        raise NotImplementedError

    def _row(self, message: Message, answer: Answer, status: str) -> Row:
        flags = ",".join([*answer.flags, *[STALE] * status.startswith(STALE)])
        trust = answer.origin, round(answer.confidence), flags
        texts = (
            message.key or f"line {message.line}" * bool(message.line),
            message.text,
            answer.text,
        )
        target = self.given.target
        return Row(target.path, *texts, *trust, status, target.tag, message.context, message.plural)


def open_target(given: Given) -> Opened:
    kinds = {"bilingual": _Catalogue, "keyed": _Keyed, "page": _Page}
    return kinds[given.target.format.kind](given)


def _is_missing(message: Message) -> bool:
    return message.state == "missing"


def _emptied(unit: Unit) -> Unit:
    return unit._replace(message=unit.message._replace(translation="", state="missing"))


def _identity(message: Message) -> tuple[str, str, str]:
    return message.key, message.context, message.plural


def _answer(note: Note, text: str) -> Answer:
    return Answer(text, note.origin, note.confidence, tuple(note.flags))  # type: ignore[arg-type]


def _note(key: str, answer: Answer, text: str, source: str, pair: str = "") -> Note:
    trust = answer.origin, round(answer.confidence), list(answer.flags)
    return Note(key, *trust, text, source_hash(source), pair)


class _Catalogue(Opened):
    """A file that marks its own drafts. No draft is replaced, unless it only copies its source."""

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        source, stored, sources = given.source, given.stored, dict[tuple[str, str, str], str]()
        if not given.target.source:
            stored = None
        elif stored and given.target.format.name == "XLIFF":
            template = open_document(source, (given.languages[0], None))
            sources = {_identity(message): message.text for message in template.messages}
            sources |= {(key, "", plural): text for (key, _, plural), text in sources.items()}
            source, stored = xliff.with_new_units(source, stored), None
        document, units = open_document(source, given.languages, stored), []
        wording = self._wording()
        for unit in document.units:
            message = unit.message
            now = sources.get(_identity(message)) or sources.get((message.key, "", message.plural))
            is_stale = now and message.translation and now.split() != message.text.split()
            if texts := wording.get(self._name(message)):
                message = message._replace(text=texts.get(message.plural, [*texts.values()][-1]))
                unit = unit._replace(message=message, accepts=partial(keeps, message))
            if now and is_stale:
                answer = self._own(unit) or _OF_A_PERSON._replace(text=message.translation)
                self.rows.append(self._row(message._replace(text=now), answer, STALE))
            elif message.state == "approved" and not unit.is_copied:
                self.pairs.append(message)
            elif self._is_placeholder(unit):
                unit = _emptied(unit)
            elif own := self._own(unit):
                self.rows.append(self._row(message, own, UNREVIEWED))
            elif message.state == "draft":
                # Gettext's tools make a translation fuzzy when its source changes.
                status = STALE if given.target.format.name == "PO" else DRAFT
                self.rows.append(self._row(message, Answer(message.translation, "person"), status))
            units.append(unit)
        self.document = document._replace(units=units)

    def _name(self, message: Message) -> tuple[str, str]:
        """Symfony goes by a unit's source, whatever its id."""
        is_po = self.given.target.format.name == "PO"
        return (message.key, message.context) if is_po else (message.text, "")

    def _wording(self) -> dict[tuple[str, str], dict[str, str]]:
        """The texts for sources that are only keys, such as home.title, by plural form."""
        found: dict[tuple[str, str], dict[str, str]] = {}
        for unit in open_document(self.given.wording).units if self.given.wording else ():
            own = unit.message
            is_key = len(own.text.split()) == 1 and own.translation not in ("", own.text)
            if is_key and own.state == "approved" and not TAG.search(own.text + own.translation):
                found.setdefault(self._name(own), {})[own.plural] = own.translation
        return found

    def _is_placeholder(self, unit: Unit) -> bool:
        message, is_po = unit.message, self.given.target.format.name == "PO"
        is_copy = message.state == "draft" and message.translation == message.text
        return is_copy and not (is_po or unit.answer or unit.is_reserved)

    def _own(self, unit: Unit) -> Answer | None:
        """Of a draft that mtflows wrote. Qt's and Xcode's files do not say who wrote one."""
        message = unit.message
        earlier = self.given.earlier.get((message.key, message.plural, message.translation))
        own = earlier or unit.answer
        return own._replace(text=message.translation) if own and message.state == "draft" else None

    def _written(self, filled: Filled) -> bytes:
        data = self.document.write(filled.answers)
        messages = self.document.messages
        self.rows += [self._row(messages[at], own, FILLED) for at, own in filled.answers.items()]
        return data


class _Keyed(Opened):
    """A machine's translation whose source has changed is made again. A person's is stale."""

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        document = open_document(given.source, given.languages, given.stored)
        self._stale: dict[tuple[str, str, str], tuple[list[Note], Row]] = {}
        self.document = document._replace(units=list(map(self._judged, document.units)))
        # The source may get a key back, and the translated file may still have its entry.
        keys = {unit.message.key for unit in document.units if unit.message.state != "locked"}
        own = (note for note in given.record.notes.values() if note.origin != _PERSON)
        self.lost = [note for note in own if note.key not in keys]
        text = (
            given.stored.data.replace(b"\0", b"").decode(errors="replace") if given.stored else ""
        )
        for note in self.lost:
            if all(word in text for word in re.findall(r"[A-Za-z_]+", note.key.partition("@")[0])):
                self.record.notes[note.text] = note

    def _judged(self, unit: Unit) -> Unit:
        message, before = unit.message, self.given.record
        if unit.displaced:
            return self._reshaped(unit)
        if message.state != "approved" or not message.translation:
            return unit
        text, source = (
            text_hash(*_identity(message), message.translation),
            source_hash(message.text),
        )
        note = before.notes.get(text)
        if not note and text not in before.approved and self.given.moved:
            note = self.given.moved.get(self._pair(message))
        listed = self.given.earlier.get((message.key, message.plural, message.translation))
        if not note and listed:
            note = _note(message.key, listed, text, message.text, self._pair(message))
        if not note and before.approved.get(text, source) != source:
            note = Note(message.key, _PERSON, 0, [], text, before.approved[text])
        if not note or (note.origin == _PERSON and note.source == source):
            self.record.approved[text] = source
            self.pairs += [] if unit.is_copied else [message]
            return unit
        self.record.notes[text] = note = note._replace(key=message.key, text=text)
        status = UNREVIEWED if note.source == source else STALE
        self.rows.append(self._row(message, _answer(note, message.translation), status))
        if status == UNREVIEWED or note.origin == _PERSON:
            return unit
        self._stale[_identity(message)] = [note], self.rows[-1]
        return _emptied(unit)

    def _reshaped(self, unit: Unit) -> Unit:
        """The source's list has another length now, or its text has become a plural."""
        message, old = unit.message, unit.displaced
        notes = (self.given.record.notes.get(text_hash(*_identity(x), x.translation)) for x in old)
        own = [note for note in notes if note and note.origin != _PERSON]
        # A person may well give a text plural forms, but a list has to follow its source.
        if own or all(each.key.rpartition(".")[2].isdecimal() for each in (message, old[0])):
            text = next((each.translation for each in old if each.key == message.key), "")
            self.rows.append(self._row(message, _OF_A_PERSON._replace(text=text), STALE))
        if len(own) < len(old):
            return unit
        self._stale[_identity(message)] = own, self.rows[-1]
        return _emptied(unit)

    def _pair(self, message: Message) -> str:
        return text_hash(self.given.target.tag, message.text, message.translation)

    def _written(self, filled: Filled) -> bytes:
        """The record hashes the texts as the next run will read them, which also tests the file."""
        given, data = self.given, self.document.write(filled.answers)
        written = open_document(given.source, given.languages, File(given.target.path, data))
        was_missing = {_identity(x) for x in self.document.messages if _is_missing(x)}
        answers = {
            _identity(self.document.units[at].message): x for at, x in filled.answers.items()
        }
        replaced = set()
        for name in self._stale.keys() & answers.keys():
            replaced.add(self._stale[name][1])
            for note in self._stale[name][0]:
                self.record.notes.pop(note.text, None)
        for message in written.messages:
            name = _identity(message)
            # An entry that YAML's anchors need is there with its source, if it has no answer.
            is_kept = name in self._stale and name not in answers
            if name not in was_missing or not message.translation or is_kept:
                continue
            answer = answers.get(name, Answer(""))._replace(text=message.translation)
            text = text_hash(*name, message.translation)
            note = _note(message.key, answer, text, message.text, self._pair(message))
            self.record.notes[text] = note
            self.rows.append(
                self._row(message, answer, REFILLED if name in self._stale else FILLED)
            )
        self.rows = [row for row in self.rows if row not in replaced]
        return data


class _Page(Opened):
    """The record has a note for the whole page and one for each block, whose key is its place.

    A page that is still as the machine wrote it is translated again when its source changes. Once
    a person has edited it, it is theirs, but only the blocks that they changed are learned.
    """

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        self.document = source = open_document(given.source, given.languages)
        self._earlier: list[tuple[Note, str]] = []
        if not given.stored:
            return
        text, now = text_hash(_whole(given.stored)), source_hash(_whole(given.source))
        is_known = given.record.notes or given.record.approved
        notes = given.record.notes if is_known else {x.text: x for x in given.moved.values()}
        for (*_, written), listed in given.earlier.items():
            notes[text_hash(written)] = _note("-", listed, text_hash(written), "")
        page = notes.get(text)
        made_for = page.source if page else given.record.approved.get(text, now)
        is_own, target = page and page.origin != _PERSON, open_document(given.stored)
        units = [self._judged(unit, notes) for unit in target.units]
        if made_for == now and not is_own:
            self.record.approved[text] = now
            self.pages = source, target._replace(units=units)
        else:
            origin = "model" if is_own else _PERSON
            self.record.notes[text] = Note(_WHOLE_PAGE, origin, 0, [], text, made_for, text)
        if made_for != now:
            self.rows.append(self._row(Message(given.target.source or ""), _OF_A_PERSON, STALE))
        if made_for == now or not is_own:
            self.document = source._replace(units=[])

    def _judged(self, unit: Unit, notes: Mapping[str, Note]) -> Unit:
        written = unit.message.text
        if not (note := notes.get(text := text_hash(written))) or note.origin == _PERSON:
            return unit
        self.record.notes[text], sources = note, self.document.units
        at = int(note.key) if note.key.isdecimal() else len(sources)
        is_there = at < len(sources) and source_hash(sources[at].message.text) == note.source
        message = unit.message._replace(text=sources[at].message.text if is_there else "")
        self.rows.append(self._row(message, _answer(note, written), UNREVIEWED))
        self._earlier.append((note, written))
        return unit._replace(message=unit.message._replace(state="locked"))

    def fill(self, translate: Translate, min_confidence: float) -> bytes | None:
        """A block that has not changed keeps its translation, so that the diff stays small."""
        kept: dict[str, list[tuple[Note, str]]] = {}
        for note, written in self._earlier:
            kept.setdefault(note.source, []).append((note, written))

        def earlier(message: Message) -> Answer | None:
            alike = kept.get(source_hash(message.text), [])
            found = (_answer(n, text) for n, text in alike if n.pair == _exact(message.text, text))
            return next(found, None)

        def keeping(messages: Sequence[Message]) -> list[Answer]:
            answers = zip(messages, translate(messages), strict=True)
            return [earlier(message) or answer for message, answer in answers]

        return super().fill(keeping, min_confidence)

    def _written(self, filled: Filled) -> bytes | None:
        if not filled.rows:
            return None
        given, data = self.given, self.document.write(filled.answers)
        written = open_document(File(given.source.name, data))
        self.record, self.rows = FileRecord(), []
        by_words = {_words(answer.text): (at, answer) for at, answer in filled.answers.items()}
        for message in written.messages:
            at, answer = by_words.get(_words(message.text), (None, Answer("")))
            source = "" if at is None else self.document.units[at].message.text
            text, pair = text_hash(message.text), _exact(source, answer.text)
            self.record.notes[text] = _note(str(at or 0), answer, text, source, pair)
            if at is not None:
                status = REFILLED if given.stored else FILLED
                shown = message._replace(text=source)
                self.rows.append(self._row(shown, answer._replace(text=message.text), status))
        text = text_hash(_whole(File("", data)))
        self.record.notes[text] = _note(_WHOLE_PAGE, Answer(""), text, _whole(given.source), text)
        return data


def _whole(file: File) -> str:
    return file.data.decode("latin-1")


def _exact(source: str, translation: str) -> str:
    """With the numbers of its tags, which a page changes if the translation has moved them."""
    return text_hash(source, translation, *re.findall(r"\d+", source + translation))


def _words(text: str) -> str:
    return re.sub(r"\W", "", TAG.sub("", text))


def machine_notes(records: Iterable[FileRecord]) -> dict[str, Note]:
    notes = (note for record in records for note in record.notes.values())
    return {note.pair: note for note in notes if note.origin != _PERSON}
