"""Hadoop streaming's spellings: its options, and the classes that we stand in for."""

import re
from collections.abc import Mapping

from storage.errors import UsageError

OPTIONS = {
    "-input": "--input",
    "-output": "--out",
    "--output": "--out",
    "-mapper": "--mapper",
    "-reducer": "--reducer",
    "-combiner": "--combiner",
    "-numReduceTasks": "--reducers",
    "-inputformat": "--input-format",
    "-outputformat": "--output-format",
    "-partitioner": "--partitioner",
    "-cmdenv": "--env",
    "-file": "--file",
    "-files": "--file",
    "-cacheFile": "--file",
    "-archives": "--archive",
    "-cacheArchive": "--archive",
    "-D": "--property",
    "-jobconf": "--property",
}
COMMA_SEPARATED = {"-input", "-files", "-archives"}
# Hadoop lets these take several words, as a shell makes of `-file *.py`.
SEVERAL_WORDS = {"-input", "-file"}
REFUSED = {
    "-libjars": "There is no Java here.",
    "-inputreader": "Use --input-format.",
    "-io": "Commands exchange lines of text.",
    "-conf": "Give each property with -D, or in the file of --config.",
    "-additionalconfspec": "Give each property with -D, or in the file of --config.",
    "-fs": "Give each input and the output as a full URL.",
    "-dfs": "Give each input and the output as a full URL.",
    "-jt": "Use --scheduler for a cluster.",
    "-lazyOutput": "Every part file is written, empty or not.",
    "-background": "Run the command in the background of your shell.",
    "-mapdebug": "A failure is reported with the end of the command's standard error.",
    "-reducedebug": "A failure is reported with the end of the command's standard error.",
}

INPUT_FORMATS = {
    "TextInputFormat": "text",
    "KeyValueTextInputFormat": "key-value",
    "SequenceFileInputFormat": "sequence",
    "SequenceFileAsTextInputFormat": "sequence",
    "cells": "cells",
}
OUTPUT_FORMATS = {
    "TextOutputFormat": "text",
    "SequenceFileOutputFormat": "sequence",
    "cells": "cells",
}
PARTITIONERS = {
    "HashPartitioner": "hash",
    "KeyFieldBasedPartitioner": "key-fields",
    "TotalOrderPartitioner": "total-order",
}


def rewrite_arguments(argv: list[str]) -> list[str]:
    """A command line with Hadoop's options turned into ours."""
    rewritten: list[str] = []
    words = argv[::-1]
    while words:
        option = words.pop()
        if option in REFUSED:
            raise UsageError(f"Hadoop's option {option} is not supported. {REFUSED[option]}")
        if option.startswith("--output=") or re.match(r"-D.+=", option):
            option, value = ("-D", option[2:]) if option[1] == "D" else option.split("=", 1)
            words.append(value)
        if option not in OPTIONS:
            rewritten += [] if option == "-verbose" else [option]
            continue
        if not words:
            raise UsageError(f"{option} needs a value.")
        values = [words.pop()]
        while option in SEVERAL_WORDS and words and not words[-1].startswith("-"):
            values.append(words.pop())
        if option in COMMA_SEPARATED:
            values = [part for value in values for part in _at_commas(value) if part]
        rewritten += [f"{OPTIONS[option]}={value}" for value in values]
    return rewritten


def _at_commas(value: str) -> list[str]:
    """As in Hadoop, a comma between braces belongs to a pattern."""
    parts, depth = [""], 0
    for character in value:
        depth = max(depth + (character == "{") - (character == "}"), 0)
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def class_name(name: str) -> str:
    """The last part of the name of one of Hadoop's own classes. Any other name stays whole."""
    return name.rpartition(".")[2] if re.fullmatch(r"org\.apache\.hadoop\.[\w.]+", name) else name


def choose(flag: str, name: str, classes: Mapping[str, str]) -> str:
    """Our name for a choice that is given by that name, or by Hadoop's class."""
    chosen = classes.get(class_name(name), name)
    if chosen not in classes.values():
        names = ", ".join(dict.fromkeys([*classes.values(), *classes]))
        raise UsageError(f"{flag} {name} is not supported. Choose from {names}.")
    return chosen


def command_of(role: str, given: str | None) -> str | None:
    """The command to run, or None if the lines just pass on."""
    if given is None or class_name(given) in ("IdentityMapper", "IdentityReducer"):
        return None
    if re.fullmatch(r"(org|com|edu|net)(\.[a-z]\w*)+\.[A-Z][\w$]*", given):
        raise UsageError(
            f"The {role} {given} is a Java class, which can't run here. Give a command."
        )
    return given
