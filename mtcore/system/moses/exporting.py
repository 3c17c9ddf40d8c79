"""Writes a system as a folder that Moses decodes with."""

import logging
from collections.abc import Iterable

from mtcore.lm.formats.exporting import arpa_text
from mtcore.phrases.exporting import escape, export_phrases, export_reordering
from mtcore.phrases.table import REORDERING_SCORES, PhraseTable
from mtcore.system.artifact import PHRASE_SCORES, REORDERING, System
from mtcore.system.moses import ini
from storage.artifacts.artifact import Artifact
from storage.errors import UsageError
from storage.fs import files

INI, PHRASE_TABLE, REORDERING_TABLE = "moses.ini", "phrase-table.gz", "reordering-table.gz"
_REORDERING_TYPES = {"word": "wbe", "hierarchical": "hier"}
_FACTORS = "input-factor=0 output-factor=0"

log = logging.getLogger("mtflows")


def export_moses(artifact: Artifact, to: str) -> None:
    """moses.ini is written last, so a folder that has one is whole."""
    system, to = System.open(artifact), files.absolute(to)
    table = PhraseTable.open(system.parts["phrases"])
    contents: dict[str, Iterable[files.Buffer]] = {PHRASE_TABLE: export_phrases(table.artifact)}
    if table.reordering != "none":
        contents[REORDERING_TABLE] = export_reordering(table.artifact)
    for index in _word_models(system):
        contents[f"lm{index}.arpa.gz"] = map(escape, arpa_text(system.parts[f"lm{index}"]))
    if taken := sorted(files.children(to).keys() & {INI, *contents}):
        raise UsageError(f"{to} already has {', '.join(taken)}. Choose another --to, or empty it.")

    # Moses can't read a path with a space, and takes a relative one from where it is run.
    is_portable = files.is_local(to) and not set(to) & set(" \t#=")
    if not is_portable:
        log.warning("%s names its files without their folder. Run Moses from inside it.", INI)
    omissions = left_out(system)
    for omission in omissions:
        log.warning("Left out of the export: %s.", omission)
    for name, pieces in contents.items():
        files.write_pieces(files.join(to, name), pieces)
    comments = "".join(f"# Left out: {omission}.\n" for omission in omissions)
    text = comments + _configuration(system, table, f"{to}/" if is_portable else "")
    files.write_bytes(files.join(to, INI), text.encode())


def left_out(system: System) -> list[str]:
    """What the system does that Moses will not."""
    omissions = [
        f"LM{index}, a language model of {view}. The other weights were tuned with it: tune again"
        for index, view in enumerate(system.views)
        if view != "words"
    ]
    if system.design.search.rewrite_unknown:
        omissions.append("splitting unknown words, or replacing them by known forms")
    if "source-text" in system.parts:
        omissions.append("tokenizing and truecasing, so give Moses text that has had both")
    return omissions


def _word_models(system: System) -> list[int]:
    return [index for index, view in enumerate(system.views) if view == "words"]


def _configuration(system: System, table: PhraseTable, folder: str) -> str:
    search = system.design.search
    features = {f"{penalty}0": penalty for penalty in ini.PENALTIES}
    features[PHRASE_SCORES] = (
        f"{ini.PHRASES} num-features={table.score_count} path={folder}{PHRASE_TABLE} {_FACTORS} "
        f"table-limit={search.table_limit}"
    )
    if table.reordering != "none":
        features[REORDERING] = (
            f"{ini.REORDERING} num-features={REORDERING_SCORES} "
            f"type={_REORDERING_TYPES[table.reordering]}-msd-bidirectional-fe-allff {_FACTORS} "
            f"path={folder}{REORDERING_TABLE}"
        )
    for index in _word_models(system):
        features[f"LM{index}"] = f"{ini.LANGUAGE_MODEL} factor=0 path={folder}lm{index}.arpa.gz"
    weights = system.design.weights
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
