"""How each family of models is told its languages, and whether a model has a pair."""

import re
from collections.abc import Collection, Iterable

import langcodes

from mtcore.search.neural.network import END, Framing
from mtcore.training.base.fetching import Pretrained
from storage.errors import InputError

Languages = tuple[str, str]

# The pieces that name a language, by family. Marian has them only if it has several targets.
_TAGS = {
    "NLLB": re.compile(r"([a-z]{3}_[A-Z][a-z]{3})"),
    "M2M100": re.compile(r"__([a-z]{2,3})__"),
    "Marian": re.compile(r">>(\w+)<<"),
}
_T5_TARGETS = ("de", "fr", "ro")  # from English, in every published T5
_NEAR = 9  # the distance of a language's regions, and of a language within a macrolanguage
# Codes of ISO 639-2 for groups of languages. Those of 639-5 have no population either.
_GROUPS = ("mul", "roa", "gem", "sla", "cel", "bat", "fiu", "sem", "afa", "inc", "ine", "iir")


def family_of(pieces: Collection[str]) -> str:
    """Told by its vocabulary, which is all that a converted model says of itself."""
    if "eng_Latn" in pieces:
        return "NLLB"
    if "__en__" in pieces:
        return "M2M100"
    return "T5" if "<extra_id_0>" in pieces else "Marian"


def framing_of(
    model: Pretrained, pieces: Collection[str], languages: Languages
) -> tuple[Framing, str]:
    """With the text that goes before each source, which is T5's way."""
    family = family_of(pieces)
    if family == "T5":
        return Framing([], [END], []), _task(model, languages)
    tags = {match[1]: piece for piece in pieces if (match := _TAGS[family].fullmatch(piece))}
    if family != "Marian":
        source, target = (_tag(model, tags, language) for language in languages)
        return Framing([source], [END], [target]), ""
    _check_marian(model, languages, bool(tags))
    before = [_tag(model, tags, languages[1])] if tags else []
    return Framing(before, [END], []), ""


def _closest(language: str, codes: Iterable[str]) -> str | None:
    valid = {code.replace("_", "-"): code for code in sorted(codes)}
    valid = {tag: code for tag, code in valid.items() if langcodes.tag_is_valid(tag)}
    return valid.get(langcodes.closest_supported_match(language, list(valid), _NEAR) or "")


def _named(language: str) -> str:
    return langcodes.Language.get(language).display_name()


def _tag(model: Pretrained, tags: dict[str, str], language: str) -> str:
    if (code := _closest(language, tags)) is None:
        raise InputError(
            f"{model.name} lacks {_named(language)} ({language}). Choose another model."
        )
    return tags[code]


def _lacking(model: Pretrained, has: str, languages: Languages) -> InputError:
    source, target = (langcodes.Language.get(each).language for each in languages)
    return InputError(
        f"{model.name} translates {has}, and not {' to '.join(map(_named, languages))}. Choose a "
        f"model for that pair, such as Helsinki-NLP/opus-mt-{source}-{target}."
    )


def _task(model: Pretrained, languages: Languages) -> str:
    tasks = model.settings("config.json").get("task_specific_params") or {}
    prefixes = {
        (match[1], match[2]): task["prefix"]
        for name, task in tasks.items()
        if (match := re.fullmatch(r"translation_(\w+?)_to_(\w+)", name)) and "prefix" in task
    }
    if model.is_converted and not prefixes:
        prefixes = {("en", to): f"translate English to {_named(to)}: " for to in _T5_TARGETS}
    if not prefixes:
        raise InputError(
            f"{model.name} is no translation model: its config.json has no translation task under "
            "task_specific_params."
        )
    for pair, prefix in prefixes.items():
        if all(_closest(wanted, [has]) for wanted, has in zip(languages, pair, strict=True)):
            return prefix
    raise _lacking(model, ", ".join(" to ".join(map(_named, pair)) for pair in prefixes), languages)


def _check_marian(model: Pretrained, languages: Languages, has_tags: bool) -> None:
    """By its tokenizer's settings, or else its name. A group of languages may hold any."""
    settings = model.settings("tokenizer_config.json")
    sides = [settings.get("source_lang"), settings.get("target_lang")]
    named = re.search(r"opus-mt-(?:tc-\w+-)?([a-z]{2,3})-([a-z]{2,3})(?![a-z])", model.name)
    if not all(sides) and named:
        sides = list(named.groups())
    for wanted, side in list(zip(languages, sides, strict=True))[: 1 if has_tags else 2]:
        codes = str(side).split("+")
        if side and all(map(_is_one_language, codes)) and not _closest(wanted, codes):
            raise _lacking(model, " to ".join(map(str, sides)), languages)


def _is_one_language(code: str) -> bool:
    if code in _GROUPS or len(code) > 3 or not langcodes.tag_is_valid(code):
        return False
    return len(code) == 2 or langcodes.Language.get(code).speaking_population() > 0
