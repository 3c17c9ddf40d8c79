"""Drafts as options: each one whole, and cut into the phrases that agree with its links."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.search.beam.records import NONE
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.features.meaning import OMISSION
from mtcore.search.neural.drafts import Draft
from mtcore.search.neural.terms import LESSONS, Renderings, corrections, departures, knows_little
from mtcore.search.options.base import Listed, Options, Request, listed_options
from mtcore.search.options.merging import scores_of
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.search.weights import Feature
from mtcore.text.forms import bare, stem
from mtcore.text.segment import Span
from mtcore.text.usage import Usage
from storage.columns import offsets_of

LABEL = 5  # A source of no more tokens has little grammar for stitching to break.
LONGEST_SHORT = 4  # A draft's longer phrase is offered only if its first word has no shorter one.


class DraftScores(NamedTuple):
    """Of an option from a draft. Each but `whole` is summed over its source words."""

    words: Any
    whole: Any  # 1 for a sound draft as it stands
    surprise: Any  # the model's, at its best draft, in nats for each piece
    doubt: Any  # how much more that is for this draft
    neglect: Any  # see `Draft`
    departures: Any  # from the memory's translations
    left: Any  # untranslated
    planted: Any  # terms that the model was given
    drift: Any  # other words that the draft has lost by them


class StitchingScores(NamedTuple):
    """Of any option."""

    unbroken: Any  # the source words of a whole draft or a memory's phrase, past a label's
    unseen_words: Any  # its source words, if only a draft gives it
    unseen: Any  # 1 if only a draft gives it
    new_words: Any  # its target words that the corpus lacks
    omitted: Any  # the words that a whole draft has dropped, as far as the corpus can tell


_OWN = "the neural base's drafts"
DRAFT = Feature("Draft0", DraftScores(0, 0, 0, -1.0, -1.2, -5.0, -1.0, 0, -1.2), description=_OWN)
STITCHING = Feature("Stitching0", StitchingScores(0.8, -1.0, -0.7, -0.1, -1.5), description=_OWN)


class DraftOptions:
    """The options of one batch. Whole drafts were checked as they were read, so no rule applies."""

    features = (DRAFT,)

    def __init__(self, listed: Sequence[Listed] = (), keeps_rules: bool = False) -> None:
        self._listed, self.keeps_rules = listed, keeps_rules

    def fetch(self, request: Request) -> Options:
        return listed_options(request, self._listed)


def draft_options(
    drafts: Sequence[Sequence[Draft]], renderings: Sequence[Renderings]
) -> list[DraftOptions]:
    """The phrases of each segment's drafts, and the whole ones."""
    found: list[dict[tuple, Listed]] = [{}, {}]
    for number, (own, known) in enumerate(zip(drafts, renderings, strict=True)):
        best, done = dict[Span, Draft](), set[tuple[Span, bool]]()
        for draft in own:
            options = _options(number, draft, best.setdefault(draft.span, draft), known)
            kind, is_long = (draft.span, bool(draft.planted)), len(draft.neglect) > 2 * LABEL
            # A sentence's second draft adds few phrases to a sound first one.
            most = int(draft.is_sound) if is_long and kind in done else None
            for is_whole, each in itertools.islice(options, most):
                found[is_whole].setdefault(each[:4], each)
            if draft.is_sound:
                done.add(kind)
    return [DraftOptions(list(own.values()), bool(at)) for at, own in enumerate(found)]


def _options(
    number: int, draft: Draft, best: Draft, known: Renderings
) -> Iterator[tuple[bool, Listed]]:
    first, size = draft.span[0], len(draft.neglect)
    values = np.zeros((len(DRAFT.weights), size))
    each = DraftScores(*values)
    each.words[:], each.surprise[:] = 1, -best.log_probability
    each.doubt[:] = best.log_probability - draft.log_probability
    each.neglect[:], each.left[:] = draft.neglect, draft.left
    each.departures[:], each.drift[:] = departures(draft, known), _drift(best, draft) / size
    each.planted[[term.start - first for term in draft.planted]] = 1
    sums = np.cumsum(np.vstack([np.zeros(len(values)), values.T]), axis=0)
    before = offsets_of(np.bincount([i for i, _ in draft.links], minlength=size)).tolist()
    if draft.is_sound:
        scores: dict[str, Any] = {
            DRAFT.name: DraftScores(*sums[-1])._replace(whole=1),
            **corrections(draft, known),
        }
        yield True, Listed(number, *draft.span, tuple(draft.tokens), draft.links, scores)
    for (start, stop), (low, high) in _phrases(draft):
        links = [(i - start, j - low) for i, j in draft.links[before[start] : before[stop]]]
        target, own = tuple(draft.tokens[low:high]), {DRAFT.name: sums[stop] - sums[start]}
        yield False, Listed(number, first + start, first + stop, target, links, own)


def _drift(plain: Draft, draft: Draft) -> int:
    """How many of the plain draft's words a planted one lacks, besides those of its terms."""
    if not draft.planted:
        return 0
    first, letters = plain.span[0], bare(" ".join(draft.tokens))
    terms = {at - first for term in draft.planted for at in range(term.start, term.stop)}
    replaced = {j for i, j in plain.links if i in terms}
    words = (token for j, token in enumerate(plain.tokens) if j not in replaced and len(token) > 3)
    return sum(stem(word) not in letters for word in words)


def _phrases(draft: Draft) -> Iterator[tuple[Span, Span]]:
    """Source and target spans that no link leaves, short of the whole.

    A word with no link goes with the next one that has a link, as articles do, so that a draft's
    phrases add up to all of it. A garbled draft gives only its linked words.
    """
    size, length = len(draft.neglect), len(draft.tokens)
    lows, highs = [length] * size, [0] * size  # the targets of each source word
    counts, before = [0] * size, [0] * (length + 1)
    for i, j in draft.links:
        lows[i], highs[i] = min(lows[i], j), max(highs[i], j + 1)
        counts[i] += 1
        before[j + 1] += 1
    linked = [j for j in range(length) if before[j + 1]]
    before = np.cumsum(before).tolist()
    opening = dict(zip(linked, [0, *(j + 1 for j in linked)], strict=False))
    dropped = draft.dropped
    last = max((i for i, _ in draft.links), default=-1)
    for start in range(size):
        low, high, count, is_offered = length, 0, 0, False
        for stop in range(start + 1, size + 1):
            if stop - 1 in dropped or (is_offered and stop - start > LONGEST_SHORT):
                break
            low, high = min(low, lows[stop - 1]), max(high, highs[stop - 1])
            count += counts[stop - 1]
            is_closed = counts[stop - 1] or stop > last or stop in dropped
            if not (count and is_closed and before[high] - before[low] == count):
                continue
            if draft.is_garbled:
                if high - low <= 2 * (stop - start) <= 4:
                    yield (start, stop), (low, high)
                break
            is_offered = True
            if stop - start < size or not draft.is_sound:
                yield (start, stop), (opening[low], length if high > linked[-1] else high)


class Stitching(Model):
    """Prices the breaks in a sentence, and what the memory's own models have no score for."""

    feature = STITCHING
    reads_context = True

    def __init__(self, target: Usage) -> None:
        self._counts, self._knows_little = target.counts, knows_little(target)

    def prepare(self, batch: Fetched) -> Scorer:
        options, sizes = batch.options, np.zeros(len(batch.options.starts) - 1)
        places, widths = np.nonzero(options.spans != NONE)
        sizes[options.spans[places, widths]] = widths + 1
        words = np.repeat(sizes, np.diff(options.starts))
        drafted = DraftScores(*scores_of(options, DRAFT.name, len(DRAFT.weights)).T)
        is_seen = scores_of(options, PHRASE_SCORES, 1).any(axis=1)
        unbroken = np.maximum(drafted.whole, is_seen) * np.maximum(words - LABEL, 0)
        unseen = drafted.words * ~is_seen
        is_new = [word not in self._counts for word in batch.vocabulary.words.to_strings()]
        new = offsets_of(np.array(is_new, bool)[options.targets.data])[options.targets.offsets]
        if self._knows_little and LESSONS in options.scores:
            options.scores[LESSONS][:, -1] = 0  # Their terms are planted, and not forced.
        omitted = np.zeros(len(words))
        if judged := batch.scorers.get(OMISSION.name):
            # The corpus does not know a draft's synonyms, and its verdict would outweigh all else.
            omitted = -judged.estimates[:, 0] * drafted.whole
            batch.scorers[OMISSION.name] = Scorer(judged.estimates + omitted[:, None])
        scores = StitchingScores(unbroken, unseen, unseen > 0, np.diff(new), omitted)
        return Scorer(np.column_stack(scores))
