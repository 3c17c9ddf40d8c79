"""The stages that cut raw text into tokens, and learn from them how its language is written."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from mtcore.corpus import rawtext
from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.text import Text, text_of_stream
from mtcore.corpus.vocabulary import Vocabulary
from mtcore.inputs.inputs import stored_bytes
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import add_counts, reduce_to_table
from mtcore.text.numbering import has_numbered
from mtcore.text.steps.casing import count_forms
from mtcore.text.steps.chain import CURRENT, CUTTING, Steps
from mtcore.text.steps.names import keeps_rare_words, learn_contexts
from mtcore.text.usage import Usage
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Ragged, Rows, concatenate, take

BLOCK_TOKENS = 200_000
# Every worker holds the forms. A rarer one keeps the case that it is given in.
MOST_FORMS = 200_000
MOST_PAIRS_FOR_NAMES = 50_000
# Raw text of more stored bytes than this repays starting worker processes to tokenize it.
_MUCH_RAW_TEXT = 4 << 20


def choose_workers(engine: Engine, inputs: list[str]) -> None:
    """Tokenizing holds the GIL, so threads cannot share it."""
    if stored_bytes(inputs) > _MUCH_RAW_TEXT:
        engine.use_processes()


def tokenize_text(
    engine: Engine, name: str, text: Text, language: str | None, out: str
) -> Artifact:
    """A stream of tokens, in the case that they were given in."""
    return _tokens(engine, name, text, Steps(CUTTING, Usage(language)), [], out)


def prepare_text(engine: Engine, name: str, text: Text, processor: Artifact, out: str) -> Artifact:
    """Further raw text, as steps that are already learned spell it."""
    return _tokens(engine, name, text, rawtext.load_steps(processor), [processor.fingerprint], out)


def _tokens(
    engine: Engine, name: str, text: Text, steps: Steps, inputs: list[str], out: str
) -> Artifact:
    def build(draft: Draft) -> None:
        parts = blocks(engine, [text], BLOCK_TOKENS).map(_write, engine.share(steps), draft.data())
        written = engine.gather(parts, "Tokenizing")
        draft.text = [part for part, _ in written]
        draft.statistics["numbers_placeholders"] = any(numbers for _, numbers in written)

    return engine.stage(
        f"tokenize {name}",
        out,
        kind="tokens",
        version=1,
        parameters={"language": steps.usage.language, "steps": steps.record},
        inputs=[text.fingerprint, *inputs],
        build=build,
    )


def learn_steps(
    engine: Engine, name: str, tokens: Artifact, out: str, translation: Artifact | None = None
) -> Artifact:
    """The steps for text like `tokens`. Their `translation` shows what is a name."""
    sides = [tokens, translation] if translation else [tokens]

    def build(draft: Draft) -> None:
        texts = [text_of_stream(side.text) for side in sides]
        counted = blocks(engine, texts[:1], BLOCK_TOKENS).map(_count)
        forms = reduce_to_table(
            engine, counted, engine.scratch(), combine=add_counts, label="Counting forms"
        )
        usage = Usage(
            counts=_commonest(forms.scan()),
            numbers_placeholders=any(side.statistics["numbers_placeholders"] for side in sides),
        )
        usage = _with_names(usage, texts) if translation else usage
        rawtext.write_usage(draft, usage)

    return engine.stage(
        f"truecase {name}",
        out,
        kind=rawtext.KIND,
        version=rawtext.VERSION,
        parameters={"language": tokens.parameters["language"], "steps": CURRENT},
        inputs=[side.fingerprint for side in sides],
        build=build,
    )


def _with_names(usage: Usage, texts: list[Text]) -> Usage:
    size = min(texts[0].lines, MOST_PAIRS_FOR_NAMES)
    pairs = list(zip(*(text.read(0, size).to_strings() for text in texts), strict=True))
    return dataclasses.replace(
        usage,
        name_contexts=learn_contexts(pairs) if usage.capitalizes_nouns else frozenset(),
        keeps_rare_words=keeps_rare_words(pairs[:: 1 + size // 2000], usage.counts),
    )


def _write(block: Block, steps: Steps, folder: str) -> tuple[StreamPart, bool]:
    lines = block.sides[0].to_strings()
    data = "\n".join([*steps.tokens(lines), ""]).encode()
    return write_part(part_url(folder, block.index), data), has_numbered("\n".join(lines))


def _count(block: Block) -> Rows:
    counts = count_forms(block.sides[0].to_strings())
    forms = Vocabulary.of_words(Ragged.of_strings(counts), np.fromiter(counts.values(), np.int64))
    return {"key": forms.words, "count": forms.counts}


def _commonest(pages: Iterable[Rows]) -> dict[str, int]:
    """From pages in byte order. Lowercase comes last in that order, and so wins a tie."""
    words, counts = Ragged.of_bytes([]), np.zeros(0, np.int64)
    for page in pages:
        words, counts = concatenate([words, page["key"]]), np.concatenate([counts, page["count"]])
        kept = np.argsort(counts, kind="stable")[-MOST_FORMS:]
        words, counts = take(words, kept), counts[kept]
    return dict(zip(words.to_strings()[::-1], counts[::-1].tolist(), strict=True))
