"""Two gettext catalogues.

approved.po has generated English messages with their German. new.po has others, untranslated.
"""

import itertools
import random
from pathlib import Path

from translate.storage.pypo import pofile

# English, and the German article, singular and plural.
THINGS = [
    ("file", "die", "Datei", "Dateien"), ("table", "die", "Tabelle", "Tabellen"),
    ("folder", "den", "Ordner", "Ordner"), ("key", "den", "Schlüssel", "Schlüssel"),
    ("image", "das", "Bild", "Bilder"), ("document", "das", "Dokument", "Dokumente"),
    ("message", "die", "Nachricht", "Nachrichten"), ("report", "den", "Bericht", "Berichte"),
    ("account", "das", "Konto", "Konten"), ("template", "die", "Vorlage", "Vorlagen"),
]  # fmt: skip
ACTIONS = [
    ("open", "öffnen"), ("save", "speichern"), ("delete", "löschen"), ("copy", "kopieren"),
    ("read", "lesen"), ("rename", "umbenennen"), ("check", "prüfen"), ("send", "senden"),
]  # fmt: skip
QUALITIES = [("", ""), ("new ", "neue"), ("old ", "alte"), ("empty ", "leere"), ("last ", "letzte")]
SENTENCES = [
    ("Could not {do} {it}.", "Konnte {it} nicht {do}."),
    ('Could not {do} {it} "%s".\n', "Konnte {it} »%s« nicht {do}.\n"),
    ("Do you want to {do} {it}?", "Möchten Sie {it} {do}?"),
    ("Do you want to {do} {it} in %s?", "Möchten Sie {it} in %s {do}?"),
    ("Please {do} {it}.", "Bitte {it} {do}."),
]
NEW_MESSAGES = 6


def messages() -> list[tuple[list[str], list[str]]]:
    """Each has one text in either language, or a singular and a plural."""
    made = []
    for (thing, article, one, many), (do, tun) in itertools.product(THINGS, ACTIONS):
        for (quality, adjective), (english, german) in itertools.product(QUALITIES, SENTENCES):
            inflected = adjective and adjective + ("n " if article == "den" else " ")
            source = english.format(do=do, it=f"the {quality}{thing}")
            made.append(([source], [german.format(do=tun, it=f"{article} {inflected}{one}")]))
        sources = [f"Could not {do} %d {thing}{ending}." for ending in ("", "s")]
        made.append((sources, [f"Konnte %d {noun} nicht {tun}." for noun in (one, many)]))
    random.Random(0).shuffle(made)
    return made


def write(path: Path, entries: list[tuple[list[str], list[str]]]) -> None:
    catalogue = pofile()
    catalogue.updateheader(add=True, Language="de", Plural_Forms="nplurals=2; plural=(n != 1);")
    for sources, targets in entries:
        entry = catalogue.addsourceunit(sources)
        entry.target = targets
        entry.settypecomment("c-format", "%" in sources[0])
    path.write_bytes(bytes(catalogue))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    made = messages()
    new = [*made[: NEW_MESSAGES - 1], next(each for each in made[NEW_MESSAGES:] if each[0][1:])]
    write(folder / "approved.po", [each for each in made if each not in new])
    write(folder / "new.po", [(sources, [""] * len(sources)) for sources, _ in new])
