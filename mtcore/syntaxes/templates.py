"""The tags of template engines: Jinja, Django, Liquid, Twig, Handlebars, Go, ERB, PHP and Smarty.

The text steps copy a tag that prints a value. A tag that opens or closes a block must also stay
around its words, and the branches of a condition are translated apart.
"""

from mtcore.syntaxes.syntax import Syntax, reader

_BODY = r"(?:[^{}]|\{[^{}]*+\}){0,500}?"
_KEYWORD = r"(?:if|else|elif|elsif|unless|for|range|with|case|when|plural|end\w*)\b"

TEMPLATES = Syntax(
    reader(
        rf"""(?s)
          # WordPress's Calypso writes components so.
          \{{\{{(?P<name>\w{{1,60}})\}}\}}(?P<text>.{{1,2000}}?)\{{\{{/(?P=name)\}}\}}
        | (?P<break>\{{%{_BODY}%\}} | \{{\{{[-~]?\s*(?:[\#/^]|{_KEYWORD}){_BODY}\}}\}}
            | <%(?!=).{{1,500}}?%>
            | \{{(?:/\w{{1,30}}|else|(?:if|elseif|foreach)\ \$[^{{}}]{{1,200}})\}})
        | <\?(?:php|=).{{1,500}}?\?> | \{{\$[^{{}}\n]{{1,200}}\}} | \{{!!.{{1,200}}?!!\}}"""
    ),
    r"\{(?:%-?\s*(?:end|else)|\{[-~]?\s*(?:/\w|end\b|else\b)|/(?:if|foreach)\}|\$\w+(?:\||->)|!!)"
    r"|<(?:%-?\s*end\b|\?(?:php|=))",
    reserved="{}",
)
# Laravel's :name, and Drupal's @name, %name and :name.
VARIABLES = Syntax(
    reader(r"(?<![\w:%@/])[:@%](?![-+\#\d.]*+l{0,2}[a-zA-Z]\b)[A-Za-z][a-z\d_]{1,60}+(?![%:(`\w])"),
    r":(?<![^\s(\"]:)[A-Za-z][a-z_]{2,60}(?![:`\w])"
    r"|%(?<![\w%]%)(?![sdm]|l{1,2}[diux])[a-z][a-z_]{3,60}(?![%(\w])",
    is_guess=True,
)
# Ruby's %<name>s, Go's %[1]s, Swift's \(name), and the merge tags of mailing services.
MERGE_TAGS = Syntax(
    reader(
        r"""%<\w{1,60}>[-+\#\d.]{0,9}[a-zA-Z] | %[-+\#\d.]{0,9}\[\d{1,2}\][a-zA-Z]
        | \\\([\w.]{1,100}\) | \*\|[\w:]{1,60}\|\* | %%\w{2,60}%%"""
    ),
    r"%(?:<\w{1,60}>[-+#\d.]{0,9}[a-zA-Z]|[-+#\d.]{0,9}\[\d{1,2}\][a-zA-Z]|%\w{2,60}%%)"
    r"|\\\([\w.]{1,100}\)|\*\|[\w:]{1,60}\|\*",
)
