"""Tags and emphasis come out around the translations of what they held."""

from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.text.steps.chain import Steps
from tests.word_for_word import translate

WORDS = {"roten": "red", "hut": "hat", "im": "in the", "und": "&", "kleiner": "<", "der": ""}
BPT, EPT = '<bpt i="1">&lt;b&gt;</bpt>', '<ept i="1">&lt;/b&gt;</ept>'


@pytest.mark.parametrize(
    ("text", "in_order", "backwards"),
    [
        ("<b>roten</b> hut", "<b>red</b> hat", "hat <b>red</b>"),
        (
            "<a href=\"/hut\" b='>'>im</a> hut",
            "<a href=\"/hut\" b='>'>in the</a> hat",
            "hat <a href=\"/hut\" b='>'>in the</a>",
        ),
        (
            "<i>im <b>roten</b></i> hut",
            "<i>in the <b>red</b></i> hat",
            "hat <i><b>red</b> in the</i>",
        ),
        ("**roten hut** im", "**red hat** in the", "in the **hat red**"),
        ("***roten*** _hut_", "***red*** _hat_", "_hat_ ***red***"),
        ("[roten](http://a/hut) hut", "[red](http://a/hut) hat", "hat [red](http://a/hut)"),
        (f"{BPT}roten{EPT} hut", f"{BPT}red{EPT} hat", f"hat {BPT}red{EPT}"),
        ("<ph>roten</ph> hut", "<ph>red</ph> hat", "hat <ph>red</ph>"),
        ('roten<ph x="1">hut</ph>hut', 'red<ph x="1">hut</ph>hat', 'hat<ph x="1">hut</ph>red'),
        ("roten <x1/> hut", "red <x1/> hat", "hat <x1/> red"),
        ("<p> roten hut </p>", "<p> red hat </p>", "<p> hat red </p>"),
        ("<li>roten</li><li>hut</li>", "<li>red</li><li>hat</li>", "<li>red</li><li>hat</li>"),
        ("im hut<br/>(roten hut)", "in the hat<br/>(red hat)", "hat in the<br/>) hat red ("),
        ("<code>roten hut</code> hut", "<code>roten hut</code> hat", "hat <code>roten hut</code>"),
        ("hut H<sub>2</sub>O", "hat H<sub>2</sub>O", "H<sub>2</sub>O hat"),
        ("<b>hut</b> und kleiner", "<b>hat</b> &amp; &lt;", "&lt; &amp; <b>hat</b>"),
    ],
)
def test_tags_follow_their_words(text, in_order, backwards):
    assert translate(text, WORDS) == in_order
    assert translate(text, WORDS, reversed) == backwards


@pytest.mark.parametrize(
    "text",
    [
        "hut < b",
        "<b>hut",
        "hut</b>",
        "<b><i>hut</b></i>",
        "hut <a href=",
        "**hut",
        "2*3*4 hut",
        "*.a *.b hut",
    ],
)
def test_markup_that_is_not_well_formed_stays_as_it_is(text):
    assert translate(text, WORDS) == text.replace("hut", "hat")


def test_an_element_may_hold_several_sentences():
    assert translate("<b>hut! A hut</b>\nhut", WORDS) == "<b>hat! A hat</b>\nhat"


def test_a_word_with_no_link_stays_in_the_element_of_its_sentence():
    found = translate("<p>hut</p><p><b>hut</b> hut</p>", {"hut": "+the hat"})
    assert found == "<p>the hat</p><p>the <b>hat</b> the hat</p>"


def test_markup_of_any_depth_translates():
    assert translate("<b>" * 2000 + " hut " + "</b>" * 2000, WORDS).count(" hat ") == 1


def test_training_sees_tagged_text_as_plain_text():
    tagged = f'<a b="c">H</a>ut {BPT}im{EPT}<ph x="1">y</ph>**roten** <code>hut</code>.'
    assert Steps.of().tokens([tagged]) == Steps.of().tokens(["Hut im roten hut."])


def test_the_search_is_told_to_keep_an_element_together():
    assert Steps.of().prepare("a <b>b <i>c d</i></b> e").segments[0].zones == [(1, 4), (2, 4)]


LEAVES = [
    *WORDS,
    " ",
    " ",
    ". A",
    ",",
    "&amp;",
    "<x/>",
    "<br/>",
    "<code>a</code>",
    "%s",
    "開く",
    "\n",
]


def fragment(random, depth=3):
    if not depth or random.random() < 0.3:
        return random.choice(LEAVES)
    inner = "".join(fragment(random, depth - 1) for _ in range(random.randrange(5)))
    name = random.choice(["a", "b", "p", None])
    return f'<{name} n="{len(inner)}">{inner}</{name}>' if name else inner


def shape(element):
    return element.tag, element.items(), sorted(map(shape, element))


@settings(max_examples=400)
@given(st.randoms(use_true_random=True))
def test_the_output_has_the_sources_elements_whatever_the_order(random):
    def scrambled(places):
        return random.choices(places, k=len(places))

    text = fragment(random) + "<x/>"
    found = translate(text, WORDS, scrambled)
    source, output = (ElementTree.fromstring(f"<r>{each}</r>") for each in (text, found))
    assert shape(output) == shape(source)
