"""The parameters of every run. One model gives flags, TOML keys, a form and Python keywords."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from storage.errors import UsageError

SIZE_PATTERN = r"^\s*\d+(\.\d+)?\s*([kKmMgGtT]i?)?[bB]?\s*$"


def _absolute(url: str) -> str:
    from storage.fs.files import absolute

    return absolute(url)


def listed(value: Any) -> Any:
    """One value stands for a list of it."""
    return value if isinstance(value, list | tuple) else [value]


def suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=0.75)
    return f" Did you mean {close[0]}?" if close else ""


Url = Annotated[str, Field(min_length=1), AfterValidator(_absolute)]
Inputs = Annotated[list[Url], Field(min_length=1), BeforeValidator(listed)]
OptionalInputs = Annotated[list[Url], BeforeValidator(listed)]


class CheckedParameters(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
        protected_namespaces=(),
    )

    @field_validator("encoding", check_fields=False)
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            " ".encode(name)
        except LookupError:
            raise ValueError("is not a known text encoding. Try utf-8, cp1252 or utf-16") from None
        return name

    @classmethod
    def respelled(cls, flag: re.Match[str], spell: Callable[[str], str] = str) -> str:
        """The parameter for a flag, whose name is the first group. Other flags stay as they are."""
        name = flag[1].replace("-", "_")
        return spell(name) if name in cls.model_fields else flag[0]

    @classmethod
    def checked(
        cls,
        values: Mapping[str, Any],
        spell: Callable[[str], str] = str,
        places: Mapping[str, str] = {},
    ) -> Self:
        """Raises a UsageError, in which `spell` gives each parameter the name that its user knows.

        Validators write their messages with flags, such as --dev-source. `places` says where
        some of the values were written.
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems, missing = [], []
            for each in error.errors():
                reason = each["msg"].removeprefix("Value error, ").removesuffix(".")
                reason = re.sub(r"--([\w-]+)", lambda flag: cls.respelled(flag, spell), reason)
                if each.get("ctx", {}).get("pattern") == SIZE_PATTERN:
                    reason = "Give a size, such as 500MB or 2GB"
                name = str(each["loc"][0]) if each["loc"] else ""
                if each["type"] == "missing":
                    missing.append(spell(name))
                elif each["type"] == "extra_forbidden":
                    hint = suggestion(name, cls.model_fields)
                    problems.append(f"There is no parameter {name}.{hint}")
                else:
                    given = f"{places.get(name) or spell(name)} {each['input']!r}: " if name else ""
                    problems.append(f"{given}{reason}.")
            needed = [f"This needs {', '.join(missing)}."] if missing else []
            raise UsageError(" ".join(needed + problems[:1])) from None


class RunParameters(CheckedParameters):
    # Whether the runner locks `out` for the whole run, and clears old builds from it afterwards.
    claims_output: ClassVar[bool] = True

    out: Url = Field(title="Output folder", description="A new folder, or that of an earlier run.")
    workers: int | None = Field(
        None,
        ge=1,
        le=1024,
        title="Workers",
        description="Parallel workers on this machine. Default: its cores.",
    )
    memory: str | None = Field(
        None, pattern=SIZE_PATTERN, title="Memory", description="For each worker, such as 1GB."
    )
    scheduler: str | None = Field(
        None, title="Dask scheduler", description="The address of a running cluster to use."
    )
    scratch: Url | None = Field(
        None,
        title="Scratch folder",
        description="For spilled data. Every worker must reach it. Default: within the output.",
    )
    encoding: str = Field("utf-8", title="Encoding", description="Of the input, such as cp1252.")
