"""JSON message files. String values are translated, at any depth; keys and layout stay."""

import json
import re

from mtcore.formats.document import Document, File
from mtcore.formats.edits import Edit, edited
from mtcore.formats.keyed import json_tree, notes
from mtcore.formats.keyed.nodes import Node, mark_plurals
from mtcore.formats.keyed.splicing import Tree, keyed_document
from mtcore.formats.languages import Languages, tag_of
from mtcore.formats.layout import Text

# Flutter's ARB keeps notes under keys that start with @. The others are comments by custom.
_COMMENTS = re.compile(r"@|\$schema$|(//|_+|\$)comment|//$")


def read(file: File, languages: Languages, target: File | None) -> Document:
    source = _tree(Text.of(file))
    if locale := _locale(source.root):
        file.check_languages((_language(source), None), languages)
        if languages[1] and (not target or target is file):
            tag = languages[1] if locale.key == "locale" else languages[1].replace("-", "_")
            named = Edit(*locale.value, json.dumps(tag))
            source = _tree(Text(file.name, edited(source.file.text, [named]), source.file.encoding))
    old = source if target is file else target and _tree(Text.of(target))
    if target and old:
        target.check_languages((None, _language(old)), languages)
    return keyed_document(source, old, languages[1])


def _locale(root: Node) -> Node | None:
    """The entry in which a file of Angular or of Flutter names its language."""
    is_angular = {child.key for child in root.children} == {"locale", "translations"}
    return json_tree.child(root, "locale" if is_angular else "@@locale")


def _language(tree: Tree) -> str | None:
    locale = _locale(tree.root)
    return tag_of(tree.file.text[slice(*locale.value)].strip('"')) if locale else None


def _tree(file: Text) -> Tree:
    root = json_tree.parse(file)
    if root.kind != "branch":
        raise file.broken(root.start, "has a single value in place of an object of messages")
    notes.key_by_ids(root)
    field = notes.set_notes_apart(root)
    is_icu = field == "defaultMessage" or ".arb" in file.name
    if locale := _locale(root):
        notes.fix(locale)
    _sort_out(root, ("icu" if is_icu else "json",), has_comments=not field)
    root.key, root.start, root.stop, root.is_whole = "", 0, len(file.text), False
    return Tree(file, root)


def _sort_out(branch: Node, syntaxes: tuple[str, ...], has_comments: bool) -> None:
    """Tell the messages from the comments."""
    for child in branch.children:
        if has_comments and _COMMENTS.match(child.key):
            notes.fix(child)
        elif child.children:
            _sort_out(child, syntaxes, has_comments)
        child.syntaxes = syntaxes
    mark_plurals(branch)
