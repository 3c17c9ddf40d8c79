"""The stage that converts a pretrained model for CTranslate2, and stores it as a system's base."""

import contextlib
import json
import logging
import mmap
import re
import shutil
import struct
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mtcore.mapreduce.engine import Engine
from mtcore.search.neural import network
from mtcore.search.neural.pieces import cutter_of
from mtcore.training.base.fetching import CONVERTED, Pretrained, fetch, require
from mtcore.training.base.framing import Languages, family_of, framing_of
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.errors import InputError, MtflowsError, UsageError
from storage.fs import files

# Those of the source and the target, under the names that Transformers, OPUS-MT and Argos use.
_TOKENIZERS = [
    ("source.spm", "target.spm"),
    *[(name, name) for name in ("spiece.model", "sentencepiece.bpe.model", "sentencepiece.model")],
    ("tokenizer.json", "tokenizer.json"),
]
_SIDES = ("source", "target")


def stored_base(
    engine: Engine, name: str, languages: Sequence[str | None], to_fine_tune: bool, out: str
) -> tuple[Pretrained, Artifact]:
    """The model of this name or folder, and the base that is made of it."""
    source, target = languages
    if not (source and target):
        raise UsageError("--base must know the languages. Give --source-lang and --target-lang.")
    model = fetch(name)
    if to_fine_tune and model.is_converted:
        raise UsageError(
            f"{name} is converted already, and so cannot be fine-tuned. Give the original model, "
            "or leave out --effort high."
        )
    return model, convert(engine, model, (source, target), out)


def convert(engine: Engine, model: Pretrained, languages: Languages, out: str) -> Artifact:
    return engine.stage(
        "base",
        out,
        kind=network.KIND,
        version=network.VERSION,
        parameters={"languages": list(languages), "name": model.name},
        inputs=[model.fingerprint()],
        build=lambda draft: write_base(draft, model, languages),
    )


def write_base(draft: Draft, model: Pretrained, languages: Languages) -> None:
    """Nothing is stored until the converted model has loaded."""
    tokenizers = next(
        (p for p in _TOKENIZERS if all((model.folder / n).is_file() for n in p)), None
    )
    if tokenizers is None:
        raise InputError(
            f"{model.name} has no tokenizer. Put the original model's source.spm and target.spm, "
            "spiece.model, sentencepiece.bpe.model or tokenizer.json in its folder."
        )
    with tempfile.TemporaryDirectory(prefix="mtflows-") as scratch, reading(model):
        folder = Path(scratch, "model")
        (_copy if model.is_converted else _convert)(model, folder)
        for name in tokenizers:
            shutil.copyfile(model.folder / name, folder / name)
        vocabularies = [_vocabulary(folder, side) for side in _SIDES]
        pieces = set(json.loads((folder / vocabularies[0]).read_bytes()))
        framing, task = framing_of(model, pieces, languages)
        cut = cutter_of(tokenizers[0], (folder / tokenizers[0]).read_bytes())
        framing.before.extend(piece for word in task.split() for piece in cut(word))
        if Pretrained(model.name, folder).settings("config.json").get("add_source_eos"):
            framing.after.clear()
        state_bytes = _prepare_attention(folder / CONVERTED)
        _try(folder)
        for path in sorted(folder.iterdir()):
            with path.open("rb") as file:
                files.write_from(file, draft.data(path.name))
        draft.statistics |= {
            "name": model.name,
            "family": family_of(pieces),
            "framing": framing._asdict(),
            "tokenizers": list(tokenizers),
            "vocabularies": vocabularies,
            "state_bytes": state_bytes,
            "bytes": (folder / CONVERTED).stat().st_size,
        }


@contextlib.contextmanager
def reading(model: Pretrained) -> Iterator[None]:
    """The libraries raise errors of many kinds for a damaged file."""
    try:
        yield
    except (MtflowsError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"{model.name} could not be loaded as a translation model: {reason}. If a file of it "
            f"is damaged, remove {model.folder} and fetch it again."
        ) from error


@contextlib.contextmanager
def quiet_transformers() -> Iterator[None]:
    require("torch", "transformers")
    from transformers.utils import logging as theirs

    level, had_bars = theirs.get_verbosity(), theirs.is_progress_bar_enabled()
    theirs.set_verbosity(logging.ERROR)
    theirs.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        theirs.set_verbosity(level)
        if had_bars:
            theirs.enable_progress_bar()


def _convert(model: Pretrained, folder: Path) -> None:
    with quiet_transformers():
        from ctranslate2.converters import TransformersConverter

        class Converter(TransformersConverter):
            def load_model(self, model_class: Any, path: str, **options: Any) -> Any:
                """Transformers would give random values to the weights that a folder lacks."""
                loaded, report = model_class.from_pretrained(
                    path, output_loading_info=True, **options
                )
                if lacking := [key for key in report["missing_keys"] if "positions" not in key]:
                    raise ValueError(f"it lacks {len(lacking)} weights, such as {min(lacking)}")
                return loaded

            def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
                """M2M100's lists its languages only if its files name them as special tokens."""
                tokenizer = super().load_tokenizer(*arguments, **options)
                ids = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})
                tokenizer.get_vocab = lambda: ids
                return tokenizer

        Converter(str(model.folder)).convert(str(folder), quantization="int8")


def _copy(model: Pretrained, folder: Path) -> None:
    folder.mkdir()
    for pattern in (CONVERTED, "config.json", "*_vocabulary.json", "*_vocabulary.txt"):
        for path in model.folder.glob(pattern):
            shutil.copyfile(path, folder / path.name)


def _vocabulary(folder: Path, side: str) -> str:
    """The name of its file. CTranslate2 once wrote lines of text, where it now writes JSON."""
    stem = "shared" if any(folder.glob("shared_vocabulary.*")) else side
    path = folder / f"{stem}_vocabulary.json"
    if not path.exists():
        lines = path.with_suffix(".txt").read_bytes().decode().removesuffix("\n").split("\n")
        path.write_text(json.dumps([line.removesuffix("\r") for line in lines]))
        path.with_suffix(".txt").unlink()
    return path.name


def _prepare_attention(path: Path) -> int:
    """Make the model return the attention that links words best: the mean over the heads of its
    last layer but one (Garg et al. 2019). Gives the bytes of the decoder's state for one piece.

    In model.bin, a variable is its name and a zero, its rank (1 byte), its dimensions (4 each), its
    type (1), its size (4) and its value. No converter's option sets these two.
    """
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        layers = len(set(re.findall(rb"decoder/layer_(\d+)/", data)))
        widths = re.findall(rb"layer_norm/gamma\0\x01(....)", data, re.DOTALL)
        if not (layers and widths):
            raise ValueError("it has no decoder")
        for name, value in ("layer", -min(layers, 2)), ("heads", 0):
            key = f"decoder/alignment_{name}\0\0".encode()
            if (at := data.find(key)) >= 0:
                struct.pack_into("<h", data, at + len(key) + 5, value)
    return 2 * 4 * layers * struct.unpack("<I", widths[0])[0]


def _try(folder: Path) -> None:
    import ctranslate2

    translator = ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=1)
    translator.translate_batch([[network.END]], beam_size=1, max_decoding_length=2)
