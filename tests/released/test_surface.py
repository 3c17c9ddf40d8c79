"""All that a release offered to programs is still offered."""

import json
import re
from pathlib import Path

import pytest

from flows import catalog
from tests.released.surface import describe_command, describe_name, parameter_models, public

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_what_it_took(cli, command):
    old, new = RELEASED["commands"][command], describe_command(dict(parameter_models())[command])
    flags = set(re.findall(r"--[\w-]+", cli(*command.split(), "--help").out))
    assert flags >= ({"--quiet", "--direct", "--config"} if command in catalog.FLOWS else set())
    for name, field in old.items():
        assert field.get("positional") or "--" + name.rstrip("_").replace("_", "-") in flags
        assert set(field.get("choices", [])) <= set(new[name].get("choices", [])), name
    assert having(new, "positional")[: len(having(old, "positional"))] == having(old, "positional")
    assert set(having(new, "required")) <= set(having(old, "required"))


def having(fields, fact):
    return [name for name, field in fields.items() if field.get(fact)]


@pytest.mark.parametrize("name", RELEASED["python"])
def test_a_public_name_takes_the_calls_that_it_took(name):
    new = describe_name(public(name))
    for member, old in RELEASED["python"][name].items():
        if old is None or member == "unpacks as":
            assert new[member] == old, member
        else:
            assert takes_the_same_calls(old, new[member]), (member, old, new[member])


def takes_the_same_calls(old, new):
    def still_there(parameter, among):
        return parameter in among or parameter + "=" in among

    by_place = [each for each in old if not each.startswith("*")]
    by_name = [each.removeprefix("*, ") for each in new]
    added = [each for each in by_name if each not in [one.removeprefix("*, ") for one in old]]
    return (
        all(still_there(each, new[at : at + 1]) for at, each in enumerate(by_place))
        and all(still_there(each.removeprefix("*, "), by_name) for each in old)
        and all(each.endswith("=") or each.startswith("*") for each in added)
    )
