"""A segment with line breaks, as one line of a text.

Each break becomes two characters of white space, so that every tokenizer takes it for a space and
the translation memory can still give the segment back as it was stored.
"""


def to_line(segment: str) -> str:
    return segment.replace("\r", "\r\t").replace("\n", "\r ")


def from_line(line: str) -> str:
    return line.replace("\r ", "\n").replace("\r\t", "\r")
