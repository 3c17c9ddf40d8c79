"""Takes out formatting characters that hide a word, such as a soft hyphen."""

import regex

from mtcore.text.passage import Passage, Step

_ANY = regex.compile(r"\p{DI}")
_CASED = r"[\p{Lu}\p{Ll}]"
_NEVER_SPELLING = regex.compile(
    rf"(?<={_CASED}\p{{M}}?)\p{{DI}}++(?={_CASED})|[\u00ad\u2060-\u2064\ufeff]"
)
# Joiners are part of the spelling in Persian and Hindi. With selectors and tags they build emoji.
_LOOSE = regex.compile(
    r"(?<![\p{Extended_Pictographic}\p{EMod}]\p{DI}{0,40})"
    r"(?!(?<=[\p{Lo}\p{M}])[\u200c\u200d]|\p{Variation_Selector})\p{DI}"
)


class Invisible(Step):
    """Direction marks and zero-width spaces between words stay if the corpus has them too."""

    def rewrite(self, line: str) -> str:
        return line if line.isascii() else _NEVER_SPELLING.sub("", line)

    def apply(self, passage: Passage) -> None:
        if passage.plain.isascii() or not _ANY.search(passage.plain):
            return
        passage.take_out(match.span() for match in _NEVER_SPELLING.finditer(passage.plain))
        if self.usage.counts:
            loose = _LOOSE.finditer(passage.plain)
            passage.take_out(match.span() for match in loose if not self.usage.has(match[0]))
