"""Finds a pretrained model's files, in a folder or on the Hugging Face Hub, and checks its kind."""

import importlib.util
import json
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from mtcore.search.neural.network import INSTALL
from storage.artifacts.manifest import fingerprint
from storage.errors import InputError, MtflowsError

MODEL_TYPES = ("marian", "m2m_100", "t5")  # as Transformers names them; NLLB is an m2m_100
CONVERTED = "model.bin"
EXAMPLE = "such as Helsinki-NLP/opus-mt-en-de"

_SMALL_FILES = ["*.json", "*.spm", "*.model", "*vocabulary.txt"]
# A repository may hold its weights in several forms. The first that it has is fetched.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin", CONVERTED]
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class Pretrained(NamedTuple):
    """A model in a local folder. `name` is what the user calls it."""

    name: str
    folder: Path

    @property
    def is_converted(self) -> bool:
        return (self.folder / CONVERTED).is_file()

    def settings(self, file: str) -> dict[str, Any]:
        """One of its JSON files, which is empty if the model lacks it."""
        path = self.folder / file
        try:
            found = json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise InputError(f"{path} is damaged: {error}. Fetch the model again.") from error
        return found if isinstance(found, dict) else {}

    def small_files(self) -> list[Path]:
        """Its settings and its tokenizer."""
        return [path for each in _SMALL_FILES for path in self.folder.glob(each)]

    def fingerprint(self) -> str:
        paths = self.small_files()
        paths += next(filter(None, (list(self.folder.glob(each)) for each in _WEIGHTS)), [])
        return fingerprint([(path.name, _digest(path)) for path in sorted(paths)])


def _digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while data := file.read(1 << 22):
            digest.update(data)
    return digest.hexdigest()


def require(*modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise MtflowsError(f"--base needs {' and '.join(missing)}. {INSTALL}")


def fetch(name: str) -> Pretrained:
    """A model of a kind that can be run. Its weights are fetched only once that is known."""
    require("ctranslate2", "sentencepiece", "tokenizers")
    path = Path(name).expanduser()
    if path.is_dir():
        model = Pretrained(name, path.absolute())
        _check_kind(model)
    elif path.exists() or not _HUB_NAME.fullmatch(name):
        raise InputError(
            f"--base {name} is not a folder. Give a model's folder, or its name on the Hugging "
            f"Face Hub, {EXAMPLE}."
        )
    else:
        model = Pretrained(name, _download(name, ["config.json"]))
        _check_kind(model, has_all_files=False)
        logging.getLogger("mtflows").info("Fetching %s, which has a licence of its own.", name)
        _download(name, _SMALL_FILES)
        for weights in _WEIGHTS:
            if any(_download(name, [weights]).glob(weights)):
                break
    if not any(any(model.folder.glob(weights)) for weights in _WEIGHTS):
        raise InputError(f"{name} has no weights: it needs model.safetensors or pytorch_model.bin.")
    return model


def _check_kind(model: Pretrained, has_all_files: bool = True) -> None:
    config = model.settings("config.json")
    kind = config.get("model_type")
    if "auto_map" in config or "auto_map" in model.settings("tokenizer_config.json"):
        raise InputError(
            f"{model.name} needs code of its own to run, and mtflows runs no code that comes with "
            f"a model. Choose another, {EXAMPLE}."
        )
    if model.is_converted or (config and kind is None and not has_all_files):
        return
    if kind is None:
        raise InputError(
            f"{model.name} holds no model: it has neither Transformers' config.json nor "
            f"CTranslate2's {CONVERTED}."
        )
    if kind not in MODEL_TYPES:
        raise InputError(
            f"{model.name} is a model of type '{kind}', which is no translation model that mtflows "
            f"can run. Give a Marian (OPUS-MT), M2M100, NLLB or T5 model, {EXAMPLE}."
        )


def _download(name: str, patterns: list[str]) -> Path:
    """The Hub's client checks each file's size, and gives it its name only when it is whole."""
    require("huggingface_hub")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import huggingface_hub
    from huggingface_hub import errors

    try:
        return Path(
            huggingface_hub.snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*")
        )
    except Exception as error:  # The errors of its HTTP client come through as they are.
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(cause, errors.GatedRepoError) or status == 403:
            reason = "the Hugging Face Hub refuses access to it. Check its name and your HF_TOKEN"
        elif status in (401, 404) or isinstance(cause, errors.HFValidationError):
            reason = f"no folder or model on the Hugging Face Hub has that name. Give one {EXAMPLE}"
        else:
            detail = str(cause or error).strip().partition("\n")[0].rstrip(".")
            reason = f"the Hugging Face Hub could not be reached ({detail}). Try again"
        raise InputError(
            f"--base {name} was not found: {reason}, or give a model's folder."
        ) from error
