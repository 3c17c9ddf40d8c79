"""Each format, with a system that returns its input, one that shouts, and ones that misbehave."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

from mtcore.formats.document import File
from mtcore.formats.translating import translate_document
from mtcore.text.message import Answer
from storage.errors import InputError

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
"""
MARKED = {"a.html": HTML, "a.md": MARKDOWN, "a.srt": SRT}
MARKED["a.txt"] = "\t«one» «two»  \n\n 3. «six»"
NOISE = st.lists(
    st.sampled_from([*"ab <>&\"'\\%{}$*_`[]()#|!-:\n\x00", "%s", "<g1>", "1. ", "-->"])
)


def unmarked(text, change=str):
    return re.sub("«(.*?)»", lambda match: change(match[1]), text)


def shout(texts):
    """Capitals, but for the tags and placeholders that a system keeps."""
    kept = r"(</?[gx]\d+/?>|\{[\w:>]+\}|%[(\w)]+|%\.\*s|\$\w+)"
    pieces = (enumerate(re.split(kept, text)) for text in texts)
    return ["".join(piece if at % 2 else piece.upper() for at, piece in own) for own in pieces]


def noisy(noise, place):
    """A system that puts noise into each text, in the place of a few of its characters."""
    return lambda texts: [
        text[: place % len(text)] + "".join(noise) + text[place % len(text) + place % 3 :]
        for text in texts
    ]


def written(data, name, system, languages=(None, None)):
    def translate(messages):
        return list(map(Answer, system([message.text for message in messages])))

    return translate_document(File(name, data), translate, languages)[0]


def translated(name, text, system=shout, languages=(None, None)):
    return written(text.encode(), name, system, languages).decode()


def on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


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
        ("a.md", "a", "1. a_b *c* <d>", "1\\. a_b \\*c\\* \\<d>"),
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
    if name == "a.srt":
        return [cue.split("\n")[:2] for cue in text.split("\n\n")], text.count("-->")
    if name == "a.md":
        text = MarkdownIt().enable("table").render(text.split("---\n", 2)[2])
    root = html.fromstring(text)
    return sorted((str(e.tag), e.get("href", ""), e.get("id", "")) for e in root.iter())


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.srt"])
@given(noise=NOISE, place=st.integers(0, 60))
def test_whatever_the_system_returns_stays_text(name, noise, place):
    text = unmarked(MARKED[name])
    found = translated(name, text, noisy(noise, place))
    assert outline(name, found) == outline(name, translated(name, text, list))


def test_a_file_in_an_older_encoding_can_take_any_translation():
    page = "<meta charset=latin-1>ä".encode("latin-1")

    def dogs(texts):
        return [f"犬{text}" for text in texts]

    assert written(page, "a.html", dogs).endswith(b"&#29356;\xe4")


def test_a_page_is_marked_with_its_new_language():
    found = translated("a.html", "<html lang=en-GB>a", languages=("en", "de"))
    assert found == '<html lang="de">A'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.docx", "", r"a.docx .* PO \(.po\), XLIFF"),
        ("a.html", "<html lang=ja>", "from ja, but .* from en to de"),
        ("a.srt", SRT.replace("03,000 -->", "03,000 ->"), "a.srt, line 7 is not a cue's timing"),
        ("a.srt", "hello\n", "a.srt, line 1 is not a cue's timing"),
        ("a.md", "---\na: b\nc: d: e\n---\n", "a.md, line 3 is not valid YAML"),
        ("a.txt", "a\n\udce4", "a.txt, line 2 .* --encoding"),
    ],
    ids=range(6),
)
def test_a_document_that_cannot_be_translated_is_named_with_the_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        written(text.encode(errors="surrogateescape"), name, list, ("en", "de"))
