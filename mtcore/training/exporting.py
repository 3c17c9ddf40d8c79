"""What `export` and `inspect --key` show of a system."""

from collections.abc import Iterator

from mtcore.corpus.rawtext import steps_of
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import JOINER, escape, plain_pair
from mtcore.translator.system import VERSION, System
from storage.artifacts.artifact import Artifact

__all__ = ["EXPORTS", "FOLDER_EXPORTS", "VERSION", "entries"]


def _weights(artifact: Artifact) -> Iterator[bytes]:
    """As the [weight] section of a moses.ini has them."""
    for name, values in System(artifact).design.weights.items():
        yield " ".join([f"{name}=", *map(repr, values)]).encode() + b"\n"


def _tmx(artifact: Artifact) -> Iterator[bytes]:
    from mtcore.translator.lessons.exporting import tmx

    return tmx(artifact)


def _moses(artifact: Artifact, to: str) -> None:
    from mtcore.training.moses.exporting import export_moses

    export_moses(artifact, to)


def entries(artifact: Artifact, key: str) -> list[str]:
    """The translations of a source phrase. A system for raw text takes and shows plain words."""
    from mtcore.models.phrases import exporting

    steps, table = steps_of(artifact, "source"), artifact.part("phrases", None)
    if not steps.has_marks:
        return exporting.entries(table, key)
    passage = steps.prepare(key, split=False)
    (segment,), spans = passage.segments, passage.spans()
    phrase = " ".join(segment.tokens)
    # The key's own case comes first. Punctuation on its own is mostly known with a joiner.
    spellings = Steps.of().tokens([key])[0], phrase, JOINER + phrase, phrase + JOINER
    lines = next(filter(None, (exporting.entries(table, each) for each in spellings)), [])
    copies = {at: escape(key[slice(*spans[at])]) for at in segment.copied}
    return [_plain_entry(line, copies) for line in lines]


def _plain_entry(line: str, copies: dict[int, str]) -> str:
    """Each class is shown as what the key has in its place."""
    fields = line.split(" ||| ")
    source, target = fields[0].split(" "), fields[1].split(" ")
    links = [(int(a), int(b)) for a, b in (link.split("-") for link in fields[3].split())]
    for at, to in links:
        if at in copies and target[to] == source[at]:
            target[to] = copies[at]
    source = [copies.get(at, token) for at, token in enumerate(source)]
    source, target, links = plain_pair(source, target, links)
    pharaoh = " ".join(f"{at}-{to}" for at, to in links)
    return " ||| ".join([" ".join(source), " ".join(target), fields[2], pharaoh, *fields[4:]])


EXPORTS = {"weights": _weights, "tmx": _tmx}
FOLDER_EXPORTS = {"moses": _moses}
