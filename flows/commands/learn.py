"""The `learn` tool."""

import logging
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.flags.base import OptionalInputs, Url
from mtcore.corpus.parameters import FieldParameters, SourceFiles, TargetFiles
from storage.errors import UsageError

if TYPE_CHECKING:
    from mtcore.text.message import Message
    from mtcore.translator.lessons.summary import Lesson
    from mtcore.translator.translator import Translator

_MOST_SHOWN = 20  # of the waiting terms, and of the faults

log = logging.getLogger("mtflows")


class Parameters(FieldParameters):
    """Teach a system new pairs, in place. One call is one lesson, which --undo takes back."""

    model: Url = Field(title="System", description="A system, or a folder of versions.")
    bitext: OptionalInputs = Field(
        [], description="The pairs: PO, MO, XLIFF, TMX, CSV, TSV, JSONL or Parquet."
    )
    source_files: SourceFiles = Field([])
    target_files: TargetFiles = Field([])
    columns: tuple[int, int] | None = Field(
        None, description="The source's and the target's columns in a TSV file, from 1."
    )
    encoding: str = Field("utf-8", description="Of the input.")
    carry_over: bool = Field(
        False, description="Use the lesson's new terms in other sentences, even after one pair."
    )
    dry_run: bool = Field(False, description="Say what the lesson would change, and store nothing.")
    undo: bool = Field(
        False,
        description="Take back the latest lesson, or the one that --lesson or --bitext names.",
    )
    lesson: int | None = Field(None, ge=1, description="With --undo: a lesson's number.")
    list: bool = Field(False, description="Print each lesson's number, time, size and first pair.")

    @property
    def has_pairs(self) -> bool:
        return bool(self.bitext or self.source_files)

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if bool(self.source_files) != bool(self.target_files) or (
            self.source_files and self.bitext
        ):
            raise ValueError("Give both --source-files and --target-files, and no --bitext")
        if self.list == bool(self.has_pairs or self.undo):
            raise ValueError("Give --bitext to teach, --undo to take a lesson back, or --list")
        if self.lesson and (self.has_pairs or not self.undo):
            raise ValueError("--lesson goes with --undo, and without --bitext")
        if (self.carry_over or self.dry_run) and (self.undo or self.list):
            raise ValueError("--carry-over and --dry-run go with --bitext, and without --undo")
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
        number = _taught_by(parameters, translator) if parameters.has_pairs else parameters.lesson
        lesson = translator.undo(number)
        log.info("Took back lesson %d, of %s.", lesson.number, _counted(lesson.pairs))
        _tell(lesson, "now")
    else:
        pairs, dry_run = _pairs(parameters, translator), parameters.dry_run
        lesson = translator.learn(pairs, parameters.carry_over, dry_run)
        if not lesson.is_new:
            log.info("Nothing is new: lesson %d has this already.", lesson.number)
        elif dry_run:
            log.info("Nothing was stored. This would teach %s.", _counted(lesson.pairs))
        else:
            log.info("Learned %s as lesson %d.", _counted(lesson.pairs), lesson.number)
        _tell(lesson, "would" if dry_run else "now")


def _tell(lesson: "Lesson", when: str) -> None:
    changed = [f"{x.source}: {x.old or '(unknown)'} → {x.new or '(unknown)'}" for x in lesson.terms]
    waiting = [f"{each.source}: {each.old} → {each.new}" for each in lesson.waiting]
    faults = [
        f"{each.source!r} → {each.target!r}: {', '.join(each.flags)}" for each in lesson.faults
    ]
    if not changed:
        log.info("No term changes in other sentences.")
    _section(f"Other sentences {when} translate these terms differently:", changed, len(changed))
    _section("These carry over after a second sentence that agrees, or with --carry-over:", waiting)
    _section(
        "These pairs fail a check, so they change no other sentence. One that is flagged "
        "'placeholder' is not served either:",
        faults,
    )


def _section(title: str, lines: list[str], most: int = _MOST_SHOWN) -> None:
    more = [f"and {len(lines) - most:,} more"] * (len(lines) > most)
    if lines:
        log.info("%s", "\n  ".join([title, *lines[:most], *more]))


def _pairs(parameters: Parameters, translator: "Translator") -> list["Message"]:
    from mtcore.formats.pairs import described, read_pairs

    tagged = translator.source.has_marks
    reading = translator.languages, parameters.encoding
    if parameters.source_files:
        from mtcore.corpus.paired.reading import read_file_pairs

        found = read_file_pairs(parameters.source_files, parameters.target_files, *reading, tagged)
    else:
        found = read_pairs(parameters.bitext, *reading, parameters.choice(), tagged)
    if found.left_out:
        log.info("Left out: %s.", described(found.left_out))
    return found.messages


def _taught_by(parameters: Parameters, translator: "Translator") -> int:
    pairs = [(each.text, each.translation) for each in _pairs(parameters, translator)]
    lessons = translator.lessons()
    if numbers := [each.number for each in lessons if [pair[:2] for pair in each.pairs] == pairs]:
        return numbers[-1]
    given = ", ".join(parameters.bitext or parameters.target_files)
    raise UsageError(
        f"No lesson has just the pairs of {given}. Find its number with --list, "
        "and give --undo --lesson N."
    )


def _list(translator: "Translator") -> None:
    for lesson in translator.lessons():
        first = (" ".join(side.split()) for side in lesson.pairs[0][:2])
        print(lesson.number, lesson.time.isoformat(), len(lesson.pairs), *first, sep="\t")


def _counted(pairs: int) -> str:
    return "1 pair" if pairs == 1 else f"{pairs:,} pairs"
