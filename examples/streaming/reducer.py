#!/usr/bin/env python3
"""A streaming reducer, or combiner, that adds up the counts of each word."""

import itertools
import operator
import sys

records = (line.split("\t") for line in sys.stdin)
for word, group in itertools.groupby(records, operator.itemgetter(0)):
    sys.stdout.write(f"{word}\t{sum(int(count) for _, count in group)}\n")
