"""The inline markup of manuals, as po4a hands it over: POD, roff, Texinfo, LaTeX and Javadoc."""

from mtcore.syntaxes.syntax import Syntax, reader

_ANGLED = r"(?:[^<>]|[A-Z]<(?:[^<>]|[A-Z]<[^<>]*+>)*+>){1,1000}+"
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){0,1000}+"

# po4a also writes a manual page's fonts as POD does.
POD = Syntax(
    reader(
        rf"""[A-Z]<<+\ .{{1,500}}?\ >>+ | L<(?P<text>[^<>|]{{1,500}})\|{_ANGLED}>
        | (?:CW|[CEFLXZ])<(?:{_ANGLED})?> | [BIRS]<(?P<text>{_ANGLED})>"""
    ),
    r"<(?<=\b[BCEFILS]<)[^\s<>][^<>]{0,500}[<>]|<(?<=\b[BCIL]<)< ",
    reserved="<>",
)
ROFF = Syntax(
    reader(
        r"""\\f(?:[BI]|\(\w\w|\[\w{1,9}\])(?P<text>(?:[^\\]|\\[^f]){1,500}+)\\f(?:[RP]|\[R?\])
        | (?P<single>\\f(?:\w|\(\w\w|\[\w{0,9}\])|\\[&|^%:])
        | (?:\\-)++[\w=]*+(?:\\-\w++)*+ | \\\*?(?:\(\w\w|\[\w{1,30}\])"""
    ),
    r"\\(?:f[BI]|\((?:aq|dq|em|en|lq|rq|bu))",
    reserved="\\",
)
TEXINFO = Syntax(
    reader(
        rf"""@(?:emph|strong|dfn|footnote|[bir]|sc|w)\{{(?P<text>{_BRACED})\}}
        | @(?:uref|url|email)\{{[^{{}},]{{1,500}},\s*(?P<text>[^{{}},]{{1,500}})\}}
        | @[a-zA-Z]{{1,20}}\{{{_BRACED}\}} | @[@{{}}] | \{{@\w{{1,20}}\s{_BRACED}\}}"""
    ),
    r"@[a-zA-Z]{1,20}\{|\{@(?:link|code|literal|value)",
    reserved="@{}",
)
LATEX = Syntax(
    reader(
        rf"""\\(?:emph|text(?:bf|it|sc|sl|sf)|underline|footnote|caption|href\{{[^{{}}]{{1,500}}\}}
            |(?:sub){{0,2}}section\*?|chapter\*?|paragraph|title)\{{(?P<text>{_BRACED})\}}
        | (?P<single>\\(?:label|index)\{{{_BRACED}\}}) | (?P<break>\\\\|\\item\b)
        | ~?\\[a-zA-Z]{{2,30}}+\*?(?:\[[^\[\]]{{0,200}}\]|\{{{_BRACED}\}})*+
        | \\\(.{{1,500}}?\\\) | \\[%&$\#_{{}}] | \$[^$\n]{{1,500}}\$"""
    ),
    r"\\[a-zA-Z]{3,30}\*?\{",
    reserved="\\{}%&$#",
)
