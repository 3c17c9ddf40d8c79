from mtcore.corpus.generated import sentence_pairs


def parallel(count, seed=0, tokenized=True):
    """A list of generated (German, English) pairs."""
    return list(sentence_pairs(count, seed, tokenized))


def write_parallel(stem, count, seed=0, tokenized=True):
    """Write stem.de and stem.en, and return their paths."""
    paths = stem.with_suffix(".de"), stem.with_suffix(".en")
    for path, side in zip(paths, zip(*parallel(count, seed, tokenized), strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in side), encoding="utf-8")
    return paths
