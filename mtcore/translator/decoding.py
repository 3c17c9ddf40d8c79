"""Translate a text as a map over its blocks. Block b writes part b, which keeps the order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mtcore.corpus.encoded import Block, blocks
from mtcore.corpus.text import Text
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import Mode, serve_tables
from mtcore.search.settings import Room
from mtcore.translator.printing import details_line, nbest_line, translation_line
from mtcore.translator.system import System
from mtcore.translator.translator import Translator, Unknown
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part

KIND = "translations"
VERSION = 1

# What a source word costs a task: its phrase pairs and n-grams, and each line written for it.
BYTES_PER_WORD = 16_000
BYTES_PER_CANDIDATE_WORD = 200
MOST_BLOCK_WORDS, LEAST_BLOCK_WORDS = 16_000, 1000


@dataclass(frozen=True)
class DecodeSettings:
    nbest: int = 0  # 0 writes one plain line for each line
    distinct: bool = True
    links: bool = False
    tables: Mode = "auto"
    unknown: Unknown | None = None
    details: bool = False  # a line of JSON for each line


def blocks_to_decode(engine: Engine, sides: Sequence[Text], candidates: int, bulk: int) -> Bag:
    per_word = BYTES_PER_WORD * bulk + BYTES_PER_CANDIDATE_WORD * candidates
    most = max(min(_share(engine) // per_word, MOST_BLOCK_WORDS), 1)
    return blocks(engine, sides, most, LEAST_BLOCK_WORDS)


def room_for(engine: Engine, in_parts: bool) -> Room:
    return Room(_share(engine), whole=not in_parts)


def _share(engine: Engine) -> int:
    """For a block's phrases, and as much for its n-grams. Threads have no limit to keep."""
    return engine.task_bytes // (1 if engine.in_process else 2)


def decode_text(
    engine: Engine,
    system: Artifact,
    text: Text,
    out: str,
    settings: DecodeSettings = DecodeSettings(),
    prepared: bool = False,
    **options: Any,
) -> Artifact:
    """A stream of translations in the order of `text`, or of n-best lists in Moses's format.

    `options` are the keywords of a `Translator` for its glossary, memory and lessons.
    """
    opened = Translator(system, prepared=prepared, unknown=settings.unknown, **options)

    def build(draft: Draft) -> None:
        tables = System(system).tables()
        with serve_tables(engine, tables, settings.tables) as serving:
            room = room_for(engine, serving.in_parts)
            translator = engine.share(
                Translator(system, room, prepared, settings.unknown, **options)
            )
            written = blocks_to_decode(engine, [text], settings.nbest, opened.decoder.bulk).map(
                serving.wrap(_translate_block), translator, text, settings, draft.data()
            )
            done = engine.gather(written, "Translating")
            draft.text = [part for part, _ in done]
            for at, name in enumerate(("origins", "flags")):
                counts = sum((tallies[at] for _, tallies in done), Counter[str]())
                draft.statistics[name] = dict(sorted(counts.items()))
            draft.statistics["memory_lines"] = text.lines - draft.statistics["origins"].get(
                "model", 0
            )
            draft.statistics |= {"lines": text.lines, **serving.statistics()}

    return engine.stage(
        "decode",
        out,
        kind=KIND,
        version=VERSION,
        parameters={**vars(settings), "prepared": prepared},
        inputs=[opened.fingerprint, text.fingerprint],
        build=build,
    )


def _translate_block(
    block: Block, translator: Translator, text: Text, settings: DecodeSettings, folder: str
) -> tuple[StreamPart, list[Counter[str]]]:
    """And the counts of each origin, and of each flag."""

    def locate(row: int) -> str:
        return text.locate(block.first_line + row)

    sources = block.sides[0].to_strings()
    if settings.nbest:
        lists = translator.nbest(sources, settings.nbest, settings.distinct, settings.links, locate)
        numbered = enumerate(lists, block.first_line)
        lines = [nbest_line(sentence, each) for sentence, found in numbered for each in found]
    else:
        lists = [[best] for best in translator.best(sources, settings.links, locate)]
        printed = details_line if settings.details else translation_line
        lines = [printed(best) for (best,) in lists]
    part = write_part(part_url(folder, block.index), "".join(f"{x}\n" for x in lines).encode())
    origins = Counter[str](found[0].origin for found in lists)
    return part, [origins, Counter(flag for found in lists for flag in found[0].flags)]
