"""The decoder of a system with a base: it drafts each batch, and searches with the drafts."""

import copy
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from mtcore.corpus import rawtext
from mtcore.search.decoder import Decoder, GivenWeights
from mtcore.search.neural.agreement import Agreement
from mtcore.search.neural.drafting import Drafter
from mtcore.search.neural.network import PART, Network
from mtcore.search.neural.options import DraftOptions, Stitching, draft_options
from mtcore.search.neural.terms import renderings_of
from mtcore.search.options.base import Request
from mtcore.search.options.merging import merge
from mtcore.search.results import Batch
from mtcore.search.sentences import Sentences, check_lengths
from mtcore.search.settings import UNLIMITED, Room, Search
from mtcore.text.segment import Segment
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.errors import UsageError


class Base:
    """A system's neural model, which is loaded when it is first needed."""

    def __init__(self, parts: Mapping[str, Artifact], room: Room) -> None:
        self._artifact, self._memory = parts[PART], room.memory
        self.source, self.target = (rawtext.load_steps(parts[f"{s}-text"]) for s in rawtext.SIDES)

    @functools.cached_property
    def drafter(self) -> Drafter:
        return Drafter(Network.open(self._artifact), self.source, self.target, self._memory)


class JoinedDecoder(Decoder):
    def __init__(
        self,
        parts: Mapping[str, Artifact],
        search: Search,
        weights: GivenWeights | None = None,
        room: Room = UNLIMITED,
    ) -> None:
        super().__init__(parts, search, weights, room)
        self.base = Base(parts, room)
        # These hold the features' places until a batch has drafts.
        models = [*self._models, Agreement(), Stitching(self.base.target.usage)]
        self._use([*self._sources, DraftOptions()], models, weights or {})

    def fetch(
        self,
        lines: Ragged | Sequence[Segment],
        locate: Callable[[int], str],
        links: bool = False,
        reserved: Collection[str] = (),
    ) -> Batch:
        if isinstance(lines, Ragged) or not reserved:
            raise UsageError("A system with a neural base translates raw text, and not tokens.")
        sentences = Sentences.of_segments(lines, reserved)
        check_lengths(sentences, locate)
        sources = [each for each in self._sources if not isinstance(each, DraftOptions)]
        request = Request(sentences, False, sentences.within_required() < 0)
        options, _ = merge([source.fetch(request) for source in sources])
        renderings = renderings_of(options, sentences.offsets, self.base.target.usage)
        drafts = self.base.drafter.drafts(lines, renderings)
        drafted = copy.copy(self)
        drafted.search = replace(self.search, rewrite_unknown=False)  # Drafts have those words.
        drafted._sources = [*sources, *draft_options(drafts, renderings)]
        drafted._models = [
            Agreement(drafts) if isinstance(each, Agreement) else each for each in self._models
        ]
        return Decoder.fetch(drafted, lines, locate, links, reserved)


def decoder_of(
    parts: Mapping[str, Artifact],
    search: Search,
    weights: GivenWeights | None = None,
    room: Room = UNLIMITED,
) -> Decoder:
    return (JoinedDecoder if PART in parts else Decoder)(parts, search, weights, room)
