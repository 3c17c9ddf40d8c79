"""What is copied and not translated, as patterns for the regex module in its verbose version 1.

They are matched within a chunk of text that has no space, but for those of `WITH_SPACES`.
Repeats are bounded or possessive, so that no text takes more than linear time.
"""

import regex

from mtcore.text import tokens
from mtcore.text.tokens import UNSPACED

FLAGS = regex.V1 | regex.VERBOSE

LETTER = rf"[\p{{L}}--[{UNSPACED}]]"
_ALNUM = rf"[[\p{{L}}\p{{M}}\d_]--[{UNSPACED}]]"
_START, _END = rf"(?<!{_ALNUM})", rf"(?!{_ALNUM})"
# Nothing but opening punctuation, a separator or a script without spaces stands before.
_APART = rf"""(?<=^["'`«»„“‘‚‹›*]{{0,3}}|[(\[|,={UNSPACED}]["'«„“‘]?)"""

# Stands for each character of an element whose content is code.
MASK = "\ufffc"

_WIDTH = r"(?:\d+|\*(?:\d+\$)?)"
# After a digit, as in "50%off" or Hungarian "50%-os", a percent sign is ordinary text.
_PRINTF = rf"""(?:(?<!\d)|(?=%[sd]\b|%\d+\$)|(?<=%\d))
    %(?:\d+\$|\([\w.\ -]{{1,60}}\))?[-+\#0']{{0,5}}{_WIDTH}?(?:\.{_WIDTH}?)?"""
_LENGTH = r"(?:hh|ll|I64|[hlLqjzt])?"
_NUMERIC = r"(?:[diouxXeEfgG]|<PRI\w+>)"
PRINTF = rf"{_PRINTF}(?<!\.)(?:{_LENGTH}{_NUMERIC}|l?[sc]|[A-Za-z@])"

_BACKTICKS = r"(?::[a-z]{1,20}:)?(?:``[^\n]{1,300}?``|`(?!\s)[^`\n]{1,300}+(?<!\s)`(?![a-zA-Z]))"
_TEMPLATE = r"""
    \$?\{\{\{?[^{}\n]{0,200}+\}\}\}? | \{%[^{}\n]{0,200}?%\} | \{\#[^{}\n]{0,200}?\#\}
  | <%[^<>\n]{1,200}?%> | [$\#%]\{[^{}\n]{1,200}+\} | \$\([^()\n]{1,200}+\)
  | \{\ ?[$!-]?[\w.\[\]-]{0,100}+(?:![rsa])?(?:,-?\d+)?(?::(?:[^{}\n]|\{\w*\}){0,60}+)?\ ?\}
  # ICU's formats, whose plurals and choices hold messages of their own
  | \{\s*\w{1,100}+\s*,\s*(?:plural|select|selectordinal|choice|number|date|time|spellout
        |ordinal|duration)\b
    (?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}){0,1000}+\}
"""
WITH_SPACES = rf"{_BACKTICKS}|{_TEMPLATE}|%\([\w.\ -]{{1,60}}\)"

_IN_URL = rf"""[^\s<>"`()\[\]{{}}«»“”„‘’{MASK}{UNSPACED}]"""
_URL = rf"""{_START}(?:[A-Za-z][A-Za-z\d+]{{1,15}}://|www\.|mailto:)
    (?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\]|\{{\w*+\}}|(?<=[/=])[\p{{L}}&&[{UNSPACED}]]++)+
    (?<![.,;:!?'*।،؟])"""
_MAIL = rf"(?<![.+-]){_START}(?:{_ALNUM}|[.+-]){{1,64}}+@[A-Za-z\d-]++(?:\.[A-Za-z\d-]++)++"
_NAME = rf"(?:\.{{0,2}}(?:{_ALNUM}|[*~])(?:{_ALNUM}|[-+*~]|\.(?={_ALNUM}))*+|\.\.?(?=[/\\]))"
_PATH = rf"""
    (?:{_APART}|(?<=%s|\}}|\$[A-Z_]{{1,30}}|[A-Z]%|^:))
    (?:~|\.\.?|[A-Za-z]:|\\)?(?:[/\\]{_NAME})++[/\\]?
  | (?<![-./\\]){_START}(?:{_NAME}/){{1,20}}+(?={_ALNUM}{{1,60}}\.[a-z]|[a-z]{{1,60}}_){_NAME}
  | (?<![-./\\]){_START}[A-Za-z]\w{{0,60}}+(?:\\(?![nt]){_NAME})++
"""

_IDENTIFIER = rf"""{_START}(?:
    [A-Z](?:\+\+|\#){_END}
  | [A-Z]{{2,8}}-\d++(?:[-.]\d++)*+{_END}
  | (?!(?:\p{{L}}{{1,2}}\.){{2}}|\p{{L}}\.\p{{L}}{_END}(?<![a-z]\.[cho]))
    (?=[_A-Za-z\d]{{0,60}}?(?:[a-z][A-Z]|[A-Z]{{2}}[a-z]{{3}}|[A-Za-z]\d|\(\))
        | {_ALNUM}{{0,60}}?(?:{LETTER}_|_{LETTER}|\d_)
        | [A-Za-z][A-Za-z\d-]{{0,60}}+(?:\.[A-Za-z]|::\w|->\w))
    (?:_|{LETTER}){_ALNUM}*+(?:(?:\.|::|->|-(?=[a-z\d-]{{1,60}}+\.[a-z]))[A-Za-z\d_]++)*+
    (?:\(\))?{_END}
  )
  | {_APART}(?:\*?\.[a-zA-Z]\w*+(?:\.\w++)*+|[@\#][A-Za-z\d_]{_ALNUM}*+[@\#]?)
"""
_DIGITS = r"\d++(?:[-–.,:/'’٫٬]\d++|[\u00a0\u202f]\d{3}(?!\d))*+"

# In the order in which they are tried.
COPIES = [
    (tokens.CODE, rf"{MASK}++|{_BACKTICKS}"),
    (tokens.LINK, rf"{_URL}|{_MAIL}"),
    (tokens.TEXT, rf"{_TEMPLATE}|%[A-Za-z_]\w{{2,60}}%(?![\w(])|%[A-Z_]{{4,}}+\b|%L?\d\d?!\w+!"),
    (tokens.COUNT, rf"{_PRINTF}(?<!\.){_LENGTH}{_NUMERIC}"),
    (tokens.TEXT, rf"%L\d\d?|{PRINTF}|%%|%\d\d?(?![.,]?\d)|<[A-Za-z][\w:.-]{{0,60}}+>"),
    (tokens.TEXT, r"\$(?:[A-Za-z_][A-Za-z\d_]*+\$?(?<!\$(?=\w))|\d(?![.,]?\d)|[@?\#*$])"),
    (tokens.TEXT, r"^:[a-z][a-z_]++:?"),
    (tokens.TEXT, r"\[X\d{1,6}X\]"),  # Weblate sends each placeholder so
    (tokens.ENTITY, r"&(?:[A-Za-z][A-Za-z\d]{1,30}+|\#\d{1,7}+|\#[xX][\dA-Fa-f]{1,6}+);"),
    (tokens.LINK, _PATH),
    (
        tokens.OPTION,
        rf"""(?:(?<!-){_START}--[A-Za-z]|(?:{_APART}|(?<=-\w/))-(?=[A-Za-z?]\d*+{_END}
            |[a-z][A-Za-z\d-]{{1,20}}+{_END}|[A-Z]{{2}}|[A-Z][a-z]*+[\d=])[A-Za-z?])
            (?:[A-Za-z\d_]|-(?=[A-Za-z\d]))*+(?:=(?:{_ALNUM}|[-/]|[.,:](?={_ALNUM}))++)?""",
    ),
    (
        tokens.EMOJI,
        r"(?=[\p{Extended_Pictographic}\p{RI}\p{EMod}--[©®™‼⁉〰〽]]|[\d\#*]\ufe0f?\u20e3)\X",
    ),
    (tokens.CODE, _IDENTIFIER),
    # Letters after a number are a word of their own, unless they are capitals or digits follow.
    (
        tokens.NUMBER,
        rf"""(?:{_APART}[-+−])?{_DIGITS}
            (?:(?:[A-Za-z]{{1,3}}|(?<=\d)e[-+]|[_+]){_DIGITS})*+(?:[a-z]?[A-Z][A-Za-z]*+{_END})?""",
    ),
]
