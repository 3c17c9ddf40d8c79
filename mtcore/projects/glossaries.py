"""Which glossary each language of a project gets."""

import logging
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from mtcore.projects.layouts import LANGUAGE
from mtcore.text.languages import same_language
from mtcore.translator.glossary.reading import read_glossary
from storage.errors import InputError, UsageError


class Terms(NamedTuple):
    url: str
    fingerprint: str


def glossaries_of(
    url: str, source_lang: str, languages: Sequence[str], encoding: str
) -> dict[str, Terms]:
    """A file with a column for each language, or a pattern that names a file for each."""
    found, errors, translates = dict[str, Terms](), dict[str, InputError](), False
    for language in languages:
        own = url.replace(LANGUAGE, language)
        try:
            glossary = read_glossary(own, (source_lang, language), encoding)
        except InputError as error:
            errors[language] = error
        else:
            found[language] = Terms(own, glossary.fingerprint)
            translates |= any(term.target not in ("", term.source) for term in glossary)
    if not found:
        raise next(iter(errors.values()))
    for first, second in combinations(found, 2):
        if translates and found[first] == found[second] and not same_language(first, second):
            raise UsageError(
                f"{url} would give {first} and {second} the same translations. Head its columns "
                f"with their languages, give one --target-lang, or put {LANGUAGE} in its name."
            )
    for language, cause in errors.items():
        logging.getLogger("mtflows").warning("%s gets no glossary: %s", language, cause)
    return found
