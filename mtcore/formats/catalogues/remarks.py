"""What a catalogue records of a machine's translation."""

from collections.abc import Sequence

from mtcore.text.message import Answer

TOOL = "mtflows"


def weakest(answers: Sequence[Answer]) -> Answer:
    """The least confident of a message's forms, with the flags of them all."""
    flags = dict.fromkeys(flag for answer in answers for flag in answer.flags)
    return min(answers, key=lambda answer: answer.confidence)._replace(flags=tuple(flags))
