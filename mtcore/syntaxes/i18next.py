"""i18next's nested messages, as in $t(key, {"count": 2}), and its plurals by intervals."""

from mtcore.syntaxes.syntax import Syntax, reader

_INTERVAL = r"\(\d{1,9}(?:-(?:\d{1,9}|inf))?\)\["

I18NEXT = Syntax(
    reader(
        rf"""\$t\((?:[^()]|\([^()]*+\)){{1,500}}+\)
        | (?P<break>(?:^|\];\s*){_INTERVAL} | \];$)"""
    ),
    rf"\$t\(|\];\s?{_INTERVAL}",
)
