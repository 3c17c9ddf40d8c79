"""The checks by the flag that each raises. A check returns True for a translation that fails it."""

from collections.abc import Callable

from mtcore.translator.checks.checked import Checked, Known
from mtcore.translator.checks.meaning import changes_a_negation, drops_a_word
from mtcore.translator.checks.numbers import changes_a_number
from mtcore.translator.checks.placeholders import loses_a_placeholder
from mtcore.translator.checks.untranslated import leaves_a_word
from mtcore.translator.glossary.terms import missing_terms

CHECKS: dict[str, Callable[[Checked, Known], object]] = {
    "negation": changes_a_negation,
    "untranslated": leaves_a_word,
    "omission": drops_a_word,
    "number": changes_a_number,
    "placeholder": loses_a_placeholder,
    "term": lambda checked, _: missing_terms(
        checked.passage, checked.text, checked.origin == "model"
    ),
}


def flags_of(checked: Checked, known: Known) -> tuple[str, ...]:
    return tuple(flag for flag, fails in CHECKS.items() if fails(checked, known))
