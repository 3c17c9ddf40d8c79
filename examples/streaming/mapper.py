#!/usr/bin/env python3
"""A streaming mapper that prints each word with a count of one."""

import sys

for line in sys.stdin:
    for word in line.split():
        sys.stdout.write(f"{word}\t1\n")
