"""How a word is written in a tree, and the classes that stand for it when it is unknown."""

ANY_WORD = "(unknown)"
SUFFIX_LETTERS = 3
_STEM_LETTERS = 2


def escape(token: str) -> str:
    """The Penn Treebank's spelling of round brackets."""
    return token.replace("(", "-LRB-").replace(")", "-RRB-")


def word_classes(word: str) -> list[str]:
    """The word's classes, from the widest to the narrowest: any word, its shape, its endings.

    Nothing here is particular to a language: the treebank decides which endings matter. A class's
    name is in round brackets, which no word of a tree holds.
    """
    shape = _shape(word)
    longest = min(SUFFIX_LETTERS, len(word) - _STEM_LETTERS)
    endings = (word[-letters:].lower() for letters in range(1, longest + 1))
    return [
        ANY_WORD,
        f"(unknown:{shape})",
        *(f"(unknown:{shape}:{ending})" for ending in endings if ending.isalpha()),
    ]


def _shape(word: str) -> str:
    if not any(map(str.isalpha, word)):
        return "number" if any(map(str.isdigit, word)) else "symbol"
    case = "upper" if word.isupper() else "capital" if word[0].isupper() else "lower"
    return case + "+digit" * any(map(str.isdigit, word)) + "+hyphen" * ("-" in word)
