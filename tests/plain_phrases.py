"""A phrase table straight from its definitions, to check the kernels against."""

import math
from collections import Counter, defaultdict
from itertools import product


def consistent_boxes(sources, targets, links):
    """Every (source start, source stop, target start, target stop) that no link leaves."""
    spans = [[(a, b) for a in range(n) for b in range(a + 1, n + 1)] for n in (sources, targets)]
    for (low, high), (first, last) in product(*spans):
        inside = [(low <= i < high, first <= j < last) for i, j in links]
        if any(a for a, _ in inside) and all(a == b for a, b in inside):
            yield low, high, first, last


def orientations(box, links, blocks):
    """0 is monotone, 1 swap and 2 discontinuous: against what comes before, then after."""
    low, high, first, last = box

    def turn(straight, crossed, straight_block, crossed_block):
        if straight_block or (straight in links and crossed not in links):
            return 0
        return 1 if crossed_block or (crossed in links and straight not in links) else 2

    before = [block for block in blocks if block[3] == first]
    after = [block for block in blocks if block[2] == last]
    return (
        turn(
            (low - 1, first - 1),
            (high, first - 1),
            any(block[1] == low for block in before),
            any(block[0] == high for block in before),
        ),
        turn(
            (high, last),
            (low - 1, last),
            any(block[0] == high for block in after),
            any(block[1] == low for block in after),
        ),
    )


def word_probabilities(corpus):
    """p(first | second), where None is the word that an unlinked word links to."""
    counts = Counter()
    for first, second, links in corpus:
        counts.update((first[i], second[j]) for i, j in links)
        counts.update((w, None) for i, w in enumerate(first) if i not in dict(links))
        counts.update((None, w) for j, w in enumerate(second) if j not in {j for _, j in links})
    totals = Counter()
    for (_, given), count in counts.items():
        totals[given] += count
    return {pair: count / totals[pair[1]] for pair, count in counts.items()}


def commonest(alignments, words):
    """Ties go as in Moses, to the greatest list of each word's linked positions."""

    def by_word(links):
        return [sorted(j for i, j in links if i == word) for word in range(len(words))]

    return max(alignments, key=lambda links: (alignments[links], by_word(links)))


def lexical_weight(words, given, links, probabilities):
    linked = [[given[j] for i, j in links if i == at] or [None] for at in range(len(words))]
    return math.prod(
        sum(probabilities[word, other] for other in others) / len(others)
        for word, others in zip(words, linked, strict=True)
    )


def flipped(links):
    return frozenset((j, i) for i, j in links)


def phrase_table(corpus, max_length, hierarchical=False):
    """{(source, target): (scores, reordering, links, counts)} of (words, words, set of links)."""
    corpus = [pair for pair in corpus if pair[0] and pair[1]]
    alignments, turns = defaultdict(Counter), defaultdict(lambda: [0.5] * 6)
    source_counts, target_counts = Counter(), Counter()
    for source, target, links in corpus:
        boxes = list(consistent_boxes(len(source), len(target), links))
        framed = {*links, (-1, -1), (len(source), len(target))}
        for box in boxes:
            low, high, first, last = box
            if max(high - low, last - first) <= max_length:
                pair = tuple(source[low:high]), tuple(target[first:last])
                inner = frozenset((i - low, j - first) for i, j in links if low <= i < high)
                alignments[pair][inner] += 1
                source_counts[pair[0]] += 1
                target_counts[pair[1]] += 1
                before, after = orientations(box, framed, boxes if hierarchical else [])
                turns[pair][before] += 1
                turns[pair][3 + after] += 1

    of_source = word_probabilities(corpus)
    of_target = word_probabilities([(t, s, flipped(links)) for s, t, links in corpus])
    table = {}
    for (source, target), seen in alignments.items():
        count = seen.total()
        by_target = commonest({flipped(links): n for links, n in seen.items()}, target)
        table[" ".join(source), " ".join(target)] = (
            [
                count / target_counts[target],
                lexical_weight(source, target, commonest(seen, source), of_source),
                count / source_counts[source],
                lexical_weight(target, source, by_target, of_target),
            ],
            [turn / (count + 1.5) for turn in turns[source, target]],
            set(flipped(by_target)),
            [target_counts[target], source_counts[source], count],
        )
    return table


def parse_table(text):
    """{(source, target): the other fields} of a table in Moses's format."""
    lines = [line.removesuffix(" ||| |||").split(" ||| ") for line in text.split("\n")[:-1]]
    table = {(source, target): rest for source, target, *rest in lines}
    assert len(table) == len(lines)
    return table


def numbers(field):
    return [float(word) for word in field.split()]
