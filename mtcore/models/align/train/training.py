"""The stages of `align`: a model, trained an iteration at a time, and then the corpus's links."""

import dataclasses
import functools
import logging
from collections.abc import Mapping
from typing import NamedTuple

from mtcore.corpus.encoded import Block, Corpus, blocks, ids_by
from mtcore.inputs.lines import join_lines
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import serve_tables
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.links.pharaoh import format_links
from mtcore.models.align.links.symmetrize import symmetrize
from mtcore.models.align.model.kinds import ITERATION_KIND, KIND, MODEL_KIND, VERSION
from mtcore.models.align.model.stored import SIDES, Words, model_after, write_candidates
from mtcore.models.align.model.units import prefix_lengths
from mtcore.models.align.settings import MAX_LENGTH, AlignSettings, Linking, Method
from mtcore.models.align.train.census import Census, take_census
from mtcore.models.align.train.em import Training, iterate, points_per_task
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.fs import files

REVISION = 1
_DEFAULTS = AlignSettings()
_LINKING_POINTS_PER_TOKEN = 12
_BYTES_PER_ID = 4

log = logging.getLogger("mtflows")


def align_corpus(
    engine: Engine,
    source: Corpus,
    target: Corpus,
    out: str,
    settings: AlignSettings = _DEFAULTS,
    steps: Mapping[str, Artifact] | None = None,
) -> Artifact:
    """Train a model on the pairs and link them. The artifact's text has a line for each pair.

    `steps` are the stages that made the tokens from raw text, and become its parts.
    """
    steps = steps or {}

    def build(draft: Draft) -> None:
        model = train_model(engine, source, target, files.join(draft.url, "model"), settings)
        draft.parts = {"model": model, **steps}
        draft.statistics = dict(model.statistics)
        _link(engine, model, source, target, settings, draft)

    return engine.stage(
        "align",
        out,
        kind=KIND,
        version=VERSION,
        revision=REVISION,
        parameters={**dataclasses.asdict(settings.linking), "schedule": settings.schedule},
        inputs=[source.fingerprint, target.fingerprint, *(s.fingerprint for s in steps.values())],
        build=build,
    )


def extend_alignment(
    engine: Engine, alignment: Artifact, source: Corpus, target: Corpus, out: str
) -> Artifact:
    """The same alignment, followed by the links that its model gives to further pairs."""
    stored = alignment.parameters
    settings = AlignSettings(Linking.of(None, None, stored))

    def build(draft: Draft) -> None:
        old = alignment.text or []
        draft.parts = {name: alignment.part(name, None) for name in alignment.parts}
        _link(engine, draft.parts["model"], source, target, settings, draft, len(old))
        copies = engine.bag(enumerate(old)).map(_copy_part, alignment.data(), draft.data())
        draft.text = engine.gather(copies, "Copying the links") + (draft.text or [])
        added = draft.statistics | {"pairs": source.lines}
        draft.statistics = alignment.statistics | {
            name: alignment.statistics[name] + count for name, count in added.items()
        }

    return engine.stage(
        "align new pairs",
        out,
        kind=KIND,
        version=VERSION,
        revision=REVISION,
        parameters=stored,
        inputs=[alignment.fingerprint, source.fingerprint, target.fingerprint],
        build=build,
    )


def _copy_part(numbered: tuple[int, StreamPart], old: str, new: str) -> StreamPart:
    index, part = numbered
    source, copy = (part_url(files.join(data, "candidates"), index) for data in (old, new))
    files.copy_folder(source, copy)
    url = part_url(files.join(new, "links"), index)
    files.copy(part.url, url)
    return part._replace(url=url)


def train_model(
    engine: Engine, source: Corpus, target: Corpus, out: str, settings: AlignSettings
) -> Artifact:
    """Only the last iteration outlasts the run. Until then, each is a point to resume from."""
    inputs = [source.fingerprint, target.fingerprint]

    def build(draft: Draft) -> None:
        census = take_census(engine, source, target)
        training = _prepare(engine, source, target, census, draft)
        done: list[Artifact] = []
        for number, method in enumerate(settings.schedule, 1):
            url = files.join(draft.url, f"iteration-{number}")
            previous = done[-1] if done else None
            name = f"EM iteration {number} ({method})"
            done.append(_iteration(engine, name, url, training, previous, method, inputs, settings))
        draft.parts["iteration"] = done[-1]
        draft.statistics = {
            "pairs": source.lines,
            "empty_pairs": census.empty_pairs,
            "long_pairs": census.long_pairs,
            "source_words": training.source.words,
            "target_words": training.target.words,
            "log_likelihoods": [each.statistics["log_likelihood"] for each in done],
            "iterations": [each.statistics for each in done],
        }

    return engine.stage(
        "alignment model",
        out,
        kind=MODEL_KIND,
        version=VERSION,
        revision=REVISION,
        parameters={"schedule": settings.schedule},
        inputs=inputs,
        build=build,
    )


def _prepare(
    engine: Engine, source: Corpus, target: Corpus, census: Census, draft: Draft
) -> Training:
    """Number the words of the pairs that are trained on, so that the others have no effect."""
    units, sides = [], []
    for side, corpus in enumerate([source, target]):
        pages = census.words(side, corpus.vocabulary)
        words = Words.write(draft, SIDES[side], pages, prefix_lengths(census.tokens))
        units.append(words.units)
        sides.append(corpus.numbered(functools.partial(ids_by, words.vocabulary.ids)))
    points = points_per_task(engine, census.points)
    # A margin, so that few blocks have to be split for their points.
    block_tokens = int(0.9 * points * source.tokens / census.points)
    pairs = blocks(engine, sides, min(block_tokens, points // 4))
    if engine.in_process and census.tokens * _BYTES_PER_ID < engine.task_bytes // 8:
        pairs = engine.persist(pairs, "Numbering the words")
    return Training(pairs, units[0], units[1], engine.share(units), points)


def _iteration(
    engine: Engine,
    name: str,
    out: str,
    training: Training,
    previous: Artifact | None,
    method: Method,
    corpora: list[str],
    settings: AlignSettings,
) -> Artifact:
    def build(draft: Draft) -> None:
        model = model_after(
            previous, training.source, training.target, _held_bytes(engine, settings)
        )
        tables = [model.lexicon.table] if model.lexicon else []
        with serve_tables(engine, tables, settings.tables) as serving:
            iterate(engine, training, model, method, serving, draft)
            draft.statistics |= serving.statistics()

    return engine.stage(
        name,
        out,
        kind=ITERATION_KIND,
        version=VERSION,
        revision=REVISION,
        parameters={"method": method},
        inputs=[previous.fingerprint] if previous else corpora,
        build=build,
    )


def _held_bytes(engine: Engine, settings: AlignSettings) -> int:
    """Threads share one copy of a lexicon. Processes fetch only the rows that they need."""
    return engine.task_bytes // 4 if engine.in_process and settings.tables != "served" else 0


class _Linked(NamedTuple):
    part: StreamPart
    links: int
    too_long: list[int]


def _link(
    engine: Engine,
    model: Artifact,
    source: Corpus,
    target: Corpus,
    settings: AlignSettings,
    draft: Draft,
    first_part: int = 0,
) -> None:
    aligner = LineAligner.load(model, _held_bytes(engine, settings))
    with serve_tables(engine, aligner.tables, settings.tables) as serving:
        points = points_per_task(engine, source.text.size)
        tokens = points // _LINKING_POINTS_PER_TOKEN
        linked = blocks(engine, [source.text, target.text], tokens).map(
            serving.wrap(_link_block),
            engine.share(aligner),
            settings.linking,
            points,
            draft.data(),
            first_part,
        )
        results: list[_Linked] = engine.gather(linked, "Linking")
    too_long = [line for result in results for line in result.too_long]
    if too_long:
        log.warning(
            "%s pairs have more than %s words on a side, and get no links. The first is %s.",
            f"{len(too_long):,}",
            f"{MAX_LENGTH:,}",
            source.text.locate(too_long[0]),
        )
    draft.text = [result.part for result in results]
    draft.statistics["links"] = sum(result.links for result in results)
    draft.statistics["unaligned_pairs"] = len(too_long)


def _link_block(
    block: Block,
    aligner: LineAligner,
    linking: Linking,
    most_points: int,
    folder: str,
    first_part: int,
) -> _Linked:
    sources, targets = block.sides
    candidates, _, too_long = aligner.align(sources, targets, linking.threshold, most_points)
    write_candidates(folder, first_part + block.index, candidates)
    links = symmetrize(candidates, linking.symmetrization)
    url = part_url(files.join(folder, "links"), first_part + block.index)
    part = write_part(url, join_lines(format_links(links)))
    return _Linked(part, len(links.data), (too_long + block.first_line).tolist())
