"""Aligning raw text, and telling it from tokenized text."""

import re
from collections.abc import Sequence

from mtcore.corpus.encoded import encode
from mtcore.corpus.preparing import learn_steps, prepare_text, tokenize_text
from mtcore.corpus.text import Text, text_of_stream
from mtcore.mapreduce.engine import Engine
from mtcore.models.align.model.stored import SIDES
from mtcore.models.align.settings import AlignSettings
from mtcore.models.align.train.training import align_corpus
from storage.artifacts.artifact import Artifact
from storage.fs import files

_SAMPLE_LINES, _SAMPLE_BYTES = 500, 1 << 18
_RAW_SHARE = 0.2
# Punctuation that touches a word, as no abbreviation's does, or a clause of a script with no spaces
_UNCUT = re.compile(
    r"[^\W\d_][,!?)”»。、，](?:\s|$)|[^\W\d_]{3}\.\s*$|(?:^|\s)[(\"“«„][^\W\d_]"
    r"|[\u3040-\u30ff\u4e00-\u9fff]{12}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{25}"
)


def looks_raw(text: Text) -> bool:
    """By its first lines."""
    size = min(_SAMPLE_LINES, _SAMPLE_BYTES * text.lines // max(text.size, 1) + 1)
    lines = [line for line in text.read(0, size).to_strings() if line.strip()]
    return sum(bool(_UNCUT.search(line)) for line in lines) > _RAW_SHARE * len(lines)


def align_raw(
    engine: Engine,
    texts: Sequence[Text],
    languages: Sequence[str | None],
    out: str,
    settings: AlignSettings,
) -> Artifact:
    """Cut both sides into tokens as `train` does, and align those."""
    with engine.output(out):
        steps, stages, corpora = {}, {}, []
        for side, text, language in zip(SIDES, texts, languages, strict=True):
            cut, learned, cased = (f"{side}-{name}" for name in ("tokens", "text", "cased-tokens"))
            stages[cut] = tokenize_text(engine, side, text, language, files.join(out, cut))
            steps[learned] = learn_steps(engine, side, stages[cut], files.join(out, learned))
            stages[cased] = prepare_text(
                engine, f"cased {side}", text, steps[learned], files.join(out, cased)
            )
            corpora.append(encode(engine, text_of_stream(stages[cased].text)))
        return align_corpus(engine, corpora[0], corpora[1], out, settings, steps | stages)
