"""Pair the entries of a source file with those of its translation, by their keys."""

from collections.abc import Iterator
from typing import NamedTuple

from mtcore.formats.document import Unit, has_words
from mtcore.formats.inline import Numbers, Tagged
from mtcore.formats.keyed.nodes import Node
from mtcore.formats.layout import Text
from mtcore.text.message import Message, State
from mtcore.text.plurals import CATEGORIES, needed_forms, rule_of


class Slot(NamedTuple):
    """An entry that the translation should have, modelled on `node` and placed as `place` is.

    The two differ for plural forms. `found` is the translation's entry with this key, and `old`
    is the same if it has the source's shape. The slot and those below it have the `units`.
    """

    node: Node
    place: Node
    category: str
    found: Node | None
    old: Node | None
    units: range
    tagged: Tagged | None
    children: list["Slot"]


class Pairing:
    def __init__(self, source: Text, language: str | None) -> None:
        self.units: list[Unit] = []
        self._source, self._language = source, language

    def slot(
        self,
        node: Node,
        old: Node | None,
        key: str = "",
        group: int | None = None,
        is_locked: bool = False,
        category: str = "",
    ) -> Slot:
        first, tagged, children = len(self.units), None, []
        found, old = old, old if _matches(node, old) else None
        is_locked = is_locked or node.kind == "private"
        is_reshaped = not (old or is_locked or found is node)
        displaced = self._texts(found, key) if found and is_reshaped else []
        if old is not found:
            is_locked, group = True, node.start
        if node.parts or node.is_text:
            tagged = self._add(node, old, key, group, is_locked, category)
        elif node.children:
            if group is None and node.is_whole and not (old and old.children):
                group = node.start
            children = list(self._children(node, old, key, group, is_locked))
        if displaced:
            self.units[first:] = [unit._replace(displaced=displaced) for unit in self.units[first:]]
        return Slot(
            node, node, category, found, old, range(first, len(self.units)), tagged, children
        )

    def _texts(self, entry: Node, key: str) -> list[Message]:
        """The translations that an entry of the target has."""
        alone = Pairing(self._source, self._language)
        alone.slot(entry, entry, key, category=entry.category)
        return [unit.message for unit in alone.units if unit.message.translation]

    def _children(
        self, branch: Node, old: Node | None, key: str, group: int | None, is_locked: bool
    ) -> Iterator[Slot]:
        olds = {child.key: child for child in old.children} if old else {}
        latest = {child.key: child for child in branch.children}
        for child in branch.children:
            name = child.name or child.stem.removesuffix("_" * bool(child.category))
            path = ".".join(filter(None, [key, name]))
            if child.kind == "fixed":
                yield self.slot(child, olds.get(child.key))
            elif latest[child.key] is not child:
                continue
            elif not child.category:
                yield self.slot(child, olds.get(child.key), path, group, is_locked)
            else:
                family = latest[f"{child.stem}other"].start if group is None else group
                for category, model in self._forms(child, latest, olds):
                    own = olds.get(child.stem + category)
                    found = self.slot(model, own, path, family, is_locked, category)
                    yield found._replace(place=child)

    def _forms(
        self, form: Node, sources: dict[str, Node], olds: dict[str, Node]
    ) -> Iterator[tuple[str, Node]]:
        """The target's forms that stand in the place of this one. New ones go before the next."""
        family = {each: sources[key] for each in CATEGORIES if (key := form.stem + each) in sources}
        existing = [each for each in CATEGORIES if form.stem + each in olds]
        rule = rule_of(self._language, form.stem.endswith("_ordinal_"))
        texts = {category: Tagged(node.parts).text for category, node in family.items()}
        for category, model in needed_forms(texts, existing, rule).items():
            if form.category == next(
                c for c in CATEGORIES[CATEGORIES.index(category) :] if c in family
            ):
                yield category, family[model]

    def _add(
        self,
        node: Node,
        old: Node | None,
        key: str,
        group: int | None,
        is_locked: bool,
        category: str,
    ) -> Tagged:
        numbers: Numbers = {}
        source = Tagged(node.parts, numbers)
        translation = Tagged(old.parts, numbers).text if old and old.parts else ""
        is_done = translation or (old and old.is_text and not source.text.strip())
        state: State = "locked" if is_locked else "approved" if is_done else "missing"
        line = self._source.line(node.start)
        message = Message(source.text, key, "", category, node.syntaxes, translation, state, line)
        is_copied = node.kind == "copied" or not has_words(source.text)
        accepts = source.is_kept_by if source.codes else node.accepts
        self.units.append(Unit(message, source.spans(source.text), accepts, is_copied, group))
        return source


def _matches(node: Node, old: Node | None) -> bool:
    """Whether an existing entry has the source's shape. One that has not is a person's design."""
    if old is None or (old.kind == "branch" and not old.children):
        return True
    if node.kind != "branch" or old.kind != "branch":
        return node.is_text and old.is_text
    if node.is_positional or old.is_positional:
        return node.is_positional == old.is_positional and _shape(node) == _shape(old)
    # An entry in YAML's block style cannot stand within braces.
    return bool(node.separator) or not old.separator


def _shape(branch: Node) -> set[str]:
    return {child.key for child in branch.children if child.key not in CATEGORIES}
