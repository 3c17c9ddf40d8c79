"""The text steps around a decoder that only looks words up, so that a test decides the order."""

from mtcore.text.passage import Sentence
from mtcore.text.steps.casing import count_forms
from mtcore.text.steps.chain import CURRENT, CUTTING, Steps
from mtcore.text.usage import Usage


def learned(*lines, **usage):
    """The steps that a corpus of these lines teaches."""
    counts = count_forms(Steps(CUTTING, Usage()).tokens(lines))
    return Steps(CURRENT, Usage(counts=dict(counts.most_common()), **usage))


def translate(text, words=None, order=list, source=None, target=None):
    """`order` rearranges each sentence's positions, and may leave some out or repeat them.

    A translation such as "+the hat" has a word with no link.
    """
    source, target = source or Steps.of(), target or Steps.of()
    passage, sentences = source.prepare(text), []
    for segment in passage.segments:
        tokens, links = [], []
        for at in order(range(len(segment.tokens))):
            for word in (words or {}).get(segment.tokens[at], segment.tokens[at]).split():
                links += [] if word.startswith("+") else [(at, len(tokens))]
                tokens.append(word.removeprefix("+"))
        sentences.append(Sentence(tokens, sorted(links)))
    return source.restore(passage, sentences, target).text
