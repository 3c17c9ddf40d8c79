"""Hadoop's properties, which are given with -D."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mtcore.toolkit.jobs.hadoop.spellings import class_name
from mtcore.toolkit.jobs.job import JobSettings
from mtcore.toolkit.sort.order import KeyField, separator_bytes
from storage.errors import UsageError

# Each property that takes effect, with its default and its older names.
PROPERTIES: dict[str, tuple[str, ...]] = {
    "mapreduce.job.reduces": ("1", "mapred.reduce.tasks"),
    "mapreduce.job.maps": ("0", "mapred.map.tasks"),
    "mapreduce.task.timeout": ("600000", "mapred.task.timeout"),
    "mapreduce.map.maxattempts": ("4", "mapred.map.max.attempts"),
    "mapreduce.reduce.maxattempts": ("4", "mapred.reduce.max.attempts"),
    "stream.non.zero.exit.is.failure": ("true",),
    "stream.map.input.ignoreKey": ("",),
    "stream.map.input.field.separator": ("\t",),
    "stream.map.output.field.separator": ("\t",),
    "stream.num.map.output.key.fields": ("1",),
    "stream.reduce.input.field.separator": ("\t",),
    "stream.reduce.output.field.separator": ("\t",),
    "stream.num.reduce.output.key.fields": ("1", "stream.num.reduce.output.fields"),
    "mapreduce.map.output.key.field.separator": ("\t", "map.output.key.field.separator"),
    "mapreduce.partition.keypartitioner.options": ("", "mapred.text.key.partitioner.options"),
    "num.key.fields.for.partition": ("0",),
    "mapreduce.job.output.key.comparator.class": ("", "mapred.output.key.comparator.class"),
    "mapreduce.partition.keycomparator.options": ("", "mapred.text.key.comparator.options"),
    "mapreduce.input.keyvaluelinerecordreader.key.value.separator": (
        "\t",
        "key.value.separator.in.input.line",
    ),
    "textinputformat.record.delimiter": ("\n",),
    "mapreduce.output.textoutputformat.separator": ("\t", "mapred.textoutputformat.separator"),
    "mapreduce.output.fileoutputformat.compress": ("false", "mapred.output.compress"),
    "mapreduce.output.fileoutputformat.compress.codec": ("", "mapred.output.compression.codec"),
}
# The older names of what a task is told about itself.
_TASK_PROPERTIES = {
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.task.id": "mapred.tip.id",
    "mapreduce.task.attempt.id": "mapred.task.id",
    "mapreduce.task.partition": "mapred.task.partition",
    "mapreduce.task.ismap": "mapred.task.is.map",
    "mapreduce.map.input.file": "map.input.file",
}
_CURRENT = {old: name for name, (_, *older) in PROPERTIES.items() for old in older}
# Any other name is the user's own, or only tunes a cluster.
_HADOOP_PREFIXES = (
    *("mapreduce.", "mapred.", "stream.", "textinputformat.", "fixedlengthinputformat."),
    *("map.output.key.", "reduce.output.key.", "total.order.partitioner.", "aggregator."),
    *("aggregate.max.", "sequencefile.filter.", "xmlinput.", "fs.default", "io.skip."),
)
# These tune or label a Hadoop cluster, and can't change a job's result.
_HARMLESS = (
    *("*.name", "*.queuename", "*.priority", "*.tags", "*.memory.*", "*.vcores", "*.java.opts"),
    *("*.speculative*", "*.io.sort.*", "*.shuffle.*", "*.slowstart.*", "*.running.*", "*.jvm.*"),
    *("*.log.level", "*.counters.*", "*.ubertask.*", "*.tasktracker.*", "*.child.ulimit"),
    *("*.map.output.compress*", "*.compress.map.output", "*.compress.type", "*.compression.type"),
    *("*.local.dir", "*.system.dir", "*.temp.dir", "stream.tmpdir", "*.create.symlink"),
    *("stream.jobconf.truncate.limit", "*.committer.algorithm.version"),
)
_POSITION = r"([1-9][0-9]{0,8})"
_KEY_OPTION = re.compile(
    rf"-k{_POSITION}(?:\.{_POSITION})?[nr]*(?:,([0-9]{{1,9}})(?:\.([0-9]{{1,9}}))?[nr]*)?"
)


class Properties:
    """The values given with -D. One of Hadoop's own that would have no effect is refused."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._values = {_CURRENT.get(name, name): value for name, value in given.items()}
        for name in self._values:
            if name.startswith(_HADOOP_PREFIXES) and not _accepted(name):
                raise UsageError(
                    f"The property {name} is not supported. Leave it out, or use --env to pass "
                    "it to your commands."
                )

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def text(self, name: str) -> str:
        return self._values.get(name, PROPERTIES[name][0])

    def separator(self, name: str) -> bytes:
        return separator_bytes(self.text(name), f"The property {name}")

    def number(self, name: str, minimum: int = 0) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", self.text(name)) or int(self.text(name)) < minimum:
            raise UsageError(
                f"The property {name} must be a whole number of at least {minimum}, "
                f"not {self.text(name)!r}."
            )
        return int(self.text(name))

    def flag(self, name: str) -> bool:
        if self.text(name).lower() not in ("true", "false"):
            raise UsageError(f"The property {name} must be true or false, not {self.text(name)!r}.")
        return self.text(name).lower() == "true"

    def key_fields(self, name: str) -> tuple[KeyField, ...]:
        """Options like those of `sort`. A key with no letters of its own takes -n and -r."""
        options = re.sub(r"-k\s+", "-k", self.text(name)).split()
        shared = "".join(option for option in options if re.fullmatch("-[nr]+", option))
        fields = []
        for option in [each for each in options if not re.fullmatch("-[nr]+", each)] or ["-k1"]:
            if not (match := _KEY_OPTION.fullmatch(option)):
                raise UsageError(
                    f"The property {name} has {option!r}, but takes only -n, -r and keys such as "
                    "-k1,2 or -k2.3,2nr, whose fields count from 1."
                )
            first, first_byte, last, last_byte = (int(number or 0) for number in match.groups())
            letters = re.sub("[^nr]", "", option) or shared
            span = first, first_byte or 1, last, last_byte
            fields.append(KeyField(*span, numeric="n" in letters, reverse="r" in letters))
        return tuple(fields)

    def fill_in(self, settings: JobSettings) -> JobSettings:
        """The settings, with the properties' values for those that are at their defaults."""
        attempts = [f"mapreduce.{phase}.maxattempts" for phase in ("map", "reduce")]
        values: dict[str, Any] = {
            "reducers": self.number("mapreduce.job.reduces"),
            "maps": self.number("mapreduce.job.maps") or None,
            "timeout": self.number("mapreduce.task.timeout") / 1000,
            "attempts": max((self.number(n, 1) for n in attempts if n in self), default=4),
            "input_separator": self.text(
                "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
            ),
            "output_separator": self.text("mapreduce.output.textoutputformat.separator"),
            "compress": self.flag("mapreduce.output.fileoutputformat.compress"),
        }
        codec = self.text("mapreduce.output.fileoutputformat.compress.codec")
        if values["compress"] and class_name(codec) not in ("", "GzipCodec"):
            raise UsageError(f"The output codec {codec} is not supported. Use GzipCodec.")
        unset = JobSettings()
        left = {k: v for k, v in values.items() if getattr(settings, k) == getattr(unset, k)}
        return replace(settings, **left)


def as_environment(properties: Mapping[str, str]) -> dict[str, str]:
    """Properties as a command finds them: under each of their names, with underscores for dots."""
    environment = {}
    for given, value in properties.items():
        name = _CURRENT.get(given, given)
        for spelling in (name, *PROPERTIES.get(name, ())[1:], _TASK_PROPERTIES.get(name, name)):
            environment[re.sub(r"[^0-9A-Za-z]", "_", spelling)] = value
    return environment


def _accepted(name: str) -> bool:
    return name in PROPERTIES or any(fnmatch.fnmatchcase(name, pattern) for pattern in _HARMLESS)
