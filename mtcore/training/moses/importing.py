"""Turns a moses.ini and the text models that it names into a system."""

import logging
import posixpath

from mtcore.corpus.text import scan
from mtcore.inputs.lines import read_lines
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.binary.listing import check_listable
from mtcore.models.lm.formats.importing import import_ngrams
from mtcore.models.lm.opening import File, is_binary
from mtcore.models.phrases.table import Shape
from mtcore.search.beam.records import WIDEST_DISTORTION
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.search.settings import Search
from mtcore.search.weights import REORDERING, Weights
from mtcore.training.moses import ini
from mtcore.training.moses.tables import import_tables
from mtcore.translator.system import Design, create_system
from storage.artifacts.artifact import Artifact
from storage.errors import InputError
from storage.fs import files

# What Moses assumes where the file is silent.
TABLE_LIMIT = 20
MAX_PHRASE_LENGTH = 20
NO_DISTORTION_LIMIT = -1


log = logging.getLogger("mtflows")


def import_moses(engine: Engine, url: str, out: str, encoding: str = "utf-8") -> Artifact:
    """The system takes tokenized text, and scores each derivation as Moses does."""
    url, out = files.absolute(url), files.absolute(out)
    lines = (line for batch in read_lines(url, encoding) for line in batch.to_strings())
    configuration = ini.parse(lines, url)
    for section in configuration.ignored:
        log.warning("%s: [%s] is ignored, so translations may differ from Moses's.", url, section)
    design = Design(_weights(configuration), _search(configuration, url))

    (phrases,) = configuration.of_kind(ini.PHRASES)
    reordering = next(iter(configuration.of_kind(ini.REORDERING)), None)
    tables = [_find(feature, url) for feature in (phrases, reordering) if feature]
    model_files = [
        (_find_model(model, url), model.number("order", 1, 1) if "order" in model.options else None)
        for model in configuration.of_kind(ini.LANGUAGE_MODEL)
    ]
    kind = reordering and reordering.reordering
    shape = Shape(design.search.max_phrase_length, phrases.size, kind or "none")
    with engine.output(out):
        texts = [scan(engine, [table], encoding) for table in tables]
        table = import_tables(engine, texts, files.join(out, "phrases"), shape)
        models = [
            import_ngrams(engine, file, files.join(out, f"lm{index}"), encoding, order)
            for index, (file, order) in enumerate(model_files)
        ]
        return create_system(engine, out, table, models, design)


def _weights(configuration: ini.Configuration) -> Weights:
    """A penalty that the file lacks weighs nothing."""
    weights = {f"{penalty}0": [0.0] for penalty in ini.PENALTIES}
    names = {ini.PHRASES: PHRASE_SCORES, ini.REORDERING: REORDERING.name}
    for feature in configuration.features:
        if feature.kind != ini.LANGUAGE_MODEL:
            weights[names.get(feature.kind, f"{feature.kind}0")] = feature.weights
    models = configuration.of_kind(ini.LANGUAGE_MODEL)
    return weights | {f"LM{index}": model.weights for index, model in enumerate(models)}


def _search(configuration: ini.Configuration, url: str) -> Search:
    numbers = configuration.numbers
    distortion = numbers.get("distortion-limit", NO_DISTORTION_LIMIT)
    if not 0 <= distortion <= WIDEST_DISTORTION:
        log.warning("%s: jumps are limited to %d words, the most here.", url, WIDEST_DISTORTION)
    return Search(
        distortion_limit=min(distortion, WIDEST_DISTORTION),
        table_limit=configuration.of_kind(ini.PHRASES)[0].number("table-limit", TABLE_LIMIT, 0),
        max_phrase_length=numbers.get("max-phrase-length", MAX_PHRASE_LENGTH),
        pop_limit=numbers.get("cube-pruning-pop-limit", Search().pop_limit),
    )


def _find(feature: ini.Feature, url: str) -> str:
    """Paths in a moses.ini go stale when its folder moves, so the folder is tried too."""
    path, folder = feature.options["path"], posixpath.dirname(url)
    is_relative = files.is_local(path) and not path.startswith(("/", "~"))
    named = [files.join(folder, path)] * is_relative + [files.absolute(path)]
    beside = files.join(folder, posixpath.basename(path.replace("\\", "/")))
    for place in [*named, beside]:
        for name in place, f"{place}.gz":
            if files.exists(name):
                if place not in named:
                    log.warning("%s: %s is missing. Using %s.", feature.place, path, name)
                return name
    raise InputError(f"{feature.place}: {path} does not exist. Correct the path.")


def _find_model(feature: ini.Feature, url: str) -> File:
    path = _find(feature, url)
    file = File(path, path)
    try:
        if is_binary(path):
            check_listable(file.binary)
    except InputError as error:
        raise InputError(f"{feature.place}: {error}") from None
    return file
