"""Trains the models of a domain, which `search/features/domains.py` describes."""

from collections.abc import Sequence

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.lm.settings import LmSettings
from mtcore.models.phrases.building import build_phrase_table
from mtcore.models.phrases.settings import FOR_SYSTEMS
from mtcore.search.features.domains import parts_of
from storage.artifacts.artifact import Artifact
from storage.fs import files

Parts = dict[str, Artifact]


def train_domain(
    engine: Engine, domain: str, texts: Sequence[Text], folder: str, settings: LmSettings
) -> Parts:
    """`texts` are the source's tokens, the target's and their links."""
    phrases, lm = parts_of(domain)
    source, target, links = encode(engine, texts[0]), encode(engine, texts[1]), texts[2]
    url = files.join(folder, phrases)
    return {
        phrases: build_phrase_table(engine, source, target, links, url, FOR_SYSTEMS),
        lm: train_lm(engine, target, files.join(folder, lm), settings),
    }
