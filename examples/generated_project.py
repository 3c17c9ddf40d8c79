"""Write the demo's project: python generated_project.py FOLDER

Its server has gettext catalogues and its web app has JSON, in German and Spanish. All messages are
generated, and a few in each file have no translation.
"""

import itertools
import json
import random
import sys
from pathlib import Path

from translate.storage.pypo import pofile

LANGUAGES = ("en", "de", "es")
# In each language, with the place of an adjective.
THINGS = [
    ("the {}file", "die {}Datei", "el archivo{}"),
    ("the {}table", "die {}Tabelle", "la tabla{}"),
    ("the {}image", "das {}Bild", "la imagen{}"),
    ("the {}document", "das {}Dokument", "el documento{}"),
    ("the {}message", "die {}Nachricht", "el mensaje{}"),
    ("the {}account", "das {}Konto", "la cuenta{}"),
]
QUALITIES = [("", "", ""), ("current ", "aktuelle ", " actual"), ("local ", "lokale ", " local")]
ACTIONS = [
    ("open", "öffnen", "abrir"),
    ("save", "speichern", "guardar"),
    ("delete", "löschen", "eliminar"),
    ("copy", "kopieren", "copiar"),
    ("check", "prüfen", "comprobar"),
    ("send", "senden", "enviar"),
]
SERVER = [
    ("Could not {do} {it}.", "Konnte {it} nicht {do}.", "No se pudo {do} {it}."),
    ("Could not {do} {it} in %s.", "Konnte {it} in %s nicht {do}.", "No se pudo {do} {it} en %s."),
]
WEB = [
    ("Do you want to {do} {it}?", "Möchten Sie {it} {do}?", "¿Quiere {do} {it}?"),
    ("You can {do} {it} here.", "Sie können {it} hier {do}.", "Puede {do} {it} aquí."),
]
MISSING = 3


def messages(sentences: list[tuple[str, str, str]]) -> list[dict[str, str]]:
    """Each by its language."""
    made = [
        {
            language: sentence.format(do=action, it=thing.format(quality))
            for language, sentence, action, thing, quality in zip(LANGUAGES, *parts, strict=True)
        }
        for parts in itertools.product(sentences, ACTIONS, THINGS, QUALITIES)
    ]
    random.Random(0).shuffle(made)
    return made


def catalogue(language: str) -> bytes:
    written = pofile()
    written.updateheader(add=True, Language=language, Plural_Forms="nplurals=2; plural=(n != 1);")
    for at, message in enumerate(messages(SERVER)):
        entry = written.addsourceunit(message["en"])
        entry.target = message[language] if at >= MISSING else ""
        entry.settypecomment("c-format", "%" in message["en"])
    return bytes(written)


def keyed(language: str) -> bytes:
    texts = [(f"prompt{at}", message[language]) for at, message in enumerate(messages(WEB))]
    kept = texts if language == "en" else texts[MISSING:]
    return f"{json.dumps(dict(kept), ensure_ascii=False, indent=2)}\n".encode()


def main(folder: Path) -> None:
    contents = {f"server/po/{language}.po": catalogue(language) for language in LANGUAGES[1:]}
    contents |= {f"web/locales/{language}/app.json": keyed(language) for language in LANGUAGES}
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
