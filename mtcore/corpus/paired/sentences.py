"""The sentences of two pages that translate each other, and their pairs."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, Protocol

import regex

from mtcore.corpus.paired.aligning import (
    Parallel,
    SurePair,
    align,
    learn_model,
    pieces,
    sure_pairs,
)
from mtcore.corpus.paired.beads import Model
from mtcore.corpus.paired.words import Worded, worded
from mtcore.formats.document import Document, Unit
from mtcore.formats.inline import Code
from mtcore.formats.table import format_of
from mtcore.text.message import Message
from mtcore.text.passage import Passage
from mtcore.text.steps.sentences import Sentences
from mtcore.text.tokens import is_unspaced
from mtcore.text.usage import Usage

NO_PARTNER = "with no partner"
UNTRANSLATED = "left in the source language"

_FIRST_SENTENCES, _SAMPLE_SENTENCES = 5000, 16_000
_SAMPLED_AT_ONCE, _SAMPLE_TASKS = 32, 8
_TAG = re.compile(r"(</?g|<x|\{x)(\d+)(/?>|\})")
_MAY_BREAK = regex.compile(r"\p{Sentence_Terminal}\W*[^\W\p{Ll}]")
_SPLITTER = Sentences(Usage())

Pages = tuple[Document, Document]


class Map(Protocol):
    """Calls `function(item, shared)` for each item, here or on a cluster."""

    def __call__(
        self, function: Callable[[Any, Any], Any], items: Sequence[Any], shared: Any, label: str
    ) -> list[Any]: ...


class _Cut(NamedTuple):
    """A page's sentences, each with the place of its unit."""

    units: Sequence[Unit]
    texts: list[str]
    blocks: list[int]

    @staticmethod
    def of(page: Document) -> "_Cut":
        cut = _Cut(page.units, [], [])
        for block, unit in enumerate(page.units):
            text = unit.message.text
            for sentence in _sentences(text) if _MAY_BREAK.search(text) else [text]:
                cut.texts.append(sentence)
                cut.blocks.append(block)
        return cut

    def worded(self) -> Worded:
        """A tag counts as its markup, since both pages have the same links and code."""
        texts, lengths = list(self.texts), list(map(len, self.texts))
        for at, block in enumerate(self.blocks):
            if codes := self.units[block].codes:
                lengths[at] = len(plain := _TAG.sub("", texts[at]))
                markup = (_markup(codes, tag[0]) for tag in _TAG.finditer(texts[at]))
                texts[at] = " ".join([plain, *markup])
        return worded(texts, lengths, self.blocks)

    def text(self, start: int, stop: int) -> str:
        if stop == start + 1:
            return self.texts[start]
        return ("" if is_unspaced(self.texts[start][-1:]) else " ").join(self.texts[start:stop])

    def codes(self, sentence: int) -> Mapping[str, Code]:
        return self.units[self.blocks[sentence]].codes or {}

    def is_one_block(self, start: int, stop: int) -> bool:
        return self.blocks[start] == self.blocks[stop - 1]


def _sentences(text: str) -> list[str]:
    """As the translator cuts a paragraph. What has no letter stays with the sentence before it."""
    _SPLITTER.apply(passage := Passage(text, text, range(len(text))))
    found = zip(passage.starts[1:], passage.segments[1:], strict=True)
    starts = [start for start, segment in found if any(map(str.isalpha, segment.text))]
    return [text[start:stop].strip() for start, stop in pairwise([0, *starts, len(text)])]


def _markup(codes: Mapping[str, Code], tag: str) -> str:
    code = codes.get(tag)
    return "" if code is None else code.markup if isinstance(code.markup, str) else code.name


def _parallel(pages: Pages, cuts: Sequence[_Cut]) -> Parallel:
    # A line of plain text or of subtitles is no block that a translator would have kept.
    form = format_of(pages[0].name)
    has_blocks = form is not None and form.name not in ("plain text", "SRT", "WebVTT")
    same_blocks = has_blocks and len(pages[0].units) == len(pages[1].units)
    return Parallel(cuts[0].worded(), cuts[1].worded(), same_blocks)


def learn_alignment(
    run: Map, items: Sequence[Any], open_pages: Callable[[Any], Pages | None]
) -> Model:
    """From a sample of the items, each of which `open_pages` turns into two pages."""
    texts, sentences = list[Parallel](), 0
    shuffled = random.Random(0).sample(items, len(items))
    for start in range(0, len(items), _SAMPLED_AT_ONCE):
        batch = shuffled[start : start + _SAMPLED_AT_ONCE]
        for text in chain.from_iterable(run(_sampled, batch, open_pages, "Sampling documents")):
            if sentences < _SAMPLE_SENTENCES:
                texts.append(text)
                sentences += len(text.source.lengths)
        if sentences >= _SAMPLE_SENTENCES:
            break
    model = learn_model([])
    # The first lexicon need only be good enough to find the pairs for the second.
    for sample in (texts[:: 1 + sentences // _FIRST_SENTENCES], texts) if texts else ():
        tasks = [sample[at::_SAMPLE_TASKS] for at in range(min(len(sample), _SAMPLE_TASKS))]
        sure = run(_sure, tasks, model, "Learning to align sentences")
        model = learn_model(list(chain.from_iterable(sure)))
    return model


def _sampled(item: Any, open_pages: Callable[[Any], Pages | None]) -> list[Parallel]:
    if not (pages := open_pages(item)):
        return []
    text = _parallel(pages, [_Cut.of(page) for page in pages])
    return pieces(text)[:: 1 + len(text.source.lengths) // _SAMPLE_SENTENCES]


def _sure(texts: Sequence[Parallel], model: Model) -> list[SurePair]:
    return [pair for text in texts for pair in sure_pairs(text, model)]


def sentence_pairs(pages: Pages, model: Model, left_out: Counter[str]) -> Iterator[Message]:
    """A locked block of the translation takes part in the alignment, and gives no pair."""
    source, target = cuts = [_Cut.of(page) for page in pages]
    spans = align(_parallel(pages, cuts), model).spans
    paired = int((spans[:, 1::2] - spans[:, ::2]).sum())
    if alone := len(source.texts) + len(target.texts) - paired:
        left_out[NO_PARTNER] += alone
    locked = {at for at, unit in enumerate(target.units) if unit.message.state == "locked"}
    has_codes = any(unit.codes for page in pages for unit in page.units)
    for i, i_stop, j, j_stop in spans.tolist():
        if locked and locked.intersection(target.blocks[j:j_stop]):
            continue
        texts = source.text(i, i_stop), target.text(j, j_stop)
        if texts[0] == texts[1] and texts[0].count(" ") > 2:
            left_out[UNTRANSLATED] += 1
            continue
        if has_codes and _TAG.search(texts[0] + texts[1]):
            # The tags of two blocks may have the same numbers.
            if not (source.is_one_block(i, i_stop) and target.is_one_block(j, j_stop)):
                left_out[NO_PARTNER] += i_stop - i + j_stop - j
                continue
            texts = _with_same_tags(texts, (source.codes(i), target.codes(j)))
        yield Message(texts[0], "", "", "", (), texts[1], "approved")


def _with_same_tags(texts: Sequence[str], codes: Sequence[Mapping[str, Code]]) -> tuple[str, str]:
    """Each page numbers its tags in its own order. Here the same markup gets the same number.

    Tags that differ pair by their order. Markup with no partner goes, and a placeholder stays.
    """
    own: list[dict[str, tuple[str, str]]] = []
    for text, known in zip(texts, codes, strict=True):
        own.append({})
        for tag in _TAG.finditer(text):
            end = f"</g{tag[2]}>"
            if tag[0] in known and tag[1] != "</g" and (tag[1] != "<g" or end in text):
                own[-1][tag[2]] = tag[1], _markup(known, tag[0]) + _markup(known, end)
    partners: dict[str, str] = {}
    for width in 2, 1:
        waiting: dict[tuple[str, ...], list[str]] = {}
        for number in reversed(own[1]):
            waiting.setdefault(own[1][number][:width], []).append(number)
        for number, kind in own[0].items():
            if number not in partners and (alike := waiting.get(kind[:width])):
                partners[number] = alike.pop()
                del own[1][partners[number]]
    kept = [number for number, kind in own[0].items() if number in partners or kind[0] == "{x"]
    numbers = [{number: at for at, number in enumerate(kept, 1)}]
    numbers.append({partners[number]: numbers[0][number] for number in partners})
    extra = (number for number, kind in own[1].items() if kind[0] == "{x")
    numbers[1] |= {number: at for at, number in enumerate(extra, len(kept) + 1)}

    def renumbered(side: int) -> str:
        def spelled(tag: re.Match[str]) -> str:
            if tag[0] not in codes[side]:
                return tag[0]
            number = numbers[side].get(tag[2])
            return f"{tag[1]}{number}{tag[3]}" if number else " " * (tag[1] == "<x")

        return " ".join(_TAG.sub(spelled, texts[side]).split())

    return renumbered(0), renumbered(1)
