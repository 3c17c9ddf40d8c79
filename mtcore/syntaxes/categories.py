"""The branches that a plural needs in the target language, by CLDR."""

from collections.abc import Sequence

from mtcore.syntaxes.syntax import Choice, Mark, Part, everything
from mtcore.text.plurals import CATEGORIES, rule_of

Branch = tuple[str, Sequence[Part]]


def branches_in(choice: Choice, language: str | None) -> Sequence[Branch]:
    """A category that the source lacks starts from its `other`, and one that is never used goes."""
    given = dict(choice.branches)
    rule = None if choice.kind == "select" else rule_of(language, choice.kind == "ordinal")
    if not rule or "other" not in given:
        return choice.branches
    branches = {label: own for label, own in given.items() if label not in CATEGORIES}
    # In Russian, "one" also serves 21, where "a file" would be wrong.
    if choice.kind == "plural" and "one" in rule.by_count[2:] and _spells_one(given):
        branches.setdefault("=1", given["one"])
        given["one"] = given["other"]
    for category in rule.categories:
        counts = [n for n, own in enumerate(rule.by_count) if own == category]
        if category in given or not counts or any(f"={n}" not in given for n in counts):
            branches[category] = given.get(category, given["other"])
    return choice.branches if branches == dict(choice.branches) else list(branches.items())


def source_of(label: str, branch: Sequence[Part], source: Choice) -> Sequence[Part]:
    """The source's branch that a translation's branch stands for, or nothing."""
    given = dict(source.branches)
    if source.kind == "select":
        return given.get(label, ())
    if label == "one" and _spells_one(given) and _has_count(branch):
        return given["other"]
    fallback = "other" if label in CATEGORIES else "one" if label == "=1" else label
    return given.get(label, given.get(fallback, ()))


def _spells_one(given: dict[str, Sequence[Part]]) -> bool:
    """Whether the form for one has a word where the others have the count."""
    return "one" in given and not _has_count(given["one"]) and _has_count(given.get("other", ()))


def _has_count(parts: Sequence[Part]) -> bool:
    """Angular has an inline code for its count, which comes here as {x1}."""
    marks = (part for part in everything(parts) if isinstance(part, Mark))
    return any(mark.role == "count" or mark.name.startswith("{x") for mark in marks)
