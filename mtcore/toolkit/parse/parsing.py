"""Parsing as a map: each block of sentences becomes one part of a stream of trees."""

from collections import Counter
from itertools import pairwise

from mtcore.corpus.text import Text, TextBlock
from mtcore.corpus.vocabulary import split_tokens
from mtcore.mapreduce.engine import Engine
from mtcore.toolkit.parse.cky import IMPOSSIBLE
from mtcore.toolkit.parse.grammar import read_parser
from mtcore.toolkit.parse.parser import DEFAULT_MAX_LENGTH, Parser
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.errors import InputError

KIND = "trees"
VERSION = 1
MAX_WORDS = 10_000
# Time grows with the cube of a sentence's length, so blocks are small, to even it out.
_MAX_BLOCK_BYTES = 1 << 18
_BLOCKS_PER_SLOT = 8
_STATISTICS = ("sentences", "tokens", "long_sentences", "fragmented_sentences")


def parse_text(
    engine: Engine,
    grammar: Artifact,
    text: Text,
    out: str,
    max_length: int = DEFAULT_MAX_LENGTH,
    scores: bool = False,
) -> Artifact:
    """One tree for each line. `scores` adds a tab and its log10 probability."""

    def build(draft: Draft) -> None:
        share = text.size // (_BLOCKS_PER_SLOT * engine.slots) + 1
        blocks = engine.bag(text.blocks(min(_MAX_BLOCK_BYTES, share)))
        parser = engine.share(read_parser(grammar))
        parsed = blocks.map(_parse_block, parser, draft.data(), max_length, scores)
        parts, tallies = zip(*engine.gather(parsed, "Parsing"), strict=True)
        draft.text = list(parts)
        draft.statistics = {name: sum(tally[name] for tally in tallies) for name in _STATISTICS}

    with engine.output(out):
        return engine.stage(
            "parse",
            out,
            kind=KIND,
            version=VERSION,
            parameters={"max_length": max_length, "scores": scores},
            inputs=[grammar.fingerprint, text.fingerprint],
            build=build,
        )


def _parse_block(
    block: TextBlock, parser: Parser, folder: str, max_length: int, scores: bool
) -> tuple[StreamPart, Counter[str]]:
    tokens = split_tokens(block.read())
    words, lines = tokens.words.to_strings(), []
    tally = Counter(sentences=block.lines, tokens=len(words))
    for line, (start, stop) in enumerate(pairwise(tokens.offsets.tolist())):
        if stop - start > MAX_WORDS:
            raise InputError(
                f"{block.locate(line)}: {stop - start:,} words are past the limit of "
                f"{MAX_WORDS:,}. Put each sentence on a line of its own."
            )
        tree, score = parser.parse(words[start:stop], max_length)
        lines.append(f"{tree}\t{score}\n" if scores and tree else f"{tree}\n")
        if tree and score == IMPOSSIBLE:
            tally["long_sentences" if stop - start > max_length else "fragmented_sentences"] += 1
    return write_part(part_url(folder, block.index), "".join(lines).encode()), tally
