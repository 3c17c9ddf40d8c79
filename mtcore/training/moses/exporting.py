"""Writes a system as a folder that Moses decodes with."""

import logging
import re
import shlex
from collections.abc import Iterable

from mtcore.models.lm.formats.exporting import arpa_text
from mtcore.models.phrases.exporting import escape, export_phrases, export_reordering
from mtcore.models.phrases.table import REORDERING_SCORES, PhraseTable
from mtcore.search.features.language_models import of_words
from mtcore.search.options.table import PHRASE_SCORES
from mtcore.search.weights import REORDERING
from mtcore.training.moses import ini
from mtcore.translator.lessons.folder import has_lessons, lessons_url
from mtcore.translator.system import System
from storage.artifacts.artifact import Artifact
from storage.errors import UsageError, redact
from storage.fs import files

INI, PHRASE_TABLE, REORDERING_TABLE = "moses.ini", "phrase-table.gz", "reordering-table.gz"
_REORDERING_TYPES = {"word": "wbe", "hierarchical": "hier"}
_FACTORS = "input-factor=0 output-factor=0"
_ESCAPED_BY_MOSES = re.compile(rb"""['"<>\[\]]|&(?!(?:amp|apos|quot|lt|gt|#\d+);)""")

log = logging.getLogger("mtflows")


def export_moses(artifact: Artifact, to: str) -> None:
    """moses.ini is written last, so a folder that has one is whole."""
    system, to = System.open(artifact), files.absolute(to)
    table = PhraseTable.open(system.parts["phrases"])
    contents: dict[str, Iterable[files.Buffer]] = {PHRASE_TABLE: export_phrases(table.artifact)}
    if table.reordering != "none":
        contents[REORDERING_TABLE] = export_reordering(table.artifact)
    for name in of_words(system.parts):
        contents[f"{name}.arpa.gz"] = map(escape, arpa_text(system.parts[name]))
    if taken := sorted(files.children(to).keys() & {INI, *contents}):
        raise UsageError(f"{to} already has {', '.join(taken)}. Choose another --to, or empty it.")

    # Moses can't read a path with a space, and takes a relative one from where it is run.
    is_portable = files.is_local(to) and not set(to) & set(" \t#=")
    if not is_portable:
        log.warning("%s names its files without their folder. Run Moses from inside it.", INI)
    omissions = left_out(system)
    for omission in omissions:
        log.warning("Left out of the export: %s.", omission)
    advice = _how_to_feed(system, table)
    if advice:
        log.warning("%s", advice)
    for name, pieces in contents.items():
        files.write_pieces(files.join(to, name), pieces)
    comments = "".join(f"# Left out: {omission}.\n" for omission in omissions)
    comments += f"# {advice}\n" if advice else ""
    text = comments + _configuration(system, f"{to}/" if is_portable else "")
    files.write_bytes(files.join(to, INI), text.encode())


def left_out(system: System) -> list[str]:
    """What the system does that Moses will not."""
    exported = _feature_lines(system, "")
    omissions = [
        f"{each.name}, {each.description}. The other weights were tuned with it: tune again"
        for each in system.decoder().features.all
        if each.name not in exported
    ]
    if system.design.search.rewrite_unknown:
        omissions.append("splitting unknown words, or replacing them by known forms")
    if "source-text" in system.parts:
        omissions.append("tokenizing, truecasing and the handling of placeholders and tags")
    omissions += [f"the {name}" for name in ("memory", "glossary") if name in system.parts]
    if has_lessons(lessons_url(system.artifact)):
        omissions.append("the lessons")
    return omissions


def _how_to_feed(system: System, table: PhraseTable) -> str | None:
    """Moses's own tokenizer writes &apos;s for 's, which tables of other text do not hold."""
    model = f"--model {shlex.quote(redact(system.artifact.url))}"
    if "source-text" in system.parts:
        return (
            f"Give Moses the output of `mtflows tokenize {model}`, not that of tokenizer.perl, "
            f"and pass its translations through `mtflows detokenize {model}`."
        )
    if _ESCAPED_BY_MOSES.search(b" ".join(table.source.words.to_bytes())):
        return (
            "The tables hold ' \" & < > [ ] as they are, so run Moses's tokenizer.perl with "
            f"-no-escape. Pass text that has | through `mtflows tokenize {model}` after it."
        )
    return None


def _feature_lines(system: System, folder: str) -> dict[str, str]:
    """The features that Moses has too, by name."""
    search, table = system.design.search, PhraseTable.open(system.parts["phrases"])
    features = {f"{penalty}0": penalty for penalty in ini.PENALTIES}
    features[PHRASE_SCORES] = (
        f"{ini.PHRASES} num-features={table.score_count} path={folder}{PHRASE_TABLE} {_FACTORS} "
        f"table-limit={search.table_limit}"
    )
    if table.reordering != "none":
        features[REORDERING.name] = (
            f"{ini.REORDERING} num-features={REORDERING_SCORES} "
            f"type={_REORDERING_TYPES[table.reordering]}-msd-bidirectional-fe-allff {_FACTORS} "
            f"path={folder}{REORDERING_TABLE}"
        )
    for name in of_words(system.parts):
        features[name.upper()] = f"{ini.LANGUAGE_MODEL} factor=0 path={folder}{name}.arpa.gz"
    return features


def _configuration(system: System, folder: str) -> str:
    search, weights = system.design.search, system.design.weights
    features = _feature_lines(system, folder)
    sections: dict[str, list[object]] = {
        "input-factors": [0],
        "mapping": ["0 T 0"],
        "distortion-limit": [search.distortion_limit],
        "max-phrase-length": [search.max_phrase_length],
        "search-algorithm": [1],
        "cube-pruning-pop-limit": [search.pop_limit],
        "feature": [f"{line} name={name}" for name, line in features.items()],
        "weight": [f"{name}= {' '.join(map(repr, weights[name]))}" for name in features],
    }
    return "\n".join(
        f"[{title}]\n" + "".join(f"{line}\n" for line in lines) for title, lines in sections.items()
    )
