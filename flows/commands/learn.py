"""The `learn` tool."""

import logging
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.flags.base import OptionalInputs, Url
from mtcore.corpus.parameters import FieldParameters
from storage.errors import UsageError

if TYPE_CHECKING:
    from mtcore.translator.translator import Translator

log = logging.getLogger("mtflows")


class Parameters(FieldParameters):
    """Teach a system new pairs, in place. One call is one lesson, which --undo takes back."""

    model: Url = Field(title="System", description="A system, or a folder of versions.")
    bitext: OptionalInputs = Field(
        [], description="The pairs: PO, MO, XLIFF, TMX, CSV, TSV, JSONL or Parquet."
    )
    columns: tuple[int, int] | None = Field(
        None, description="The source's and the target's columns in a TSV file, from 1."
    )
    encoding: str = Field("utf-8", description="Of the input.")
    undo: bool = Field(
        False,
        description="Take back the latest lesson, or the one that --lesson or --bitext names.",
    )
    lesson: int | None = Field(None, ge=1, description="With --undo: a lesson's number.")
    list: bool = Field(False, description="Print each lesson's number, time, size and first pair.")

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if self.list == bool(self.bitext or self.undo):
            raise ValueError("Give --bitext to teach, --undo to take a lesson back, or --list")
        if self.lesson and (self.bitext or not self.undo):
            raise ValueError("--lesson goes with --undo, and without --bitext")
        if min(self.columns or [1]) < 1:
            raise ValueError("--columns are counted from 1")
        return self


EXAMPLE = "mtflows learn --model runs/en-de --bitext corrections.po"


def run(parameters: Parameters) -> None:
    from mtcore.translator.translator import Translator

    translator = Translator(parameters.model)
    if parameters.list:
        _list(translator)
    elif parameters.undo:
        number = _taught_by(parameters, translator) if parameters.bitext else parameters.lesson
        number, pairs = translator.undo(number)
        log.info("Took back lesson %d, of %s.", number, _counted(pairs))
    else:
        number, pairs = translator.learn(_pairs(parameters, translator))
        log.info("Learned %s as lesson %d.", _counted(pairs), number)


def _pairs(parameters: Parameters, translator: "Translator") -> list[tuple[str, str]]:
    from mtcore.formats.pairs import described, read_pairs

    tagged = translator.source.has_marks
    found = read_pairs(
        parameters.bitext, translator.languages, parameters.encoding, parameters.choice(), tagged
    )
    if found.left_out:
        log.info("Left out: %s.", described(found.left_out))
    return found.pairs


def _taught_by(parameters: Parameters, translator: "Translator") -> int:
    from mtcore.translator.lessons.exporting import read_lessons

    pairs, lessons = _pairs(parameters, translator), read_lessons(translator.system.artifact)
    if numbers := [number for number, lesson in lessons.items() if lesson.pairs == pairs]:
        return numbers[-1]
    raise UsageError(
        f"No lesson has just the pairs of {', '.join(parameters.bitext)}. Find its number with "
        "--list, and give --undo --lesson N."
    )


def _list(translator: "Translator") -> None:
    from mtcore.translator.lessons.exporting import read_lessons, time_of

    for number, lesson in read_lessons(translator.system.artifact).items():
        first = (" ".join(side.split()) for side in lesson.pairs[0])
        print(number, time_of(lesson).isoformat(), len(lesson.pairs), *first, sep="\t")


def _counted(pairs: int) -> str:
    return "1 pair" if pairs == 1 else f"{pairs:,} pairs"
