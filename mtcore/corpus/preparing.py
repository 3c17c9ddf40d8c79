"""The stages that tokenize raw text and learn its casing."""

from mtcore.corpus import rawtext
from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.text import Text, text_of_stream
from mtcore.corpus.tokenizing import tokenize
from mtcore.corpus.truecasing import Truecaser, inner_forms
from mtcore.corpus.vocabulary import Vocabulary, merge_vocabularies
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import StreamPart, part_url, write_part

BLOCK_TOKENS = 200_000


def tokenize_text(engine: Engine, name: str, text: Text, language: str, out: str) -> Artifact:
    def build(draft: Draft) -> None:
        parts = blocks(engine, [text], BLOCK_TOKENS).map(_tokenize_block, language, draft.data())
        draft.text = engine.gather(parts, "Tokenizing")

    return engine.stage(
        f"tokenize {name}",
        out,
        kind="tokens",
        version=1,
        parameters={"language": language},
        inputs=[text.fingerprint],
        build=build,
    )


def learn_casing(engine: Engine, name: str, tokens: Artifact, out: str) -> Artifact:
    """The processor for text like `tokens`."""

    def build(draft: Draft) -> None:
        counts = blocks(engine, [text_of_stream(tokens.text)], BLOCK_TOKENS).map(_count_block)
        truecaser = Truecaser.of_counts(engine.fold(counts, merge_vocabularies, "Counting forms"))
        draft.write_arrays("casing", truecaser.arrays())
        draft.statistics["words"] = len(truecaser.lowercase)

    return engine.stage(
        f"truecase {name}",
        out,
        kind=rawtext.KIND,
        version=rawtext.VERSION,
        parameters=tokens.parameters,
        inputs=[tokens.fingerprint],
        build=build,
    )


def prepare_text(engine: Engine, name: str, text: Text, processor: Artifact, out: str) -> Artifact:
    """Further raw text, tokenized and truecased by a processor that is already learned."""

    def build(draft: Draft) -> None:
        shared = engine.share(rawtext.TextProcessor.load(processor))
        parts = blocks(engine, [text], BLOCK_TOKENS).map(_prepare_block, shared, draft.data())
        draft.text = engine.gather(parts, "Tokenizing")

    return engine.stage(
        f"tokenize {name}",
        out,
        kind="tokens",
        version=1,
        parameters=processor.parameters,
        inputs=[text.fingerprint, processor.fingerprint],
        build=build,
    )


def _tokenize_block(block: Block, language: str, folder: str) -> StreamPart:
    return _write(block, [tokenize(line, language) for line in block.sides[0].to_strings()], folder)


def _prepare_block(block: Block, processor: rawtext.TextProcessor, folder: str) -> StreamPart:
    return _write(block, processor.prepare(block.sides[0].to_strings()), folder)


def _write(block: Block, lines: list[str], folder: str) -> StreamPart:
    return write_part(part_url(folder, block.index), "\n".join([*lines, ""]).encode())


def _count_block(block: Block) -> Vocabulary:
    return inner_forms("\n".join(block.sides[0].to_strings()))
