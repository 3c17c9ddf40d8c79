"""The step that takes markup out of a text, and puts it into the translation."""

import re

from mtcore.text.markup import MAY_HAVE_MARKUP, parse
from mtcore.text.passage import Edit, Output, Passage, Step, edited, translated
from mtcore.text.placing import put_tags
from mtcore.text.segment import Span
from mtcore.text.tokens import CLASSES

_COPY = 10.0  # the weight of a copy's link, which is certain
_ENTITY = re.compile(r"&#?\w+;")
_BARE = re.compile(r"<|&(?!#?\w+;)")
_XML_ESCAPES = {"<": "&lt;", "&": "&amp;"}


class Tags(Step):
    def rewrite(self, line: str) -> str:
        return parse(line).plain if MAY_HAVE_MARKUP.search(line) else line

    def apply(self, passage: Passage) -> None:
        if MAY_HAVE_MARKUP.search(passage.text):
            markup = parse(passage.text, mask_code=True)
            if markup.elements:
                passage.markup, passage.plain, passage.origins = (
                    markup,
                    markup.plain,
                    markup.origins,
                )

    def needs_links(self, passage: Passage) -> bool:
        return passage.markup is not None

    def undo(self, passage: Passage, output: Output) -> None:
        markup = passage.markup
        if (markup and any(each.is_tag for each in markup.elements)) or _ENTITY.search(
            passage.text
        ):
            _escape(passage, output)
        if markup:
            tokens = [token for sentence in output.sentences for token in sentence.tokens]
            links = {
                link: _COPY if tokens[link[1]] in CLASSES else 1.0 for link in output.links(passage)
            }
            output.text, output.spans = put_tags(
                markup,
                passage.spans(),
                output.text,
                output.spans,
                links,
                _sentences(passage, output),
            )


def _sentences(passage: Passage, output: Output) -> list[tuple[Span, Span]]:
    """The characters of each sentence, and of its translation."""
    found, done = [], 0
    for start, (segment, sentence) in zip(passage.starts, translated(passage, output), strict=True):
        if spans := output.spans[done : done + len(sentence.tokens)]:
            source = passage.span_in_text(start, start + len(segment.text))
            found.append((source, (spans[0][0], spans[-1][1])))
        done += len(spans)
    return found


def escaped(target: str, source: str) -> str:
    """A plain text that can stand between tags, unless its source has a bare < or & itself."""
    return target if _BARE.search(source) else _BARE.sub(lambda bare: _XML_ESCAPES[bare[0]], target)


def _escape(passage: Passage, output: Output) -> None:
    """A < or & from the models stays text, unless the source has such bare ones itself."""
    if _BARE.search(passage.markup.plain if passage.markup else passage.text):
        return
    tokens = (token for sentence in output.sentences for token in sentence.tokens)
    edits = [
        Edit(at, at + 1, _XML_ESCAPES[output.text[at]])
        for token, (start, stop) in zip(tokens, output.spans, strict=True)
        if token not in CLASSES
        for at in range(start, stop)
        if _BARE.match(output.text, at)
    ]
    output.text, output.spans = edited(output.text, output.spans, edits)
