"""How often translations lose a negation that their reference has, by lists of words.

python -m benchmarks.negation --set runs/en-de reference.po --set runs/en-fr test.en test.fr

Each set is a system from English, and then one file of pairs or a source file and a target file.
The lists serve only to measure. They miss some ways to negate, so read what --show prints.
"""

import argparse
import re

from benchmarks.learning import chrf, pairs_of
from benchmarks.measure import print_table
from mtflows import Translator

NEGATIONS = {
    "en": r"\b(not|no|cannot|never|none|nothing|unable)\b|n['’]t\b",
    "de": r"\b(nicht|kein|nie\b|niemals|ohne|nein|weder|un(gültig|bekannt|möglich|zulässig))",
    "fr": r"\b(pas|aucune?|non|impossible|jamais|sans|rien|ni|introuvable)\b|\bn(e |').*\bplus\b",
    "ja": "せん|ない|なかっ|なし|なく|ず|無|不|未|非",
}
FLAGS = {"negation", "omission"}


def judged(system: str, files: list[str], show: bool) -> list[object]:
    translator, pairs = Translator(system), pairs_of(files)
    language = str(translator.languages[1])[:2]
    in_source, in_target = (re.compile(NEGATIONS[each], re.I).search for each in ("en", language))
    rows = list(zip(pairs, translator.best(source for source, _ in pairs), strict=True))
    negated = [(pair, own) for pair, own in rows if in_source(pair[0]) and in_target(pair[1])]
    lost = [(pair, own) for pair, own in negated if not in_target(own.text)]
    equal = [own for pair, own in rows if own.text == pair[1]]
    for (source, _), own in lost if show else ():
        print(repr(source), repr(own.text), *own.flags, sep="\n  ")
    return [
        system,
        f"{chrf([own.text for _, own in rows], pairs):.2f}",
        f"{len(lost)} of {len(negated)}",
        sum("negation" in own.flags for _, own in lost),
        f"{sum(not FLAGS.isdisjoint(own.flags) for own in equal)} of {len(equal)}",
        f"{sum(not FLAGS.isdisjoint(translator.check(*pair)) for pair in pairs) / len(pairs):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", nargs="+", action="append", required=True)
    parser.add_argument("--show", action="store_true", help="Print each loss.")
    given = parser.parse_args()
    rows = [judged(system, files, given.show) for system, *files in given.set]
    header = ["System", "chrF", "Lost", "Of those flagged", "Equal yet flagged"]
    print_table([*header, "References flagged"], rows)


if __name__ == "__main__":
    main()
