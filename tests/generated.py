"""A small generated German-English corpus.

Its grammar has what a phrase-based system must learn: words that depend on their neighbours,
one word for two, and a verb that moves.
"""

import random
from collections.abc import Iterator

# The gender of each noun picks the form of its article and adjective.
_ACTORS = [
    ("Hund", "m", "dog"), ("Katze", "f", "cat"), ("Kind", "n", "child"), ("Mann", "m", "man"),
    ("Frau", "f", "woman"), ("Pferd", "n", "horse"), ("Lehrer", "m", "teacher"),
    ("Ärztin", "f", "doctor"), ("Mädchen", "n", "girl"), ("Vogel", "m", "bird"),
    ("Busfahrer", "m", "bus driver"), ("Köchin", "f", "cook"),
]  # fmt: skip
_THINGS = [
    ("Ball", "m", "ball"), ("Blume", "f", "flower"), ("Buch", "n", "book"), ("Hut", "m", "hat"),
    ("Tasche", "f", "bag"), ("Fahrrad", "n", "bicycle"), ("Schlüssel", "m", "key"),
    ("Zeitung", "f", "newspaper"), ("Segelboot", "n", "sailing boat"), ("Brief", "m", "letter"),
]  # fmt: skip
_ADJECTIVES = [
    ("klein", "small"), ("groß", "big"), ("schwarz", "black"), ("weiß", "white"),
    ("schön", "beautiful"), ("braun", "brown"), ("nass", "wet"), ("neu", "new"),
]  # fmt: skip
_VERBS = [
    ("sieht", "gesehen", "sees", "seen"), ("findet", "gefunden", "finds", "found"),
    ("trägt", "getragen", "carries", "carried"), ("sucht", "gesucht", "looks for", "looked for"),
    ("holt", "geholt", "fetches", "fetched"), ("versteckt", "versteckt", "hides", "hidden"),
]  # fmt: skip
_MOTIONS = [("läuft", "runs"), ("springt", "jumps"), ("schläft", "sleeps"), ("wartet", "waits")]
_PLACES = [
    ("im Garten", "in the garden"), ("am Strand", "on the beach"), ("im Park", "in the park"),
    ("auf der Wiese", "in the meadow"), ("vor dem Haus", "in front of the house"),
    ("in Berlin", "in Berlin"),
]  # fmt: skip
# By whether the noun is definite, and by its gender; "a" is the masculine as an object.
_FORMS = {
    True: {"m": ("der", "e"), "a": ("den", "en"), "f": ("die", "e"), "n": ("das", "e")},
    False: {"m": ("ein", "er"), "a": ("einen", "en"), "f": ("eine", "e"), "n": ("ein", "es")},
}


def sentence_pairs(count: int, seed: int, tokenized: bool = False) -> Iterator[tuple[str, str]]:
    """German sentences with their English. Tokenized ones are lowercase."""
    chance = random.Random(seed)
    for _ in range(count):
        source, target = _sentence(chance)
        if tokenized:
            yield f"{source.lower()} .", f"{target.lower()} ."
        else:
            yield f"{source[0].upper()}{source[1:]}.", f"{target[0].upper()}{target[1:]}."


def _sentence(chance: random.Random) -> tuple[str, str]:
    subject = _noun_phrase(chance, _ACTORS, is_object=False)
    thing = _noun_phrase(chance, _THINGS + _ACTORS, is_object=True)
    place = chance.choice([("", "")] * len(_PLACES) + _PLACES)
    present, past, does, done = chance.choice(_VERBS)
    motion = chance.choice(_MOTIONS)
    source, target = chance.choice(
        [
            ([motion[0], place[0]], [motion[1], place[1]]),
            ([present, thing[0], place[0]], [does, thing[1], place[1]]),
            (["hat", thing[0], past], ["has", done, thing[1]]),
        ]
    )
    return " ".join([subject[0], *source]).strip(), " ".join([subject[1], *target]).strip()


def _noun_phrase(
    chance: random.Random, nouns: list[tuple[str, str, str]], is_object: bool
) -> tuple[str, str]:
    noun, gender, english = chance.choice(nouns)
    definite = chance.random() < 0.5
    article, ending = _FORMS[definite]["a" if is_object and gender == "m" else gender]
    if chance.random() < 0.5:
        stem, adjective = chance.choice(_ADJECTIVES)
        noun, english = f"{stem}{ending} {noun}", f"{adjective} {english}"
    return f"{article} {noun}", f"{'the' if definite else 'a'} {english}"
