"""Cuts the text of a Markdown paragraph into words and codes, each with its place."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from mtcore.formats.inline import Code
from mtcore.formats.pages.markdown_blocks import JSX_ARGUMENTS, JSX_TAG, TEMPLATE_TAG, Parser
from mtcore.formats.pages.runs import Piece, text_pieces

ATTRIBUTES = r"\{(?::|[ ]?[#.][\w-]|[ ]?[\w-]+=)[^{}\n]{0,500}\}"

# What CommonMark takes for text. The marks of tasks and footnotes stay beside their words, and an
# address or an emoji's name stands in a sentence as a word does.
_KEPT = re.compile(
    r"\[\^[^\]\s]+\]|^\[[ xX]\]"
    r"|(?P<word>\b(?:https?://|www\.)[^\s<]*[\w/]|(?<![\w:]):[a-z+][\w+-]{1,60}:(?!\w)"
    r"|\+\+[\w+-]{1,60}\+\+)"
    r"|(?P<open>(?<![\w=^])(?:==|\^\^)(?=\w))|(?P<close>(?<=[\w.!?])(?:==|\^\^)(?![\w=^]))"
)
# Templates, roles, wiki links and formulas, within which Markdown's own marks mean nothing.
_FOREIGN = (
    rf"(?P<template>{TEMPLATE_TAG})|\{{\{{[^{{}}]{{0,2000}}\}}\}}|(?P<attributes>{ATTRIBUTES})"
    r"|\{(?:(?:guilabel|menuselection|dfn)\}`(?P<label>[^`]{1,500})`"
    r"|[\w:+-]{1,60}\}(?:`(?P<text>[^`<]{0,500}[^`<\s])\s+<[^`<>]{1,500}>`"
    r"|(?P<ticks>`+)[^`]{1,2000}(?P=ticks)))"
    r"|\[\[[^\[\]]{1,500}\]\]|\[(?:`[^`\n]{1,200}`|\w{1,60}\.[\w.]{1,200})\]\[\]"
    r"|\\\([^\n]{1,500}?\\\)|\\\[\n[^\]]{1,2000}\n\\\]"
    r"|<%[^%]{1,500}%>|\{![^{}\n]{1,500}!\}"
    r"|\$\$[^$]{1,5000}\$\$|\$(?=\S)[^$`\n]{1,500}(?<=\S)\$(?!\d)"
)
_OF_MDX = (
    rf"\{{(?:[^{{}}]|\{{[^{{}}]*+\}}){{0,2000}}+\}}|(?P<jsx>(?=</?[A-Z]){JSX_TAG})"
    rf"|(?P<element><[a-z][\w-]*\s{JSX_ARGUMENTS}>)"
)
_BLOCK_TAG = re.compile(r"\{%-?\s*(?:if|els|end|for|unless|case|when|raw|capture)|<%(?![=-])")
# What ends a link that a template or another file completes, or a span with attributes.
_LOOSE_END = re.compile(
    r"\]\((?=[^()\n]{0,500}\{[{%])(?:\{\{.{0,500}?\}\}|[^()\n]){1,500}+\)|\]\[[^\[\]^]{1,200}\]"
    rf"|\](?={ATTRIBUTES})"
)
# An author escapes these against some extension, so they come back escaped.
_SIGNS_OF_EXTENSIONS = frozenset("@#${}:^=%~")
_BREAK = re.compile(r"[ \t]*\\?\n[ \t]*")


def _noting_its_end(rule: Callable[..., bool]) -> Callable[..., bool]:
    """The library gives no places within a line, and only a link's cannot be told from tokens."""

    def noting(state: StateInline, silent: bool) -> bool:
        if (found := rule(state, silent)) and not silent:
            state.tokens[-1].meta["stop"] = state.pos
        return found

    return noting


def _foreign(pattern: re.Pattern[str], state: StateInline, silent: bool) -> bool:
    match = pattern.match(state.src, state.pos, state.posMax)
    if not match or (state.src.startswith("(", match.end()) and match[0].startswith("[[")):
        return False
    if not silent:
        state.push("foreign", "", 0).meta["match"] = match
    state.pos = match.end()
    return True


def _loose_link(state: StateInline, silent: bool) -> bool:
    """Also an inline footnote, as in ^[text], and a link before a footnote, as in [name][^1]."""
    start, outer_stop = state.pos, state.posMax
    bracket = start + (state.src[start] in "!^")
    if silent or not state.src.startswith("[", bracket) or state.src.startswith("[^", bracket):
        return False
    if (end := state.md.helpers.parseLinkLabel(state, bracket, False)) < 0:
        return False
    closing = _LOOSE_END.match(state.src, end, outer_stop)
    named = None
    if start == bracket and state.src.startswith("][^", end):
        named = state.env.get("references", {}).get(normalizeReference(state.src[start + 1 : end]))
    if not (closing or named) and state.src[start] != "^":
        return False
    kind = "link" if named else "loose"
    opener = state.push(f"{kind}_open", "a", 1)
    opener.markup, opener.attrs = (
        state.src[start : bracket + 1],
        {"href": named["href"]} if named else {},
    )
    state.pos, state.posMax = bracket + 1, end
    state.md.inline.tokenize(state)
    closer = state.push(f"{kind}_close", "a", -1)
    closer.markup, closer.meta["stop"] = closing[0] if closing else "]", end + 1
    state.pos, state.posMax = closing.end() if closing else end + 1, outer_stop
    return True


@functools.cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = Parser("commonmark").enable("strikethrough")
    rules = parser.inline.ruler
    rules.at("link", _noting_its_end(rules_inline.link))
    rules.at("image", _noting_its_end(rules_inline.image))
    rules.after("image", "loose_link", _loose_link)
    pattern = re.compile(f"{_FOREIGN}|{_OF_MDX}" if is_mdx else _FOREIGN)
    rules.after("text", "foreign", functools.partial(_foreign, pattern))
    return parser


class InlineReader:
    """`env` has the page's link references."""

    def __init__(self, env: dict[str, Any], is_mdx: bool) -> None:
        self._env, self._parser = env, _parser(is_mdx)

    def pieces(self, text: str) -> Iterator[Piece]:
        """A code named "html" is a tag still to be read, "attributes" belong to what precedes."""
        return _walk(text, self._parse(text), 0)

    def words(self, text: str) -> str:
        """What a reader sees of a text, from which a heading's anchor is made."""
        seen = ("text", "text_special", "code_inline")
        return "".join(token.content for token in self._parse(text) if token.type in seen).strip()

    def is_alike(self, source: str, translation: str) -> bool:
        """Whether the two have the same markup."""
        if not re.search(r"[\[*_`<{~$\\]", source + translation):
            return True
        return self._markup(source) == self._markup(translation)

    def _markup(self, text: str) -> Counter[tuple[str, object]]:
        tokens = self._parse(text)
        nested = [*tokens, *(child for token in tokens for child in token.children or ())]
        words = ("text", "text_special", "softbreak")
        return Counter((t.type, t.attrs.get("href")) for t in nested if t.type not in words)

    def _parse(self, text: str) -> list[Token]:
        return self._parser.inline.parse(text, self._parser, self._env, [])


def _walk(text: str, tokens: Sequence[Token], base: int) -> Iterator[Piece]:
    """The tokens' own text starts at `base`."""
    at, labels = base, []
    remaining = iter(tokens)
    for token in remaining:
        kind, start = token.type, at
        if kind == "text":
            at += len(token.content)
            yield from text_pieces(token.content, start, kept=_KEPT)
        elif kind == "text_special":
            part = Code("word", kind) if token.content in _SIGNS_OF_EXTENSIONS else token.content
            yield Piece(part, start, at := at + len(token.markup))
        elif kind in ("softbreak", "hardbreak"):
            at = _end_of(_BREAK, text, at)
            yield Piece(" " if kind == "softbreak" else Code("single", "cut"), start, at)
        elif kind == "code_inline":
            closer = re.compile(f"(?<!`){token.markup}(?!`)")
            at = _end_of(closer, text, at + len(token.markup))
            yield Piece(Code("word", kind), start, at)
        elif kind == "html_inline":
            yield Piece(Code("word", "html"), start, at := at + len(token.content))
        elif kind == "foreign":
            at += len(token.meta["match"][0])
            yield from _foreign_pieces(token.meta["match"], start, at)
        elif token.markup == "autolink":
            next(remaining), next(remaining)
            yield Piece(Code("word", kind), start, at := text.index(">", at) + 1)
        elif kind == "link_open":
            labels.append(at := at + 1)
            yield Piece(Code("open", "link"), start, at)
        elif kind == "link_close":
            yield _closer(text, "link", labels.pop(), start, at := base + token.meta["stop"])
        elif kind == "image":
            label, at = start + len("!["), base + token.meta["stop"]
            yield Piece(Code("open", kind), start, label)
            yield from _walk(text, token.children or [], label)
            yield _closer(text, kind, label, label + len(token.content), at)
        else:
            name = "link" if kind.startswith("loose") else token.markup
            code = Code("open" if token.nesting > 0 else "close", name)
            yield Piece(code, start, at := at + len(token.markup))


def _foreign_pieces(match: re.Match[str], start: int, stop: int) -> Iterator[Piece]:
    groups = match.groupdict()
    if group := next((name for name in ("text", "label") if groups[name]), None):
        first, last = (start + edge - match.start() for edge in match.span(group))
        yield Piece(Code("open", "role"), start, first)
        yield from text_pieces(match[group], first)
        yield Piece(Code("close", "role"), last, stop)
    elif groups.get("element"):
        yield Piece(Code("word", "html"), start, stop)
    elif groups["attributes"]:
        yield Piece(Code("single", "attributes"), start, stop)
    elif _BLOCK_TAG.match(match[0]):
        yield Piece(Code("single", "cut"), start, stop)
    elif tag := re.match(r"(?:\{\{[<%]\s*|<)(/?)\s*([\w.-]+)", match[0]):
        # A shortcode or a component is a pair if its end follows in the paragraph.
        has_end = re.compile(rf"/\s*{re.escape(tag[2])}\s*[>%]").search(
            match.string, match.end(), match.end() + 2000
        )
        is_open = has_end and not re.search(r"/\s*[>%]\}*$", match[0])
        yield Piece(Code("close" if tag[1] else "open" if is_open else "word", tag[2]), start, stop)
    else:
        yield Piece(Code("word", "foreign"), start, stop)


def _closer(text: str, name: str, label: int, start: int, stop: int) -> Piece:
    """A link whose text is its own reference must name that once the text is translated."""
    is_own = text[start:stop] in ("]", "][]")
    markup = "][{}]".format(" ".join(text[label:start].split())) if is_own else None
    return Piece(Code("close", name, markup), start, stop)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.search(text, start)
    assert match
    return match.end()
