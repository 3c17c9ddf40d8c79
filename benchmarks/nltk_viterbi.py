"""Parses with NLTK's ViterbiParser. The peer's Python runs this file, so it imports none of ours.

Arguments: an exported grammar, and a file of sentences in that grammar's terminals. Prints the
log10 probability of each best parse, a tab, and the CPU seconds that the parse took.
"""

import math
import sys
import time
from pathlib import Path

from nltk.grammar import CFG, Nonterminal, ProbabilisticProduction
from nltk.parse import ViterbiParser


def main(grammar: str, sentences: str) -> None:
    rows = [line.split("\t") for line in Path(grammar).read_text("utf-8").split("\n")[1:-1]]
    for line in Path(sentences).read_text("utf-8").split("\n")[:-1]:
        terminals = line.split(" ")
        # NLTK tries every rule on every span. Leaving out the other words' rules spares it that.
        rules = [
            ProbabilisticProduction(
                Nonterminal(parent),
                [children] if kind == "word" else list(map(Nonterminal, children.split(" "))),
                prob=float(probability),
            )
            for kind, parent, children, probability in rows
            if kind == "rule" or children in terminals
        ]
        parser = ViterbiParser(CFG(Nonterminal("ROOT"), rules), max_time=None)
        started = time.process_time()
        tree = next(parser.parse(terminals), None)
        score = -math.inf if tree is None else math.log10(tree.prob())
        print(score, time.process_time() - started, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
