"""The stage that learns the "meaning" artifact from a sample of a linked corpus."""

from itertools import compress
from typing import Any

import numpy as np

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.mapreduce.engine import Engine
from mtcore.models.align.links.pharaoh import read_links
from mtcore.models.bilingual.linked import LinkedCorpus, Links
from mtcore.models.meaning import stored
from mtcore.models.meaning.counterparts import content_and_counterparts
from mtcore.models.meaning.negations import commonest, fused_endings, negation_bonds, roles_of
from mtcore.models.meaning.words import Wording
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Ragged, concatenate, take
from storage.tables.arrays import write_arrays

# The sample is evenly spaced pairs with about so many bytes a side, and the first pairs, which are
# the user's own where a background follows them.
SAMPLE_BYTES = 2_000_000
FIRST_PAIRS = 10_000
BOND_TOKENS = 100_000  # of the sample, in which bonds are looked for
_BLOCK_TOKENS = 200_000


def learn_meaning(engine: Engine, corpus: LinkedCorpus, out: str) -> Artifact:
    """A single task learns it, so no count of workers changes the result."""

    def build(draft: Draft) -> None:
        step = max(corpus.source.size, corpus.target.size) // SAMPLE_BYTES + 1
        sampled = blocks(engine, corpus, _BLOCK_TOKENS).map(_sample, step)
        sample = engine.gather(sampled, "Sampling pairs")
        learning = engine.bag([sample]).map(_learn, draft.data(stored.ARRAYS))
        [draft.statistics] = engine.gather(learning, "Finding negations and content words")

    return engine.stage(
        "meaning",
        out,
        kind=stored.KIND,
        version=stored.VERSION,
        parameters={},
        inputs=[text.fingerprint for text in corpus],
        build=build,
    )


def _sample(block: Block, step: int) -> list[Ragged]:
    """A pair that was left out of training has no links."""
    lines = block.first_line + np.arange(block.sides[0].rows)
    wanted = ((lines % step == 0) | (lines < FIRST_PAIRS)) & (block.sides[2].lengths > 0)
    return [take(side, wanted) for side in block.sides]


def _learn(sample: list[list[Ragged]], url: str) -> dict[str, Any]:
    arrays, statistics = meaning_of(*map(concatenate, zip(*sample, strict=True)))
    write_arrays(url, arrays)
    return statistics


def meaning_of(
    source: Ragged, target: Ragged, pharaoh: Ragged
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The artifact's arrays and statistics, from lines of tokens and of links."""
    sides = _wording(source), _wording(target)
    lengths = np.column_stack([np.diff(side.offsets) for side in sides])
    listed = read_links(pharaoh, lengths, lambda row: "The corpus's alignment")
    links = Links.of(sides[0].offsets, sides[1].offsets, listed)
    places = links.sources, links.targets

    step = len(sides[0].ids) // BOND_TOKENS + 1
    bonds = negation_bonds(*(side.thinned(step) for side in sides))[: stored.BONDS]
    negations = [[own.names for own in bond] for bond in bonds]
    flags = [np.zeros(len(side.spellings), np.uint16) for side in sides]
    roles = list(roles_of(negations, sides, places))
    # A bond is of no use if translators often do without its commonest word.
    is_kept = [own.owes[np.argmax(sides[0].counts * own.pays)] for own, _ in roles]
    negations, roles = list(compress(negations, is_kept)), list(compress(roles, is_kept))
    for number, both in enumerate(roles):
        for own, (owes, pays) in zip(flags, both, strict=True):
            own[owes] |= 1 << stored.OWES + number
            own[pays] |= 1 << stored.PAYS + number
    plain, endings = fused_endings(sides[0], roles[0][0]) if roles else ("", [])
    content, pairs = content_and_counterparts(*sides, links)

    arrays: dict[str, Any] = {}
    codes = []
    for name, side, own, is_content, words in zip(
        stored.SIDES, sides, flags, content, pairs, strict=True
    ):
        # What a negation stands for may lie outside its phrase, so the bond alone answers for it.
        own[is_content & (own & (1 << stored.PAYS) - 1 == 0)] |= stored.CONTENT
        arrays |= {name: Ragged.of_strings(side.spellings), f"{name}-flags": own}
        codes.append(np.array([stored.word_code(word, 0) for word in side.spellings])[words])
    keys = np.sort(np.asarray(stored.pair_key(*codes), np.uint32))
    arrays["counterparts"] = keys[np.diff(keys, prepend=-1) != 0]
    return arrays, {
        "pairs": source.rows,
        "negations": negations,
        "plain_negation": plain,
        "plain_targets": [commonest(sides[1], target.owes) for _, target in roles],
        "fused_endings": endings,
        "length_ratio": (sides[1].letters + 1) / (sides[0].letters + 1),
    }


def _wording(lines: Ragged) -> Wording:
    tokens = split_tokens(lines)
    vocabulary = Vocabulary.of_words(tokens.words)
    text = Ragged(vocabulary.ids(tokens.words), tokens.offsets)
    return Wording.of(vocabulary.words.to_strings(), text)
