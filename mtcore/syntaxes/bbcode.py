"""Tags that are not XML's: BBCode, WordPress's shortcodes, and the rich text of games."""

from mtcore.syntaxes.syntax import Syntax, reader

_ATTRIBUTES = r"(?:[=\ ][^\[\]]{0,500})?"

BBCODE = Syntax(
    reader(
        rf"""(?is)
          \[(?P<name>code|pre|noparse|img|embed|youtube|(?:url|email)(?=\])){_ATTRIBUTES}\]
            .{{0,2000}}?\[/(?P=name)\]
        | \[(?P<name>[a-z][\w-]{{0,30}}){_ATTRIBUTES}\](?P<text>.{{1,2000}}?)\[/(?P=name)\]
        | (?P<break>\[(?:\*|br|hr)\])
        | (?P<single>\[/[a-z][\w-]{{0,30}}\])
        | \[[a-z][\w-]{{0,30}}(?:\ [\w-]{{1,30}}=[^\[\]]{{1,500}}|\ ?/)\](?!\()"""
    ),
    r"""\[(?:/[A-Za-z][\w-]{0,30}\]|[a-z][\w-]{0,30} [\w-]{1,30}=["'\d][^\[\]]{0,500}\])""",
    reserved="[]",
)
# Unity's <color=red>, Ren'Py's {color=#f00}, and the {#bold} of MessageFormat 2.
RICH_TEXT = Syntax(
    reader(
        r"""(?s)
          <(?P<name>[a-z-]{1,30})=[^<>]{1,200}>(?P<text>.{1,2000}?)</(?P=name)>
        | \{\#?(?P<name>\w{1,30})(?:[=\ ][^{}]{1,200})?\}(?P<text>.{1,2000}?)\{/(?P=name)\}
        | (?P<single><[a-z-]{1,30}=[^<>]{1,200}>)"""
    ),
    r"<[a-z-]{1,30}=[^<>]{1,200}>|\{/\w{1,30}\}",
)
