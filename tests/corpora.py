import random

from tests.generated import sentence_pairs


def parallel(count, seed=0, tokenized=True):
    """A list of generated (German, English) pairs."""
    return list(sentence_pairs(count, seed, tokenized))


def write_parallel(stem, count, seed=0, tokenized=True):
    """Write stem.de and stem.en, and return their paths."""
    paths = stem.with_suffix(".de"), stem.with_suffix(".en")
    for path, side in zip(paths, zip(*parallel(count, seed, tokenized), strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in side), encoding="utf-8")
    return paths


def zipfian(count, seed=0, words=300, longest=12):
    """Lines with a long tail of rare words, as Kneser-Ney's discounts need."""
    chance = random.Random(seed)
    vocabulary = [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) ** 1.3 for rank in range(words)]
    lengths = (chance.randint(1, longest) for _ in range(count))
    return [" ".join(chance.choices(vocabulary, weights, k=length)) for length in lengths]


def write_lines(path, lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def noisy_parallel(stem, count, seed=0):
    """As `write_parallel`, with some target words dropped and others replaced by rare ones."""
    chance, (source, target) = random.Random(seed), write_parallel(stem, count, seed)

    def blurred(word):
        return chance.choices([word, "", f"{word}{chance.randrange(9)}"], [18, 1, 1])[0]

    lines = target.read_text().splitlines()
    return source, write_lines(target, [" ".join(map(blurred, line.split())) for line in lines])
