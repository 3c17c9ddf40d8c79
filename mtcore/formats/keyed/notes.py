"""Files in JSON or YAML that give each message an object, with notes beside its text."""

from mtcore.formats.keyed.json_tree import string
from mtcore.formats.keyed.nodes import Node, mark_plurals
from mtcore.text.plurals import CATEGORIES

# Of browser extensions and Docusaurus, FormatJS, Transifex, and go-i18n, which Hugo uses.
_FIELDS = ("message", "defaultMessage", "string", "translation", "other")
_NOTES = {
    "character_limit", "context", "description", "developer_comment", "end", "file", "hash", "id",
    "meaning", "placeholders", "start",
}  # fmt: skip


def key_by_ids(root: Node) -> bool:
    """Have the entries of a list pair by their ids, if each has its own."""
    ids = [string(entry, "id") for entry in root.children]
    if not (root.is_positional and all(ids) and len(set(ids)) == len(ids)):
        return False
    root.is_positional = False
    for entry, key in zip(root.children, ids, strict=True):
        entry.key = key
        for child in entry.children:
            if child.key == "id":
                fix(child)
    return True


def set_notes_apart(root: Node) -> str | None:
    """The field that holds the text, if every entry is such an object.

    An application's own {"message": …, "description": …} stands among entries of other shapes.
    """
    keys = [
        {child.key for child in entry.children if child.key not in _FIELDS or not child.children}
        for entry in root.children
    ]
    for field in _FIELDS:
        own = {*CATEGORIES} if field == "other" else {field}
        if keys and all(field in each and each <= own | _NOTES for each in keys):
            for entry in root.children:
                for child in entry.children:
                    if child.key not in own:
                        fix(child)
                mark_plurals(entry)
            return field
    return None


def fix(node: Node) -> None:
    node.kind, node.parts, node.children = "fixed", (), []
