"""Finds the texts among Markdown's blocks, in the dialects of site generators too.

All dialects are read at once, since a file does not say which it is in and they hardly conflict.
markdown-it's plugins read the blocks that they know. Its plugins for admonitions and containers
give no place for a title, and know neither tabs nor MyST's directives, so those have rules here.
"""

import functools
import re
from typing import Any, Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block, paragraph
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin

from storage.errors import InputError

Kind = Literal["paragraph", "heading", "cell", "html", "title", "value"]

DEEPEST = 200  # A list and its item are two levels.
_LONGEST_MARKUP = 10_000  # characters of tags that run over several lines

# MkDocs's admonitions and tabs, whose content is indented.
_INDENTED = re.compile(
    r"""(?:!!!|\?\?\?\+?|===[!+]{0,2}(?= +"))[\w -]*+(?:"(?P<title>.*)")?[ \t]*$"""
)
_DIRECTIVE = re.compile(r"(?P<fence>:{3,}|`{3,}|~{3,}) ?\{(?P<name>[\w:-]+)\}[ \t]*(?P<title>.*)")
_OPTION = re.compile(r":(?:(?:alt|caption):[ \t]+(?P<title>.+)|[\w-]+:(?: .*)?$)")
# MyST's directives that hold prose. The first kind's argument is prose too.
_TITLED = {
    "admonition", "attention", "card", "caution", "danger", "dropdown", "error", "grid-item-card",
    "hint", "important", "list-table", "margin", "note", "rubric", "seealso", "sidebar", "tab",
    "tab-item", "table", "tip", "todo", "toggle", "topic", "warning",
}  # fmt: skip
_UNTITLED = {
    "button-link", "button-ref", "container", "deprecated", "div", "epigraph", "figure",
    "figure-md", "grid", "grid-item", "highlights", "hlist", "image", "only", "pull-quote",
    "tab-set", "versionadded", "versionchanged", "versionremoved",
}  # fmt: skip

BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
JSX_ARGUMENTS = rf"""(?:[^<>{{}}"']|"[^"]*+"|'[^']*+'|{BRACED})*+"""
JSX_TAG = rf"</?(?:[A-Z][\w.]*{JSX_ARGUMENTS})?>"
TEMPLATE_TAG = (
    r"\{\{[<%](?:[^{}]|\{[^{}]*+\}){1,2000}?[>%]\}\}|\{%(?:[^{}]|\{\{[^{}]*+\}\}){1,2000}?%\}"
)
_JSX = rf"(?=</?[A-Z]\w*[a-z]){JSX_TAG}|\{{/\*(?s:.{{0,5000}}?)\*/\}}"
_TAGS = re.compile(rf"(?:(?:{TEMPLATE_TAG}|(?P<jsx>{_JSX}))[ \t]*)++$", re.MULTILINE)
# The arguments of shortcodes and components that a reader sees.
READ_OUT = re.compile(
    r"(?:\s(?:title|label|caption|alt|summary|header|description)=|[<%]\s*(?:details|expand|tab) )"
    r"""(?:"([^"]+)"|'([^']+)')"""
)
_CODE_TAG = re.compile(
    r"\{(?:\{[<%]|%-?)\s*(?P<name>highlight|code(?:block|-toggle)?|mermaid|katex|math|plantuml"
    r"|graphviz|chart|comment|html|rawhtml|tab(?=[^{}]*\scodelang=))(?![\w-])"
    r"|<(?P<element>CodeBlock)\b"
)
_ESM = re.compile(
    r"""import\s+(?:['"{*]|\w+\s*(?:,\s*[{*]|from\s+['"]))"""
    r"|export\s+(?:default|const|let|var|function|class|async|[{*])"
)
_MARKDOWN_IN_HTML = re.compile(r"<\w+\s[^<>]*\bmarkdown\b[^<>]*>[ \t]*$")
_TEXT_AFTER_COMMENT = re.compile(r"(?:(?><!--.*?-->)\s*)++[^<]")
_RAW_HTML = re.compile(r"<(?:!--|(?:pre|script|style|textarea)\b)")
_ELEMENTS = re.compile(rf"(?:</?[A-Za-z][\w.-]*+(?!:){JSX_ARGUMENTS}>[ \t]*)++$", re.MULTILINE)
_FIELD = re.compile(r":[\w-][^:`\n]{0,60}:(?:[ \t]+(?P<title>.*)|$)")
_END_TAG = re.compile(r"</\w+>$")
_DEFINITION = re.compile(r": {1,3}(?=\S)")
# Lines that are markup, but for a title. Each would lose its meaning if it joined a paragraph.
_LINES = [
    re.compile(pattern)
    for pattern in (
        r":::+ ?[\w-]+(?:\[(?P<title>.*)\](?:\{.*\})?|[ \t]+(?P<rest>[^{\s].*))$",  # Docusaurus
        r"///+(?: ?[\w-]+(?: *\| *(?P<title>.*))?)?$",  # PyMdown's blocks
        r"\[![A-Za-z]+\][-+]?(?:[ \t]+(?P<title>.*))?$",  # GitHub's alerts
        r":::|\{(?::|[ ]?[#.][\w-]|[\w-]+=)[^{}]*\}$|\[(?:TOC|\[_?(?:TOC|toc)_?\])\]$",
        r"\{![^{}]+!\}$|\{\* .+ \*\}$",  # other files, to include
        r"-+8<-+|\*\[[^\]]+\]:|\[[^\]^]+\]:[ \t]*\S*\{[{%]",
    )
]
# Blocks with nothing for a reader: PyMdown's lists of snippets, and kramdown's comments.
_SILENT_BLOCK = re.compile(
    r"-+8<-+[ \t]*\n(?:.*\n){1,100}?[ \t]*-+8<-+[ \t]*$"
    r"|\{::(?:comment|nomarkdown)\}(?s:.{0,5000}?)\{:/\w*\}[ \t]*$",
    re.MULTILINE,
)
_ENTRY = re.compile(r"(?P<title>[^<>:\s][^<>]*?)\s+<[^<>]+>$")
# mkdocstrings and its like, whose options follow on indented lines.
_OBJECT = re.compile(r"::: +\w+(?:[.-]\w+)+$")


class Text(NamedTuple):
    """`content` is in the lines from `start` to `stop`, less the marks of lists and quotes.

    A title's or a value's content is just what stands between the two.
    """

    kind: Kind
    start: int
    stop: int
    content: str


class Blocks(list[Token]):
    """Stands in for the list of tokens, and keeps only their texts: a token takes 600 bytes."""

    def __init__(self, name: str, text: str, start: int, is_mdx: bool) -> None:
        self.texts: list[Text] = []
        self.env: dict[str, Any] = {}
        self.shows_mdx = False
        self._name, self._last, self._outer = name, Token("", "", 0), ""
        self._state = StateBlock(text, _parser(is_mdx), self.env, self)
        self._starts = self._state.bMarks.copy()
        if start and not text.count("\n", 0, start):  # a byte-order mark
            self._state.bMarks[0] = start
        self._state.md.block.tokenize(self._state, text.count("\n", 0, start), self._state.lineMax)
        self.append(self._last)
        del self._state, self._starts

    def append(self, token: Token) -> None:
        """A token is complete only when the next one comes."""
        last, self._last = self._last, token
        if last.level >= DEEPEST - 2:
            raise InputError(
                f"{self._name}, line {self._state.line + 1:,} is nested more deeply than the limit "
                f"of {DEEPEST // 2 - 1} lists or quotes."
            )
        if last.map and last.type in ("inline", "html_block") and last.content.strip():
            first = last.map[0]
            start, stop = self._starts[first], self._state.eMarks[max(last.map[1] - 1, first)]
            kind: Kind = (
                "html" if last.type == "html_block" else _KINDS.get(self._outer, "paragraph")
            )
            self.texts.append(Text(kind, start, stop, last.content))
        self._outer = last.type

    def add(self, kind: Kind, start: int, stop: int) -> None:
        self.append(Token("", "", 0))
        self.texts.append(Text(kind, start, stop, self._state.src[start:stop]))


_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "th_open": "cell",
    "td_open": "cell",
}


def _match(pattern: re.Pattern[str], state: StateBlock, line: int) -> re.Match[str] | None:
    start = state.bMarks[line] + state.tShift[line]
    return pattern.match(
        state.src, start, start + len(state.src[start : state.eMarks[line]].rstrip())
    )


def _match_lines(
    pattern: re.Pattern[str], state: StateBlock, line: int, stop: int
) -> re.Match[str] | None:
    start = state.bMarks[line] + state.tShift[line]
    end = min(state.eMarks[stop - 1], start + _LONGEST_MARKUP)
    return None if state.is_code_block(line) else pattern.match(state.src, start, end)


def _blocks(state: StateBlock) -> Blocks:
    assert isinstance(state.tokens, Blocks)
    return state.tokens


def _add_title(state: StateBlock, match: re.Match[str]) -> None:
    for group in ("title", "rest"):
        if match.groupdict().get(group):
            _blocks(state).add("title", *match.span(group))


def _read_within(state: StateBlock, start: int, stop: int, indent: int) -> None:
    outer = state.lineMax, state.blkIndent
    state.lineMax, state.blkIndent = stop, indent
    state.push("container_open", "div", 1)
    state.md.block.tokenize(state, start, stop)
    state.push("container_close", "div", -1)
    state.lineMax, state.blkIndent = outer


def _after_indented(state: StateBlock, line: int, stop: int) -> int:
    """The first line after those that are indented further than `line`."""
    ends = (
        n
        for n in range(line + 1, stop)
        if not state.isEmpty(n) and state.sCount[n] <= state.sCount[line]
    )
    return next(ends, stop)


def _indented(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    if state.is_code_block(line) or not (match := _match(_INDENTED, state, line)):
        return False
    if not silent:
        _add_title(state, match)
        end = _after_indented(state, line, stop)
        least = min(
            (state.sCount[n] for n in range(line + 1, end) if not state.isEmpty(n)), default=0
        )
        _read_within(state, line + 1, end, min(least, state.sCount[line] + 4))
        state.line = end
    return True


def _definition(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """Python-Markdown takes any block for a term, such as a comment. The plugin does not."""
    if state.is_code_block(line) or not (match := _match(_DEFINITION, state, line)):
        return False
    end, outer = _after_indented(state, line, stop), (state.tShift[line], state.sCount[line])
    state.tShift[line], state.sCount[line] = (own + len(match[0]) for own in outer)
    _read_within(state, line, end, state.sCount[line])
    state.tShift[line], state.sCount[line] = outer
    return True


def _directive(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """MyST's. One that is not known to hold prose stays as it is."""
    if state.is_code_block(line) or not (match := _match(_DIRECTIVE, state, line)):
        return False
    if match["fence"][0] == "`" and "`" in match["title"]:
        return False
    if silent:
        return True
    closing = re.compile(f"{match['fence']}{match['fence'][0]}*$")
    ends = (
        n for n in range(line + 1, stop) if _match(closing, state, n) and not state.is_code_block(n)
    )
    end, first = next(ends, stop), line + 1
    if match["name"] in _TITLED:
        _add_title(state, match)
    if match["name"] in _TITLED or match["name"] in _UNTITLED:
        if first < end and _match(dashes := re.compile("---+$"), state, first):
            first = next((n + 1 for n in range(first + 1, end) if _match(dashes, state, n)), first)
        while first < end and (option := _match(_OPTION, state, first)):
            _add_title(state, option)
            first += 1
        _read_within(state, first, end, state.blkIndent)
    elif match["name"] == "toctree":
        for own in range(first, end):
            if entry := _match(_OPTION, state, own) or _match(_ENTRY, state, own):
                _add_title(state, entry)
    state.line = min(end + 1, stop)
    return True


def _tags(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """A line of nothing but the tags of templates or of JSX, which may run on over more lines."""
    start, end = state.bMarks[line] + state.tShift[line], state.eMarks[stop - 1]
    if not (match := _match_lines(_TAGS, state, line, stop)):
        return False
    if silent:
        return True
    _blocks(state).shows_mdx |= bool(match["jsx"])
    for value in READ_OUT.finditer(state.src, *match.span()):
        _blocks(state).add("value", *value.span(value.lastindex or 0))
    last = match.end()
    if (code := _CODE_TAG.match(state.src, start)) and not re.search(r"/\s*[>%]", match[0]):
        name = code["name"] or code["element"]
        closing = re.compile(rf"(?:[{{<%-]\s*/\s*|%-?\s*end){name}\b")
        # A tag that is never closed is looked for only once.
        if name not in state.env.setdefault("unclosed", set()):
            if closed := closing.search(state.src, start, end):
                last = max(last, closed.end())
            elif end == state.eMarks[-2]:
                state.env["unclosed"].add(name)
    state.line = line + 1 + state.src.count("\n", start, last)
    return True


def _markup_line(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    start = state.bMarks[line] + state.tShift[line]
    if state.src[start : start + 1] not in ":/[{-*<" or state.is_code_block(line):
        return False
    # Where HTML holds Markdown, that also goes on right after an end tag.
    tags = [_MARKDOWN_IN_HTML, *[_END_TAG] * ("markdown_in_html" in state.env)]
    # Within a paragraph, what looks like a field's name is that of an emoji.
    runs_on = (
        line + 1 < stop and not state.isEmpty(line + 1) and not _match(_FIELD, state, line + 1)
    )
    is_paragraph = silent or (runs_on and state.sCount[line + 1] <= state.sCount[line])
    patterns = [*_LINES, *tags, *[_FIELD] * (not is_paragraph)]
    match = next(filter(None, (_match(each, state, line) for each in patterns)), None)
    if match and not silent:
        if match.re in tags:
            state.env["markdown_in_html"] = True
            _blocks(state).add("html", *match.span())
        _add_title(state, match)
        state.line = (
            _after_indented(state, line, stop) if _match(_OBJECT, state, line) else line + 1
        )
    return bool(match)


def _silent_block(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    if match := _match_lines(_SILENT_BLOCK, state, line, stop):
        state.line = state.line if silent else line + 1 + match[0].count("\n")
    return bool(match)


def _html(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """To Python-Markdown, the words after a comment are Markdown still."""
    return not _match(_TEXT_AFTER_COMMENT, state, line) and html_block(state, line, stop, silent)


def _html_of_mdx(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """What an element holds is Markdown, with no blank line before it."""
    if _match(_RAW_HTML, state, line):
        return _html(state, line, stop, silent)
    if (match := _match_lines(_ELEMENTS, state, line, stop)) and not silent:
        _blocks(state).add("html", *match.span())
        state.line = line + 1 + match[0].count("\n")
    return bool(match)


def _expression(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """MDX's code in braces, over several lines. After one that never ends, none is looked for."""
    start, depth = state.bMarks[line] + state.tShift[line], 0
    if not state.src.startswith("{", start) or "endless" in state.env:
        return False
    for last in range(line, stop):
        code = state.src[state.bMarks[last] : state.eMarks[last]]
        if (depth := depth + code.count("{") - code.count("}")) <= 0:
            state.line = last + 1 if last > line else state.line
            return last > line
    state.env["endless"] = True
    return False


def _module_code(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """MDX's imports and exports, which end at the first blank line outside their brackets."""
    if state.level or state.sCount[line] or not _ESM.match(state.src, state.bMarks[line]):
        return False
    _blocks(state).shows_mdx, depth = True, 0
    while line < stop and (depth > 0 or not state.isEmpty(line)):
        code = state.src[state.bMarks[line] : state.eMarks[line]]
        depth += sum(map(code.count, "({[")) - sum(map(code.count, ")}]"))
        line += 1
    state.line = line
    return True


def _paragraph_of_mdx(state: StateBlock, line: int, stop: int, silent: bool) -> bool:
    """MDX has no indented code, so a block ends a paragraph however far both are indented."""
    outer, state.blkIndent = state.blkIndent, state.sCount[line]
    found = paragraph(state, line, stop, silent)
    state.blkIndent = outer
    return found


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Nothing is rendered, so a link to javascript: or file: is one like any other."""
        return True


@functools.cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = Parser("commonmark", {"maxNesting": DEEPEST}).enable("table")
    for plugin in footnote_plugin, deflist_plugin, myst_block_plugin, amsmath_plugin:
        parser.use(plugin)
    parser.use(dollarmath_plugin, allow_blank_lines=False)
    ends = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.at("html_block", _html_of_mdx if is_mdx else _html, {"alt": ends[:3]})
    for rule in _silent_block, _indented, _directive, _tags, _markup_line:
        parser.block.ruler.before("table", rule.__name__, rule, {"alt": ends})
    parser.block.ruler.before("table", "module_code", _module_code)
    parser.block.ruler.before("table", "definition", _definition)
    if is_mdx:
        parser.disable("code").block.ruler.at("paragraph", _paragraph_of_mdx)
        parser.block.ruler.before("table", "expression", _expression)
    return parser
