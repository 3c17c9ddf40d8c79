"""Fill what is missing in a project, a language at a time, and list what a person should read."""

import contextlib
import logging
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import xxhash

from mtcore.formats.document import File
from mtcore.formats.entries import Foreign
from mtcore.formats.table import THAT_WORK
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.observer import Observer, Work
from mtcore.projects import review
from mtcore.projects.conventions import own_language
from mtcore.projects.finding import Found, find_targets
from mtcore.projects.layouts import LANGUAGE
from mtcore.projects.parameters import LocalizeParameters
from mtcore.projects.record import NAME as RECORD
from mtcore.projects.record import FileRecord, read_record, write_record
from mtcore.projects.review import Report
from mtcore.projects.targets import Given, Opened, machine_notes, open_target
from mtcore.projects.tree import Tree
from mtcore.text.message import Answer, Message, Translate
from mtcore.translator.lessons.folder import FOLDER as LESSONS
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint
from storage.artifacts.output import whole_builds
from storage.errors import InputError, MtflowsError, UsageError
from storage.fs import files

# Raise it when a run would make something else of the same project.
REVISION = 2

log = logging.getLogger("mtflows")


class Localized(NamedTuple):
    """`failures` are messages. The languages in `unchanged` needed no work."""

    review: Artifact
    found: Found
    failures: list[str]
    unchanged: list[str]


def localize(engine: Engine, asked: LocalizeParameters) -> Localized:
    tree = Tree(asked.project)
    found = find_targets(tree, asked.source_lang, asked.target_lang, asked.files, asked.exclude)
    for layout in found.layouts:
        log.info("Found %s", layout)
    with engine.output(asked.out):
        run = _Run(engine, asked, tree, found)
        for number, language in enumerate(found.targets, 1):
            with _titled(engine, language, number, len(found.targets)):
                run.take(language)
        return Localized(run.finish(), found, list(run.failures), run.unchanged)


class _Run:
    def __init__(self, engine: Engine, asked: LocalizeParameters, tree: Tree, found: Found) -> None:
        self.engine, self.asked, self.tree, self.found = engine, asked, tree, found
        self.record, self.glossaries = read_record(tree), {}
        self.earlier, self.systems = _earlier(asked.out)
        self.has_record = tree.check(RECORD)
        self.reports: dict[str, Report] = {}
        self.failures: dict[str, None] = {}
        self.unchanged: list[str] = []
        # The hash of each file as each settled language read it, and what our writes made of those.
        self.read: dict[str, dict[str, str]] = {}
        self.written: dict[tuple[str, str], str] = {}
        self.gone = [path for path in self.record if not files.exists(tree.url(path))]
        if asked.glossary:
            from mtcore.projects.glossaries import glossaries_of

            languages = asked.source_lang, list(found.targets)
            self.glossaries = glossaries_of(asked.glossary, *languages, asked.encoding)

    @contextlib.contextmanager
    def _alone(self, language: str, subject: str = "") -> Iterator[None]:
        """A failure in here costs nothing else."""
        try:
            yield
        except Foreign:
            pass
        except MtflowsError as error:
            self.read.pop(language, None)
            told = str(error).replace(self.tree.url(""), "").replace(THAT_WORK, "Mend the file.")
            self.failures[subject + told] = None

    def take(self, language: str) -> None:
        targets, stored = self.found.targets[language], dict[str, File | None]()
        self.read[language] = hashes = dict[str, str]()
        # What a run writes is in UTF-8, whatever the encoding of its source.
        encodings = {own.source: self.asked.encoding for own in targets if own.source}
        encodings |= {path: "utf-8" for own in targets for path in (own.wording, own.path) if path}
        for path, encoding in encodings.items():
            with self._alone(language):
                stored[path] = self.tree.read(path, encoding)
                hashes[path] = _hash(stored[path])
        before = self.earlier.get(language, Report([]))
        if language in self.read and before.state == self._state(language):
            rows = [x._replace(status=review.UNREVIEWED) if x.is_new else x for x in before.rows]
            self.reports[language] = before._replace(rows=rows)
            self.unchanged.append(language)
            return
        opened = self._opened(language, stored, before)
        self.reports[language] = report = self._fill(language, opened)
        report.rows.extend(row for each in opened for row in each.rows)

    def _opened(
        self, language: str, stored: dict[str, File | None], before: Report
    ) -> list[Opened]:
        targets, answers = self.found.targets[language], _answers_by_file(before)
        moved = machine_notes(self.record[path] for path in self.gone)

        def opened() -> list[Opened]:
            found = []
            for target in targets:
                old = stored.get(target.path)
                old = None if old and old.is_blank else old
                source = stored.get(target.source) if target.source else old
                # The last review list stands in for a record that nobody has committed.
                is_recorded = self.has_record and target.format.kind != "bilingual"
                listed = {} if is_recorded else answers.get(target.path, {})
                # A header may say zh where the name says zh_TW. Its plural forms still hold.
                is_named = old and target.format.kind == "bilingual" and own_language(old.data)
                languages = self.asked.source_lang, None if is_named else target.tag
                record = self.record.get(target.path, FileRecord())
                with self._alone(language):
                    if source and target.path in stored:
                        known = record, moved, listed, stored.get(target.wording or "")
                        found.append(open_target(Given(target, source, old, languages, *known)))
            return found

        first = opened()
        # Only now is it known which keys are gone, and so may have been renamed.
        moved.update(lost := {note.pair: note for each in first for note in each.lost})
        return opened() if lost else first

    def _fill(self, language: str, opened: list[Opened]) -> Report:
        from mtcore.projects import systems

        asked, pairs = self.asked, systems.approved_pairs(opened)
        languages, wanted, reason = (asked.source_lang, language), opened, ""
        if not asked.base and (reason := systems.objection(pairs, _missing(opened), languages)):
            # A project's messages may be enough for more messages, though not for its manual.
            wanted = [each for each in opened if each.given.target.format.kind != "page"]
            if not _missing(wanted) or systems.objection(pairs, _missing(wanted), languages):
                self._save(language, [x for x in opened if x.given.target.path in self.record], {})
                return Report([], len(pairs), f"left alone: {reason}" if _missing(opened) else "")
            reason = f"pages left alone: {reason}"
        missing = _missing(wanted)
        translate: Translate = _nothing
        changed: dict[str, bytes] = {}
        with self._alone(language, f"{language}: "):
            if missing or language in self.systems:
                self.systems[language] = systems.train_language(
                    self.engine,
                    pairs,
                    out=files.join(asked.out, language),
                    source_lang=asked.source_lang,
                    target_lang=language,
                    base=asked.base and asked.base.replace(LANGUAGE, language),
                    glossary=self.glossaries[language].url if language in self.glossaries else None,
                    encoding=asked.encoding,
                )
            if missing:
                translate = systems.translating(self.engine, self.systems[language], missing)
            for each in wanted:
                with self._alone(language):
                    if (data := each.fill(translate, asked.min_confidence)) is not None:
                        changed[each.given.target.path] = data
        self._save(language, opened, changed)
        return Report([], len(pairs), reason)

    def _save(self, language: str, opened: Sequence[Opened], changed: dict[str, bytes]) -> None:
        """The record is written first, with the notes of both the old files and the new.

        So after a kill at any moment, no machine's translation can pass for a person's.
        """
        if self.asked.dry_run:
            self.read.pop(language, None)
            return
        by_path = {each.given.target.path: each for each in opened}
        for path in changed:
            own = self.record.setdefault(path, FileRecord())
            own.notes = own.notes | by_path[path].record.notes
        if changed:
            write_record(self.tree, self.record)
        for path, each in by_path.items():
            rows, each.rows = each.rows, [row for row in each.rows if not row.is_new]
            with self._alone(language):
                if path in changed:
                    self._write(path, each.given.stored, changed[path])
                self.record[path], each.rows = each.record, rows
        write_record(self.tree, self.record)

    def _write(self, path: str, before: File | None, data: bytes) -> None:
        if _hash(self.tree.read(path)) != _hash(before):
            raise InputError(f"{path} was changed during the run, so it is left alone. Run again.")
        if not (before and before.data == data):
            self.tree.write(path, data)
            self.written[path, _hash(before)] = _hash(File(path, data))

    def _state(self, language: str) -> str:
        """A fingerprint of all that a language's result rests on."""
        asked, targets, hashes = self.asked, self.found.targets[language], self.read[language]
        for path in hashes:
            for _ in self.found.targets:
                hashes[path] = self.written.get((path, hashes[path]), hashes[path])
        noted = [list(self.record.get(x.path, FileRecord()).lines(x.path)) for x in targets]
        lessons = files.sizes(files.join(asked.out, language, LESSONS))
        settings = asked.source_lang, asked.base, asked.min_confidence, asked.encoding
        return fingerprint(
            REVISION, targets, hashes, noted, lessons, settings, self.glossaries.get(language)
        )

    def finish(self) -> Artifact:
        asked = self.asked
        if not (
            asked.dry_run or asked.target_lang or asked.files or asked.exclude or self.failures
        ):
            for path in self.gone:
                if not files.exists(self.tree.url(path)):
                    del self.record[path]
            write_record(self.tree, self.record)
        reports = {
            language: report._replace(state=self._state(language) if language in self.read else "")
            for language, report in self.reports.items()
        }

        def build(draft: Draft) -> None:
            review.store_reports(draft, reports)
            draft.parts.update(self.systems)
            rows = [row for report in reports.values() for row in report.rows]
            draft.statistics |= Counter(row.status for row in rows)
            draft.statistics["contents"] = fingerprint(rows)

        # Languages are skipped one by one, so the stage as a whole always runs.
        return self.engine.stage(
            "review list",
            asked.out,
            kind=review.KIND,
            version=review.VERSION,
            parameters={"project": asked.project, "dry_run": asked.dry_run},
            inputs=[uuid.uuid4().hex],
            build=build,
        )


def _earlier(out: str) -> tuple[dict[str, Report], dict[str, Artifact]]:
    """The last run's reports and systems. What is damaged is only made again."""
    if not (newest := next(iter(whole_builds(out).items()), None)):
        return {}, {}
    if (kind := newest[1]["kind"]) != review.KIND:
        raise UsageError(f"{out} holds an artifact of kind '{kind}'. Choose another --out.")
    artifact = Artifact.open(out, review.KIND, review.VERSION)
    reports, systems = dict[str, Report](), dict[str, Artifact]()
    with contextlib.suppress(OSError, ValueError, TypeError):
        reports = review.reports_of(artifact)
    if artifact.parameters["dry_run"]:
        # What it would have written is not in the project, unless a person has put it there.
        for language, report in reports.items():
            reports[language] = report._replace(rows=[x for x in report.rows if not x.is_new])
    for language in artifact.parts:
        try:
            systems[language] = artifact.part(language, None)
        except MtflowsError:
            reports.pop(language, None)
    return reports, systems


def _answers_by_file(report: Report) -> dict[str, dict[tuple[str, str, str], Answer]]:
    found: dict[str, dict[tuple[str, str, str], Answer]] = {}
    for row in report.rows:
        if row.is_new or row.status == review.UNREVIEWED:
            flags = tuple(filter(None, row.flags.split(",")))
            answer = Answer("", row.origin, row.confidence, flags)  # type: ignore[arg-type]
            found.setdefault(row.file, {})[row.key, row.plural, row.translation] = answer
    return found


def _missing(opened: Sequence[Opened]) -> list[Message]:
    return [message for each in opened for message in each.missing]


def _hash(file: File | None) -> str:
    return xxhash.xxh3_128_hexdigest(file.data) if file and not file.is_blank else ""


def _nothing(messages: Sequence[Message]) -> list[Answer]:
    """For a language that lacks only texts with no words, which are copied."""
    return [Answer("") for _ in messages]


@contextlib.contextmanager
def _titled(engine: Engine, language: str, number: int, total: int) -> Iterator[None]:
    outer = engine.run.observer
    outer.step(number, total, f"Localizing {language}")
    engine.run.observer = _Titled(outer, language)
    try:
        yield
    finally:
        engine.run.observer = outer


class _Titled(Observer):
    """Names a language's stages for it. The steps of its training are not those of the run."""

    def __init__(self, outer: Observer, language: str) -> None:
        self._outer, self._title = outer, f"{language}: "

    def stage(self, name: str, work: Work) -> Artifact:
        return self._outer.stage(self._title + name, work)

    def step(self, number: int, total: int, title: str) -> None:
        log.info("  %s%s", self._title, title)

    def progress(self, label: str, done: int, total: int) -> None:
        self._outer.progress(self._title + label, done, total)
