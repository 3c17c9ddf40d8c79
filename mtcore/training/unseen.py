"""Which lines of a dev set a system has not been trained on."""

from collections.abc import Sequence

from mtcore.corpus.rawtext import steps_of
from mtcore.corpus.text import Text, TextBlock, text_of_stream
from mtcore.corpus.trimming import stream
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact
from storage.errors import CorruptionError

_BLOCK_BYTES = 4 << 20


def unseen_lines(engine: Engine, system: Artifact, dev: Sequence[list[str]]) -> set[int]:
    """The lines whose source is not in the corpus, and whose references no language model has read.

    `dev` has the source's lines and then each reference's. If the system's corpus has been removed,
    no line is known to be unseen.
    """
    unseen = set(range(len(dev[0])))
    try:
        sources, targets = _training_texts(system)
        for side, lines in zip(["source", *["target"] * (len(dev) - 1)], dev, strict=True):
            keys = list(map(_key, steps_of(system, side).tokens(lines)))
            texts = sources if side == "source" else targets
            blocks = [block for text in texts for block in text.blocks(_BLOCK_BYTES)]
            found = engine.bag(blocks).map(_held, engine.share(set(keys)))
            seen = set[str]().union(
                *engine.gather(found, "Looking for dev lines") if blocks else []
            )
            unseen -= {at for at, key in enumerate(keys) if key in seen}
    except (CorruptionError, FileNotFoundError):
        return set()
    return unseen


def _training_texts(system: Artifact) -> tuple[list[Text], list[Text]]:
    """Of the source and of the target, in the system's tokens."""
    if "corpus" not in system.parts:
        return [], []
    corpus, more = system.part("corpus", None), {"lm-tokens"}.intersection(system.parts)
    targets = [text_of_stream(system.part(name, None).text) for name in more]
    return [stream(corpus, "source")], [stream(corpus, "monolingual"), *targets]


def _held(block: TextBlock, keys: set[str]) -> set[str]:
    return keys.intersection(map(_key, block.read().to_strings()))


def _key(tokens: str) -> str:
    return "".join(tokens.casefold().split())
