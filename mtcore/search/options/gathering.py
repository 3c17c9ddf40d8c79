"""All the options of a batch, from every source and within every rule."""

from collections.abc import Collection, Sequence

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.search.beam.records import NONE, Rules
from mtcore.search.beam.rules import rules_of
from mtcore.search.options.base import Options, OptionSource, Request
from mtcore.search.options.merging import merge, scores_of
from mtcore.search.options.prefix import lead_options
from mtcore.search.options.required import RequiredSpans, obeying
from mtcore.search.options.unknown import UnknownWords
from mtcore.search.sentences import Sentences
from mtcore.search.weights import REORDERING
from mtcore.text.segment import Span
from storage.columns import expand

# Monotone, swap and discontinuous, toward the phrase before and then the one after.
_USUAL_ORDER = np.log(np.array([0.85, 0.03, 0.12] * 2, np.float32))


def gather(
    sentences: Sentences, sources: Sequence[OptionSource], reserved: Collection[str], links: bool
) -> tuple[Options, Vocabulary, Rules]:
    """Every word is left with an option of its own, or lies in a span that has one.

    A source that `keeps_rules` answers for its options itself, and none of them is removed.
    """
    is_ruled = bool(sentences.required or sentences.zones)
    links = links or is_ruled or bool(sentences.prefixes)
    request = Request(sentences, links, sentences.within_required() == NONE)
    asked = [RequiredSpans(), *sources] if sentences.required else sources
    trusted = [source for source in asked if getattr(source, "keeps_rules", False)]
    offers = [source.fetch(request) for source in asked if source not in trusted]
    if is_ruled or reserved:
        offers = [obeying(*merge(offers), sentences, reserved)]
    offers = [*(source.fetch(request) for source in trusted), *offers]
    alone = np.any([offer.spans[:, 0] != NONE for offer in offers], axis=0)
    copies = UnknownWords().fetch(request._replace(wanted=request.wanted & ~alone))
    options, vocabulary = merge([*offers, copies])
    if reserved:
        options = _with_usual_order(options)
    leads: list[list[Span]] = []
    if sentences.prefixes:
        offers, leads = lead_options(request, options, vocabulary)
        options, vocabulary = merge(offers)
        options = options.unshared()  # which drops the phrases that the leads have replaced
    return (
        options,
        vocabulary,
        rules_of(sentences.offsets, sentences.zones, sentences.ordered, leads),
    )


def _with_usual_order(options: Options) -> Options:
    """A pair with no reordering scores moves for free, so unknown words would be scrambled.

    Moses leaves it so. Only systems for raw text, which have reserved words, depart from it.
    """
    scores = scores_of(options, REORDERING.name, len(_USUAL_ORDER))
    filled = np.where(scores.any(axis=1, keepdims=True), scores, _USUAL_ORDER)
    return options._replace(scores={**options.scores, REORDERING.name: filled})


def words_to_keep(sentences: Sentences, sources: Sequence[OptionSource]) -> np.ndarray:
    """Those that must not be rewritten as unknown: what a rule or a source covers."""
    kept = sentences.within_required() != NONE
    request = Request(sentences, False, ~kept)
    for source in sources:
        starts, lengths = np.nonzero(source.fetch(request).spans != NONE)
        kept[expand(starts, starts + lengths + 1).data] = True
    return kept
