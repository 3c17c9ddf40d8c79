"""The flag "placeholder": a placeholder, a tag or a branch of the source is missing or added."""

from mtcore.syntaxes.checking import keeps
from mtcore.translator.checks.checked import Checked, Known


def loses_a_placeholder(checked: Checked, known: Known) -> bool:
    """The search copies each of them, so only a person can lose one."""
    return checked.origin != "model" and not keeps(checked.message, checked.text)
