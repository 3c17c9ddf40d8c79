"""Language models written from their definitions, to check the kernels against."""

import math
from collections import Counter, defaultdict

FIXED_DISCOUNTS = [0, 0.5, 1.0, 1.5]


def ngram_counts(sentences, order):
    return Counter(
        tuple(words[start : start + n])
        for words in sentences
        for n in range(1, order + 1)
        for start in range(len(words) - n + 1)
    )


def marked(lines):
    return [["<s>", *line.split(), "</s>"] for line in lines]


def _discounts(counts):
    """Chen and Goodman 1998, equation 26, or None where the counts can't give them."""
    t = Counter(counts)
    if not (t[1] and t[2] and t[3]):
        return None
    y = t[1] / (t[1] + 2 * t[2])
    found = [0, *(k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3))]
    return found if all(0 <= found[k] <= k for k in (1, 2, 3)) else None


def kneser_ney(lines, order):
    """Each n-gram's log10 probability and backoff (Heafield et al. 2013, section 3)."""
    raw = ngram_counts(marked(lines), order)
    extensions = Counter(ngram[1:] for ngram in raw)
    adjusted = {
        ngram: count if len(ngram) == order or ngram[0] == "<s>" else extensions[ngram]
        for ngram, count in raw.items()
        if ngram != ("<s>",)
    }
    discounts = {
        n: _discounts(c for ngram, c in adjusted.items() if len(ngram) == n) or FIXED_DISCOUNTS
        for n in range(1, order + 1)
    }
    adjusted.setdefault(("<unk>",), 0)
    totals, freed = defaultdict(float), defaultdict(float)
    for ngram, count in adjusted.items():
        totals[ngram[:-1]] += count
        freed[ngram[:-1]] += discounts[len(ngram)][min(count, 3)]
    probabilities = {(): 1 / sum(len(ngram) == 1 for ngram in adjusted)}
    for ngram in sorted(adjusted, key=len):
        kept = adjusted[ngram] - discounts[len(ngram)][min(adjusted[ngram], 3)]
        spread = freed[ngram[:-1]] * probabilities[ngram[1:]]
        probabilities[ngram] = (kept + spread) / totals[ngram[:-1]]
    return {
        ngram: (
            math.log10(probabilities.get(ngram, 1)),
            math.log10(freed[ngram] / totals[ngram]) if ngram in totals else 0.0,
        )
        for ngram in [*adjusted, ("<s>",)]
    }


def read_arpa(text):
    rows = (line.split("\t") for line in text.split("\n") if "\t" in line)
    return {
        tuple(row[1].split(" ")): (float(row[0]), float(row[2]) if row[2:] else 0.0) for row in rows
    }


def sentence_score(model, line):
    words = ["<s>", *(word if (word,) in model else "<unk>" for word in line.split()), "</s>"]
    total = 0.0
    for stop in range(2, len(words) + 1):
        ngram = tuple(words[:stop])
        while ngram not in model:
            total += model.get(ngram[:-1], (0, 0))[1]
            ngram = ngram[1:]
        total += model[ngram][0]
    return total
