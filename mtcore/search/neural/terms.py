"""What the memory and the lessons say of a segment's words, for judging and for guiding drafts.

A model copies a word of the target language that it finds in its source, and builds the sentence
around it: "the name of the Zweig" becomes "den Namen des Zweigs". So a term that a draft lacks is
*planted* in the source of a second one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.search.beam.records import NONE
from mtcore.search.neural.drafts import Draft
from mtcore.search.options.base import Options
from mtcore.search.options.merging import scores_of
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.text.forms import bare, stem
from mtcore.text.segment import Forced, Segment, Span
from mtcore.text.tokens import is_word, join, plain
from mtcore.text.usage import Usage
from storage.columns import take

LONGEST_TERM = 3
FEW_WORDS = 500
LEAST_ODDS = 0.0  # that a person would use a term, for it to be planted
_LEAST_PROBABILITY = 0.004
_TARGET_GIVEN_SOURCE = 2  # a column of the phrase table's scores
LESSONS = "Learned0"  # whose last score counts the words that a person has corrected


class Rendering(NamedTuple):
    probability: float
    tokens: tuple[str, ...]
    stems: tuple[str, ...]  # of those that are not function words
    lesson: Sequence[float]  # its scores as a person's correction, or empty


Renderings = dict[Span, list[Rendering]]  # of a segment's short spans, likeliest first


def knows_little(usage: Usage) -> bool:
    """Whether the corpus lacks even common words, so that lessons take any word for a term."""
    return len(usage.counts) < FEW_WORDS


def renderings_of(options: Options, offsets: np.ndarray, target: Usage) -> list[Renderings]:
    """For each sentence of a batch."""
    probabilities = np.exp(scores_of(options, PHRASE_SCORES, 4)[:, _TARGET_GIVEN_SOURCE])
    probabilities[~scores_of(options, PHRASE_SCORES, 4).any(axis=1)] = 0
    taught = scores_of(options, LESSONS, 1)
    is_term = taught[:, -1] > 0
    if knows_little(target):  # A word that two lessons agree on is then only likely.
        probabilities[is_term] = np.minimum(2 * probabilities[is_term], 1)
    else:  # Corrections come first, and among them those with the fewest other words.
        probabilities[is_term] = 1 + 1 / (1 + options.targets.lengths[is_term])
    starts, lengths = np.nonzero(options.spans[:, :LONGEST_TERM] != NONE)
    phrases = options.spans[starts, lengths]
    owners = np.repeat(np.arange(len(options.starts) - 1), np.diff(options.starts))
    pairs = np.flatnonzero((probabilities >= _LEAST_PROBABILITY) & np.isin(owners, phrases))
    pairs = pairs[np.argsort(-probabilities[pairs], kind="stable")]
    words, by_phrase = options.words.to_strings(), dict[int, list[Rendering]]()
    columns = pairs.tolist(), owners[pairs].tolist(), probabilities[pairs].tolist()
    targets = take(options.targets, pairs).to_lists()
    for pair, phrase, probability, ids in zip(*columns, targets, strict=True):
        tokens = tuple(words[at] for at in ids)
        own = by_phrase.setdefault(phrase, [])
        if probability > 1 or not (own and own[0].lesson):  # A correction stands alone.
            stems = tuple(stem(t) for t in tokens if is_word(t) and not _is_minor(t, target))
            lesson = [0] * (taught.shape[1] - 1) + [taught[pair, -1]] if probability > 1 else ()
            own.append(Rendering(min(probability, 1), tokens, stems, lesson))
    found: list[Renderings] = [{} for _ in offsets[1:]]
    numbers = np.searchsorted(offsets, starts, "right") - 1
    places = (each.tolist() for each in (numbers, starts - offsets[numbers], lengths + 1, phrases))
    for number, start, length, phrase in zip(*places, strict=True):
        if phrase in by_phrase:
            found[number][start, start + length] = by_phrase[phrase]
    return found


def _is_minor(word: str, usage: Usage) -> bool:
    """A small corpus has its own terms among its commonest words, but those are longer."""
    if knows_little(usage):
        return len(word) <= 3 and word.lower() != word.upper()
    is_short = len(word) < 3 and word.lower() != word.upper()  # in a script with capitals
    return is_short or (len(word) <= 5 and word.lower() in usage.commonest)


def known_stems(renderings: Renderings) -> dict[int, set[str]]:
    """Of each word's translations that are one word."""
    return {
        start: {stem(plain(each.tokens[0])) for each in own if len(each.tokens) == 1}
        for (start, stop), own in renderings.items()
        if stop - start == 1
    }


def _shares(own: Sequence[Rendering], letters: str) -> tuple[float, float]:
    """The probability of the renderings that have content, and of those whose words are here."""
    full = [each for each in own if each.stems]
    found = (each.probability for each in full if all(s in letters for s in each.stems))
    return min(sum(each.probability for each in full), 1), min(sum(found), 1)


def departures(draft: Draft, renderings: Renderings) -> np.ndarray:
    """For each source word, how sure the memory is of translations that the draft lacks."""
    letters, values = bare(" ".join(draft.tokens)), []
    for at in range(*draft.span):
        total, found = _shares(renderings.get((at, at + 1), ()), letters)
        values.append(total * (1 - found / total) ** 2 if total else 0.0)
    return np.array(values)


def corrections(draft: Draft, renderings: Renderings) -> dict[str, np.ndarray]:
    """The lessons' scores for the corrected words that a draft has, in whatever form."""
    letters, taken, scores = bare(" ".join(draft.tokens)), set[int](), []
    corrected = [span for span, own in renderings.items() if own[0].lesson]
    for start, stop in sorted(corrected, key=lambda span: span[1] - span[0]):
        best, span = renderings[start, stop][0], range(start, stop)
        is_free = draft.span[0] <= start and stop <= draft.span[1] and taken.isdisjoint(span)
        if is_free and best.stems and all(each in letters for each in best.stems):
            taken.update(span)
            scores.append(best.lesson)
    return {LESSONS: np.sum(scores, axis=0)} if scores else {}


def terms_to_plant(
    segment: Segment, draft: Draft, renderings: Renderings, source: Usage, target: Usage
) -> list[Forced]:
    """The terms of the glossary and of the memory that a draft lacks. Longer ones come first."""
    taken = {at for term in segment.forced for at in range(term.start, term.stop)}
    planted, letters = list(draft.lacking), bare(" ".join(draft.tokens))
    first, end = draft.span
    has_nouns = target.capitalizes_nouns or (knows_little(target) and _shows_nouns(segment, draft))
    for start, stop in sorted(renderings, key=lambda span: span[0] - span[1]):
        words, own = segment.tokens[start:stop], renderings[start, stop]
        if start < first or stop > end or not taken.isdisjoint(range(start, stop)):
            continue
        is_corrected = bool(own[0].lesson)
        # With no corpus to show which words are minor, its translation must tell for a short one.
        is_taught = not source.counts and len(words) == 1 and is_word(words[0])
        if not (_is_term(words, source) or is_corrected or is_taught):
            continue
        offered = [each for each in own[:4] if each.stems and _is_term(each.tokens, target)]
        if has_nouns and not is_corrected:
            offered = [each for each in offered if each.tokens[-1][0].isupper()]
        if not offered:
            continue
        total, found = _shares(own, letters)
        best = max(offered, key=lambda each: round(_holding(own, each) / total, 1))
        odds = _log_odds(words, best, own, target) + _fit(draft, (start, stop), best, target)
        odds -= 2.0 * (has_nouns and _is_other_kind(draft, (start, stop), best, target))
        if is_corrected or odds > LEAST_ODDS:
            taken.update(range(start, stop))
            if 2 * found < _holding(own, best) and not all(s in letters for s in best.stems):
                planted.append(Forced(start, stop, best.tokens, join(best.tokens)))
    return sorted(planted)


def _is_term(tokens: Sequence[str], usage: Usage) -> bool:
    is_bounded = not (_is_minor(tokens[0], usage) or _is_minor(tokens[-1], usage))
    return is_bounded and all(map(is_word, tokens))


def _holding(own: Sequence[Rendering], one: Rendering) -> float:
    """The probability of the renderings that hold the words of one, in any form or compound."""
    spelled = ((each.probability, bare(" ".join(each.tokens))) for each in own)
    return min(sum(p for p, letters in spelled if all(s in letters for s in one.stems)), 1)


def _log_odds(
    words: Sequence[str], best: Rendering, own: Sequence[Rendering], target: Usage
) -> float:
    """That a person's translation has this rendering, by a logistic fit on dev sets.

    One that is long is often a compound that translates a neighbour too.
    """
    holding = _holding(own, best)
    return (
        0.6 * math.log(holding)
        + 1.0 * holding / _shares(own, "")[0]
        + 0.45 * math.log1p(min(target.counts.get(token, 0) for token in best.tokens))
        - 0.6 * math.log(len(" ".join(best.tokens)) / len(" ".join(words)))
        + 0.3 * (len(words) - 1)
    )


def _fit(draft: Draft, span: Span, best: Rendering, target: Usage) -> float:
    """What the draft's own words for the span add to those odds."""
    start, stop = (at - draft.span[0] for at in span)
    links = [(i, j) for i, j in draft.links if not _is_minor(draft.tokens[j], target)]
    places = {j for i, j in links if start <= i < stop}
    if not places:
        return 0.0
    words = [draft.tokens[j] for j in places]
    is_within = all(stem(word) in bare(" ".join(best.tokens)) for word in words)
    is_known = all(map(target.usual, words))
    is_compound = any(j in places and i in (start - 1, stop) for i, j in links)
    return -0.8 * is_within - is_known * (0.2 + 1.5 * is_compound)


def _is_other_kind(draft: Draft, span: Span, best: Rendering, target: Usage) -> bool:
    """Where nouns have capitals, those show a noun in a verb's place, which derails a draft."""
    for token, at in (best.tokens[0], span[0]), (best.tokens[-1], span[1] - 1):
        own = [draft.tokens[j] for i, j in draft.links if draft.span[0] + i == at]
        own = [word for word in own if not _is_minor(word, target)]
        if token[0].isupper() and own and all(map(str.islower, own)):
            return True
    return False


def _shows_nouns(segment: Segment, draft: Draft) -> bool:
    """Whether the draft has a capital within it for a word that has none."""
    source = segment.tokens[slice(*draft.span)]
    return any(j and draft.tokens[j].istitle() and source[i].islower() for i, j in draft.links)


def compounds(segment: Segment, draft: Draft, planted: Sequence[Forced]) -> set[int]:
    """The tokens that the draft has put in one word with the token before, at a term's edge."""
    first, targets = draft.span[0], dict[int, set[int]]()
    for i, j in draft.links:
        if is_word(segment.tokens[first + i]) and len(segment.tokens[first + i]) > 3:
            targets.setdefault(first + i, set()).add(j)
    edges = {edge for term in planted for edge in (term.start, term.stop)}
    return {at for at in edges if targets.get(at, set()) & targets.get(at - 1, set())}
