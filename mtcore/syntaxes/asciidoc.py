"""AsciiDoc's inline macros, cross references and passthroughs."""

from mtcore.syntaxes.syntax import Syntax, reader

_TARGET = r"(?:(?:link|xref|mailto):|https?://)[^\s\[\]]{1,2000}"

ASCIIDOC = Syntax(
    reader(
        rf"""{_TARGET}\[(?P<text>[^\[\]=^]{{1,500}}?)(?:\^|,\s*\w+=[^\[\]]*)?\]
        | footnote:[\w-]{{0,60}}\[(?P<text>[^\[\]]{{1,2000}})\]
        | (?:{_TARGET}|(?:image|icon|kbd|btn|menu|pass|stem|latexmath|linkgit|anchor|footnote)
            :[^\s\[\]]{{0,500}})\[[^\[\]]{{0,500}}\]
        | <<[^\s<>,]{{1,200}},\ ?(?P<text>[^<>]{{1,500}})>> | <<[^\s<>]{{1,200}}>>
        | \[\.[\w.-]{{1,60}}\]\#(?P<text>[^\#]{{1,500}})\# | \+\+\+.{{1,500}}?\+\+\+"""
    ),
    r":(?:(?<=link:)|(?<=xref:)|(?<=image:)|(?<=icon:)|(?<=kbd:)|(?<=btn:)|(?<=menu:)|(?<=pass:)"
    r"|(?<=stem:)|(?<=footnote:)|(?<=linkgit:))[^\s\[\]]{0,500}\["
    r"|://[^\s\[\]]{1,2000}(?<![/:=])\[[^\W\d]{2}|<<[\w#./-]{1,200}(?:,[^<>]{1,500})?>>|\]#\w",
    reserved="[]",
)
