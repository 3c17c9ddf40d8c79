"""Xcode's string catalogues, which hold all languages. A machine's translation needs review."""

import copy
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mtcore.formats.document import Answers, Document, File, Unit, has_words
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import LOCKED, Entry
from mtcore.formats.keyed import json_tree
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.languages import Languages, tag_of
from mtcore.formats.layout import Text
from mtcore.text.languages import best_match
from mtcore.text.message import Message, State
from mtcore.text.plurals import needed_forms, rule_of
from storage.errors import InputError

Json = dict[str, Any]
# The keys from a localization down to one of its texts, such as ("variations", "plural", "one").
Path = tuple[str, ...]

_STATES: dict[str, State] = {"translated": "approved"}


class _Form(NamedTuple):
    """A text that a language should have at `path`, and the one that it has."""

    path: Path
    message: Message
    is_reserved: bool


class _Catalogue:
    def __init__(self, file: Text) -> None:
        root = json_tree.parse(file)
        self.file, self.source = file, json_tree.string(root, "sourceLanguage")
        strings = json_tree.child(root, "strings")
        if not self.source or not strings or not strings.separator or strings.is_positional:
            raise file.broken(root.start, 'starts no object with "sourceLanguage" and "strings"')
        self.strings = strings
        try:
            self.values: Json = json.loads(file.text.removeprefix("\ufeff"))["strings"]
        except json.JSONDecodeError as error:
            raise file.broken(error.pos, "has a comment, which Xcode does not allow") from None

    def forms(self, entry: Node, language: str) -> list[_Form]:
        try:
            own = self.values[entry.key]
            sources, targets = self.model(entry), own.get("localizations", {}).get(language, {})
            forms = list(_forms(sources, targets, tag_of(language), ()))
        except (AttributeError, TypeError, KeyError):
            raise self.file.broken(
                entry.start, "starts an entry that Xcode would not read"
            ) from None
        is_locked = own.get("shouldTranslate") is False
        line = self.file.line(entry.start)
        for at, (path, message, _) in enumerate(forms):
            names = path[:-1] if message.plural else path
            key = "|".join([entry.key, *(n for n in names if n not in ("variations", "plural"))])
            state = "locked" if is_locked else message.state
            forms[at] = forms[at]._replace(
                message=message._replace(key=key, state=state, line=line)
            )
        return forms

    def model(self, entry: Node) -> Json:
        """The source's localization. With none, the key is the text."""
        own = self.values[entry.key].get("localizations", {}).get(self.source)
        return own or {"stringUnit": {"value": entry.key}}

    def languages(self) -> list[str]:
        own = (json_tree.child(entry, "localizations") for entry in self.strings.children)
        found = dict.fromkeys(each.key for node in own if node for each in node.children)
        return [language for language in found if language != self.source]


def _forms(source: Json, target: Json, language: str | None, path: Path) -> Iterator[_Form]:
    """A translation that varies in other ways than its source is a person's design, and stays."""
    is_own = bool(target) and _shape(source) != _shape(target)
    if "stringUnit" in source and not is_own:
        unit = target.get("stringUnit", {})
        text, own = source["stringUnit"]["value"] + "", unit.get("value", "") + ""
        state = _STATES.get(unit.get("state"), "draft") if own or (unit and not text) else "missing"
        plural = path[-1] if path[-2:-1] == ("plural",) else ""
        message = Message(text, "", "", plural, ("apple",), own, state)
        yield _Form(path, message, state == "draft" and unit.get("state") != "new")
    for name, variants in () if is_own else _branches(source):
        olds = dict(_branches(target)).get(name, {})
        models = {variant: variant for variant in variants}
        if name[-1] == "plural" and "other" in variants:
            texts = {
                key: own.get("stringUnit", {}).get("value", "") for key, own in variants.items()
            }
            models = needed_forms(texts, olds, rule_of(language))
        for variant, model in models.items():
            below = (*path, *name, variant)
            yield from _forms(variants[model], olds.get(variant, {}), language, below)


def _branches(localization: Json) -> list[tuple[Path, Json]]:
    found: list[tuple[Path, Json]] = []
    found += [(("variations", by), own) for by, own in localization.get("variations", {}).items()]
    return found + [(("substitutions",), own) for own in [localization.get("substitutions")] if own]


def _shape(localization: Json) -> set[str]:
    return {*localization.get("variations", {}), *localization.get("substitutions", {})}


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    catalogue = _Catalogue(Text.of(File(name, b"".join(pieces))))
    source, languages = tag_of(catalogue.source), catalogue.languages()
    for entry in catalogue.strings.children:
        found: dict[tuple[str, str, str], dict[str | None, str]] = {}
        for language in languages:
            for _, each, _ in catalogue.forms(entry, language):
                if each.state == "approved":
                    own = found.setdefault((each.text, each.key, each.plural), {})
                    own[tag_of(language)] = each.translation
        if catalogue.values[entry.key].get("shouldTranslate") is False:
            yield Entry((source,), (), left_out=LOCKED)
        for (text, key, plural), own in found.items():
            texts = [[each] for each in (text, *own.values())]
            yield Entry((source, *own), texts, key=key, plural=plural)


def read(file: File, languages: Languages, target: File | None) -> Document:
    catalogue = _Catalogue(Text.of(file))
    if target:
        catalogue = _merged(catalogue, _Catalogue(Text.of(target)))
    file.check_languages((tag_of(catalogue.source), None), languages)
    wanted = languages[1] or ""
    # A region that the catalogue lacks is a new language to it, but zh-CN is its zh-Hans.
    near = [own for own in catalogue.languages() if not (own[-2:].isupper() and own != wanted)]
    language = best_match(wanted, near) or wanted
    forms = [
        (entry, form)
        for entry in catalogue.strings.children
        if entry.key
        for form in catalogue.forms(entry, language)
    ]
    units = [
        Unit(
            form.message, (), bool, not has_words(form.message.text), entry.start, form.is_reserved
        )
        for entry, form in forms
    ]

    def render(answers: Answers) -> bytes:
        if answers and not language:
            raise InputError(f"{file.name} holds many languages. Use a system that names its own.")
        changed: dict[Node, Json] = {}
        for at, answer in answers.items():
            entry, form = forms[at]
            old = catalogue.values[entry.key].get("localizations", {}).get(language, {})
            own = changed.setdefault(entry, copy.deepcopy(old))
            is_done = answer.origin == "person" or units[at].is_copied
            unit = {"state": "translated" if is_done else "needs_review", "value": answer.text}
            _place(own, catalogue.model(entry), form.path)["stringUnit"] = unit
        edits = [_localized(catalogue.file, entry, language, own) for entry, own in changed.items()]
        return edited(catalogue.file.text, edits).encode(
            catalogue.file.encoding, "backslashreplace"
        )

    return Document(file.name, units, render, (tag_of(catalogue.source), None), marks_review=True)


def _place(target: Json, source: Json, path: Path) -> Json:
    """The object at `path`. Those on the way get the source's settings, such as argNum."""
    for key in path:
        source, target = source.get(key, {}), target.setdefault(key, {})
        for name, value in source.items():
            if not isinstance(value, dict):
                target.setdefault(name, value)
    return target


def _localized(file: Text, entry: Node, language: str, value: Json) -> Edit:
    if (localizations := json_tree.child(entry, "localizations")) is None:
        return _set(file, entry, "localizations", {language: value})
    return _set(file, localizations, language, value)


def _set(file: Text, parent: Node, key: str, value: Any) -> Edit:
    """Set a member of an object, laid out and sorted as Xcode does it."""
    if not parent.children:
        written = _dumped(file, {key: value}, file.indent(parent.start))
        return Edit(parent.value[0], parent.stop, written)
    first = parent.children[0]
    member = (
        f"{json.dumps(key, ensure_ascii=False)} : {_dumped(file, value, file.indent(first.start))}"
    )
    if old := json_tree.child(parent, key):
        return Edit(old.start, old.stop, member)
    if before := [each for each in parent.children if each.key < key]:
        return file.after(before[-1].start, before[-1].stop, member, ",")
    return file.before(first.start, member, ",")


def _dumped(file: Text, value: Any, indent: str) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)
    return text.replace("\n", file.newline + indent)


def _merged(source: _Catalogue, target: _Catalogue) -> _Catalogue:
    """The target with the entries that only the source has."""
    if not target.strings.children:
        return source
    file, last = target.file, target.strings.children[-1]
    absent = (entry for entry in source.strings.children if entry.key not in target.values)
    added = (file.with_own_newlines(source.file.text[own.start : own.stop]) for own in absent)
    edits = [file.after(last.start, last.stop, entry, ",") for entry in added]
    return _Catalogue(Text(file.name, edited(file.text, edits), file.encoding)) if edits else target
