"""Each format of pages, with a system that returns its input, one that shouts, and worse."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

from storage.errors import InputError
from tests.pages import NOISE, noisy, on_windows, translated, unmarked, written

# In these documents, just the words between « and » are text to translate.
HTML = """<!DOCTYPE html>
<html><head><meta charset='utf-8'><title>«a page»</title>
<meta name=description content="«about it»"><meta name=viewport content="width=1">
<style>p > b { color: red }</style><script>if (a<b) say("<p>no</p>")</script></head>
<body><!-- a comment -->
<ul><li><a href="/a?b=1&amp;c=2">«home»</a> <a href=/b>«help»</a>
<li translate=no>brand<li>«more»</ul>
<p class=x>
  «the» <b>«red» <i>«hat»</i></b> &amp; <code>run --now</code> «or»
<img src=a.png alt="«a cat»"><br>«next» <span translate="no">acme <b>inc</b></span> &lt;«b»&gt;
<div class="notranslate">kept <span translate="yes">«but this»</span> kept</div>
<svg><style>a { }</style><title>«a chart»</title><g><text x=1>«an axis»</text></g></svg>
<select><optgroup label='«a group»'><option value=k>«one»</select>
<textarea placeholder="«type»">sent</textarea>
<input type=SUBMIT value="«go»"><input type=submit name=n value=sent>
<a title="{{ x | f: 'y' }}">«to»</a>
<pre>kept
  too</pre>{% if a > b %}<![odd]><p>«last» <b>«open»
"""
MARKDOWN = """---
title: «a page»
layout: post
---
# «a title» {#id}

«some» *«soft»* «and» **«hard» `code`**, [«a link»](a_b.md "title"), ![«a cat»](cat.png)
«at» <https://a.org> «or» https://a.org/x_y_ «with» <kbd>ctrl</kbd>[^1] 2 \\* 3\\
«broken»

> 1. «quoted»
>    - [ ] «a task»

| «head» | «head» |
|--------|--------|
| «a» \\| «b» | `c` |

```sh
echo kept
```

    indented code

<div translate="no">

kept

</div>
<p>«in html»</p>
<!-- a comment -->

«setext» $a_1 * b_2$ [1] | {{ page.x }}
===

$$
x = y
$$

- <p>«in a list»</p>

[^1]: «a note here»

[ref]: http://a.org "title"
"""
SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>«one two»
«six ten»</i>

2
00:00:03,000 --> 00:00:04,000 X1:10
- «who»?
- <font color="red">«me»</font>, «sir».

3
00:00:05,000 --> 00:00:06,000
{\\i1}- «go»!{\\i0}
<i>- «no».</i> - «yes».
"""
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

NOTE a note
in two lines

first cue
00:01.000 --> 00:02.500 align:start
<v Ann Lee>«one» &amp; <c.loud>«two»</c>
<v Bob>«six» <00:02.000>«ten»

00:00:03.000 --> 00:00:04.000
&gt;&gt; «who is»
«it then»?
"""
MARKED = {"a.html": HTML, "a.md": MARKDOWN, "a.srt": SRT, "a.vtt": VTT}
MARKED["a.txt"] = "\t«one» «two»  \n\n 3. «six»"


@pytest.mark.parametrize("name", MARKED)
@pytest.mark.parametrize("saved", [str, on_windows])
def test_the_identity_keeps_every_byte(name, saved):
    text = saved(unmarked(MARKED[name]))
    assert translated(name, text, list) == text


@pytest.mark.parametrize("name", MARKED)
@pytest.mark.parametrize("saved", [str, on_windows])
def test_only_text_is_translated(name, saved):
    found = translated(name, saved(unmarked(MARKED[name])))
    expected = saved(unmarked(MARKED[name], str.upper))
    # A paragraph comes back on one line.
    assert found == re.sub(r"\r?\n(?=AT <)", " ", expected)


def test_a_sentence_reaches_the_system_whole_with_simple_tags():
    asked = []
    page = "<li><b>Press\n <a href=x>Save</a> in <code>vi</code> &amp; go<img src=a>.</b>"
    translated("a.html", page, lambda texts: asked.extend(texts) or texts)
    assert asked == ["Press <g1>Save</g1> in {x2} & go<x3/>."]


@pytest.mark.parametrize(
    ("name", "source", "answer", "expected"),
    [
        ("a.html", "<b>a</b> b <i>c</i>", "<g2>C</g2> <g1>A</g1>", "<i>C</i> <b>A</b>"),
        ("a.html", "a &lt;g1&gt; <b>b</b>", "<g2>B</g2> <g1>", "<b>B</b> &lt;g1&gt;"),
        ("a.html", "a <b>b</b>", "&lt; <g1>&amp;</g1>", "&lt; <b>&amp;</b>"),
        ("a.srt", "1\r0:0:1 --> 0:0:2\ra\r", "b --> c", "1\n0:0:1 --> 0:0:2\nb → c\n"),
        ("a.html", "<img alt=a>", 'x" on="<', '<img alt="x&quot; on=&quot;&lt;">'),
        ("a.md", "[ref]\n\n[ref]: x", "<g1>B</g1>", "[B][ref]\n\n[ref]: x"),
        ("a.md", "a **b** c", "は<g1>「犬」</g1>だ", "&#12399;**「犬」**&#12384;"),
        ("a.md", "a", "1. a_b *c* <d>", "1\\. a_b \\*c\\* &lt;d>"),
        ("a.md", "a", "~5 ~~b~~ &copy;", "~5 &#126;&#126;b&#126;&#126; &amp;copy;"),
        ("a.md", "---\ntitle: a\n---\n", "no: b", '---\ntitle: "no: b"\n---\n'),
        ("a.txt", "a\nb", "x\ny", "x y\nx y"),
    ],
)
def test_a_translation_is_written_as_its_format_needs(name, source, answer, expected):
    assert translated(name, source, lambda texts: [answer] * len(texts)) == expected


def test_the_words_of_a_translation_that_loses_its_tags_are_translated_between_them():
    def forgetful(texts):
        return [re.sub("<.*?>", "", text).upper() for text in texts]

    assert translated("a.html", "a <b>red</b> hat", forgetful) == "A <b>RED</b> HAT"


def outline(name, text):
    """All but the text, by a parser other than the one that translates."""
    if name in ("a.srt", "a.vtt"):
        return [cue.split("\n")[0] for cue in text.split("\n\n")], re.findall(".*-->.*", text)
    if name == "a.md":
        text = MarkdownIt().enable("table").render(text.split("---\n", 2)[2])
    root = html.fromstring(text)
    anchors = root.xpath("//a[@id]")
    return sorted((str(e.tag), e.get("href", "")) for e in root.iter() if e not in anchors)


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.srt", "a.vtt"])
@given(noise=NOISE, place=st.integers(0, 60))
def test_whatever_the_system_returns_stays_text(name, noise, place):
    text = unmarked(MARKED[name])
    found = translated(name, text, noisy(noise, place))
    assert outline(name, found) == outline(name, translated(name, text, list))


@pytest.mark.parametrize(
    ("language", "root"), [("de", '<html lang="de">'), ("fa", '<html lang="fa" dir="rtl">')]
)
def test_a_page_is_marked_with_its_new_language(language, root):
    assert translated("a.html", "<html lang=en-GB>a", languages=("en", language)) == f"{root}A"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "it’s €5"),
        ("us-ascii", "cp1252", "a “b”"),
        ("gb2312", "gbk", "镕 a"),
        ("shift_jis", "cp932", "① a"),
        ("utf-16", "utf-8", "ä"),
        ("iso-8859-1", "utf-16", "犬 a"),
    ],
)
def test_a_label_means_what_it_means_to_a_browser(label, codec, text):
    page, asked = f'<!-- <meta charset="koi8-r"> --><meta charset="{label}">{text}', []

    def dogs(texts):
        asked.extend(texts)
        return [f"{text} 🐕" for text in texts]

    found = written(page.encode(codec), "a.html", dogs).decode(codec)
    assert asked == [text] and found.replace("&#128021;", "🐕") == f"{page} 🐕"


def test_a_form_sends_what_it_sent():
    form = '<select><option> a "b"\n<option selected>c</option><option>1<option value=x>d</select>'
    options = html.fromstring(translated("a.html", form)).findall(".//option")
    assert [each.get("value", each.text) for each in options] == ['a "b"', "c", "1", "x"]
    assert [each.text.strip() for each in options] == ['A "B"', "C", "1", "D"]


def test_a_speakers_dash_never_reaches_the_system():
    asked = []
    translated("a.srt", unmarked(SRT), lambda texts: asked.extend(texts) or texts)
    assert asked[-3:] == ["go!", "no.", "yes."]


def test_a_page_is_read_alike_wherever_the_parser_pauses(monkeypatch):
    monkeypatch.setattr("mtcore.formats.pages.html_scope._FEED", 7)
    assert translated("a.html", unmarked(HTML)) == unmarked(HTML, str.upper)


@pytest.mark.parametrize(
    ("name", "piece"), [("a.md", "|a"), ("a.txt", "\n"), ("a.html", "<b><i>"), ("a.md", "a ")]
)
def test_a_page_past_a_limit_is_refused(name, piece):
    with pytest.raises(InputError, match=r"the limit of [12],000,000"):
        translated(name, piece * 1_000_001)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.html", "<html lang=ja>", "from ja, but .* from en to de"),
        ("a.srt", SRT.replace("03,000 -->", "03,000 ->"), "a.srt, line 7 is not a cue's timing"),
        ("a.srt", "hello\n", "a.srt, line 1 is not a cue's timing"),
        ("a.md", "---\na: b\nc: d: e\n---\n", "a.md, line 3 is not valid YAML"),
        ("a.md", "+++\na = 1\nb = c\n+++\n", "a.md, line 3 is not valid TOML"),
        ("a.md", "a\n\n" + "> " * 300 + "b", "a.md, line 3 is nested more deeply"),
        ("a.vtt", SRT, "a.vtt, line 1 does not start with WEBVTT"),
        ("a.vtt", VTT.replace("03.000 -->", "03.000 ->"), "a.vtt, line 15 is not a cue's timing"),
        ("a.html", "<meta charset=shift_jis>\n\udc82 ", "a.html, line 2 has bytes"),
        ("a.txt", "a\n\udce4", "a.txt, line 2 .* --encoding"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_document_that_cannot_be_translated_is_named_with_the_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        written(text.encode(errors="surrogateescape"), name, list, ("en", "de"))


def test_the_code_of_a_server_stays_in_a_page():
    marked = """<p>«hello» <%= user.name %> «there» <% if (a<b) { %>«one»<% } %></p>
<a href="<%= url("a b") %>" title="«see» <%= name %>">«two»</a> {% if a<b %}«three»{% endif %}
<p <% if a %>hidden<% end %>>«four» {{ a<b ? "kept" : "<i>" }} «five»</p>"""
    assert translated("a.html", unmarked(marked)) == unmarked(marked, str.upper)


@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [
        ("a.html", "", "word\n"),
        ("a.html", "", "word " * 999 + "<b>word</b>"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n", "word " * 99 + "\n"),
    ],
    ids=["lines", "tags", "cue"],
)
def test_too_long_a_text_is_refused_before_it_is_cut_up(monkeypatch, name, start, piece):
    monkeypatch.setattr("mtcore.formats.pages.runs.Page.add", None)
    with pytest.raises(InputError, match=rf"In {name}, the text that starts with .*word.* 2 MiB"):
        translated(name, start + piece * (2_200_000 // len(piece)))


def test_a_script_may_be_longer_than_a_text():
    assert translated("a.html", f"<script>{'a;' * 1_100_000}</script>b").endswith(";</script>B")
