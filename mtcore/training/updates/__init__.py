"""`train --update`: find the pairs that a system has not seen, and add them to it."""
