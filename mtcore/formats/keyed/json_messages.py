"""JSON message files. String values are translated, at any depth; keys and layout stay."""

import json
import re

from mtcore.formats.document import Document, File
from mtcore.formats.edits import Edit, edited
from mtcore.formats.keyed import json_tree
from mtcore.formats.keyed.nodes import Node, mark_plurals
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.languages import Languages, tag_of
from mtcore.formats.layout import Text

# Flutter's ARB keeps notes under keys that start with @. The others are comments by custom.
_NOTES = re.compile(r"@|\$schema$|(//|_+|\$)comment|//$")
_BESIDE_A_MESSAGE = {"description", "placeholders", "id", "file", "start", "end"}
_LOCALE = "@@locale"


def read(file: File, languages: Languages, target: File | None) -> Document:
    source = _tree(Text.of(file))
    if locale := json_tree.child(source.root, _LOCALE):
        file.check_languages((_language(source), None), languages)
        if languages[1] and (not target or target is file):
            named = Edit(*locale.value, json.dumps(languages[1].replace("-", "_")))
            source = _tree(Text(file.name, edited(source.file.text, [named]), source.file.encoding))
    old = source if target is file else target and _tree(Text.of(target))
    if target and old:
        target.check_languages((None, _language(old)), languages)
    return keyed_document(source, old, languages[1])


def _language(tree: Tree) -> str | None:
    locale = json_tree.child(tree.root, _LOCALE)
    return tag_of(tree.file.text[slice(*locale.value)].strip('"')) if locale else None


def _tree(file: Text) -> Tree:
    root = json_tree.parse(file)
    if root.kind != "branch":
        raise file.broken(root.start, "has a single value in place of an object of messages")
    field = _message_field(root)
    is_icu = field == "defaultMessage" or ".arb" in file.name
    if root.is_positional and (ids := _ids(root)):
        root.is_positional = False
        for entry, key in zip(root.children, ids, strict=True):
            entry.key = key
    _sort_out(root, field, ("icu" if is_icu else "json",), 0)
    root.key, root.start, root.stop, root.is_whole = "", 0, len(file.text), False
    return Tree(file, root)


def _ids(root: Node) -> list[str]:
    ids = [json_tree.string(entry, "id") for entry in root.children]
    return ids if all(ids) and len(set(ids)) == len(ids) else []


def _message_field(root: Node) -> str | None:
    """Browser extensions and FormatJS give each message an object, with notes beside its text."""
    keys = [{child.key for child in entry.children} for entry in root.children]
    for field in ("message", "defaultMessage"):
        if all(own - _BESIDE_A_MESSAGE == {field} for own in keys):
            return field
    return None


def _sort_out(branch: Node, field: str | None, syntaxes: tuple[str, ...], depth: int) -> None:
    """Tell the messages from the notes."""
    for child in branch.children:
        is_id = depth == 1 and child.key == "id" and child.parts == [branch.key]
        is_note = depth == 1 and child.key != field if field else _NOTES.match(child.key)
        if is_note or is_id:
            child.kind, child.parts, child.children = "fixed", (), []
        elif child.children:
            _sort_out(child, field, syntaxes, depth + 1)
        child.syntaxes = syntaxes
    mark_plurals(branch)
