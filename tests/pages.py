"""Systems that shout or misbehave, and pages in which the words between « and » are the text."""

import re

from hypothesis import strategies as st

from mtcore.formats.document import File
from mtcore.formats.translating import translate_document
from mtcore.text.message import Answer

NOISE = st.lists(
    st.sampled_from([*"ab <>&\"'\\%{}$*_`[]()#|!-:\n\x00", "%s", "<g1>", "1. ", "-->"])
)


def unmarked(text, change=str):
    return re.sub("«(.*?)»", lambda match: change(match[1]), text)


def shout(texts):
    """Capitals, but for the tags and placeholders that a system keeps."""
    kept = r"(</?[gx]\d+/?>|\{[^{}]+\}|%[(\w)]+|%\.\*s|\$\w+|(?<!\w):\w+)"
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
