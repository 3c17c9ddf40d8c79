"""How tokens are spelled, so that joining them needs no rule of any language.

Two tokens have a space between them, unless one is of a script that is written without spaces.
Any other spacing is marked. A joiner stands on the side where punctuation touched its neighbour,
or alone between two tokens of which neither is punctuation, so that a word has one spelling.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

import regex

from mtcore.text.segment import Span

JOINER = "￭"
SPACE = "▁"  # beside a script that is written without spaces
ESCAPE = "␛"  # with four hexadecimal digits, for white space and these marks within a token

# The models see each thing to copy as its class. In capitals, so that casing passes them by.
TEXT, COUNT, NUMBER, CODE = "⦃TEXT⦄", "⦃COUNT⦄", "⦃NUMBER⦄", "⦃CODE⦄"
LINK, OPTION, ENTITY, EMOJI = "⦃LINK⦄", "⦃OPTION⦄", "⦃ENTITY⦄", "⦃EMOJI⦄"
# The count of a plural form, by its category.
COUNTS = {name: f"⦃{name.upper()}⦄" for name in ("zero", "one", "two", "few", "many", "other")}
_EXAMPLES = {
    TEXT: "%s",
    COUNT: "%d",
    NUMBER: "123",
    CODE: "`code`",
    LINK: "/path",
    OPTION: "--option",
    ENTITY: "&amp;",
    EMOJI: "🙂",
    **dict.fromkeys(COUNTS.values(), "%d"),
}
CLASSES = tuple(_EXAMPLES)

# For a character class of the regex module. The ranges are CJK punctuation and full-width forms.
UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\u3001-\u303f\u30a0\u30fb\u30fc\uff01-\uff9f"
)
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_RESERVED = re.compile(rf"[\s\x00{JOINER}{SPACE}{ESCAPE}⦃]")
_ESCAPED = re.compile(rf"{ESCAPE}((?!D[89A-F])[0-9A-F]{{4}})")


def escape(text: str) -> str:
    """Text as one token, in NFC."""
    normal = unicodedata.normalize("NFC", text)
    return _RESERVED.sub(lambda match: f"{ESCAPE}{ord(match[0]):04X}", normal)


def unescape(token: str) -> str:
    """A token's own characters, without its marks."""
    text = "" if token == SPACE else token.strip(JOINER)
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if ESCAPE in text else text


def plain(token: str) -> str:
    """A token for people to read. A class is shown by an example, and a bare mark is empty."""
    return _EXAMPLES.get(token) or unescape(token).strip()


def is_word(token: str) -> bool:
    return token[0].isalpha()


def is_unspaced(text: str) -> bool:
    """Whether `text` starts in a script that is written without spaces."""
    return text >= "\u0e00" and _is_unspaced(text[0])


@functools.cache
def _is_unspaced(character: str) -> bool:
    return bool(_UNSPACED.match(character))


def gaps(tokens: Sequence[str]) -> list[str]:
    """The white space before each token. A bare mark has none, and settles that of the next."""
    found, previous, mark = [], "", ""
    for token in tokens:
        if token in (JOINER, SPACE):
            found.append("")
            mark = token
            continue
        if not previous or mark:
            # Two words never touch, so a joiner between them is the models' mistake.
            spaced = bool(previous) and (mark == SPACE or _are_spaced_words(previous, token))
        else:
            joined = previous[-1] == JOINER or token[0] == JOINER
            spaced = not (joined or is_unspaced(previous) or is_unspaced(token))
        found.append(" " if spaced else "")
        previous, mark = token, ""
    return found


def _are_spaced_words(*tokens: str) -> bool:
    return all(token.isalpha() and not is_unspaced(token) for token in tokens)


def lay_out(before: Sequence[str], words: Sequence[str]) -> tuple[str, list[Span]]:
    """The text of `words`, each with what stands `before` it, and where each is in it."""
    pieces: list[str] = []
    spans, stop = [], 0
    for gap, word in zip(before, words, strict=True):
        start = stop + len(gap)
        stop = start + len(word)
        pieces += gap, word
        spans.append((start, stop))
    return "".join(pieces), spans


def join(tokens: Sequence[str]) -> str:
    """The text that was cut into `tokens`. A class is shown by an example."""
    words = [_EXAMPLES.get(token) or unescape(token) for token in tokens]
    return lay_out(gaps(tokens), words)[0]


def plain_pair(
    source: Sequence[str], target: Sequence[str], links: Iterable[tuple[int, int]]
) -> tuple[list[str], list[str], list[tuple[int, int]]]:
    """Linked tokens for people to read, without the bare marks."""
    sides = [
        {at: word for at, word in enumerate(map(plain, side)) if word} for side in (source, target)
    ]
    rows, columns = ({old: new for new, old in enumerate(side)} for side in sides)
    kept = [
        (rows[row], columns[column]) for row, column in links if row in rows and column in columns
    ]
    return list(sides[0].values()), list(sides[1].values()), kept
