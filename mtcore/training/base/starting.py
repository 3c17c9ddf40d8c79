"""What a system with a base starts from when it has no corpus, or no dev set."""

import contextlib
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from mtcore.corpus import rawtext
from mtcore.corpus.bitext import Bitext, Languages
from mtcore.corpus.text import text_of
from mtcore.mapreduce.engine import Engine
from mtcore.search.neural.options import STITCHING, StitchingScores
from mtcore.search.weights import Weights
from mtcore.text.steps.chain import CURRENT
from mtcore.text.tokens import TEXT, plain
from mtcore.text.usage import Usage
from mtcore.translator.confidence import CONSTANT
from mtcore.translator.system import Design
from storage.artifacts.artifact import Artifact

# With no corpus, the language models have little say, and only the drafts show what to trust.
_WEIGHTS: Weights = {
    "LM0": [0.1],
    "LM1": [0.0],
    "WordPenalty0": [0.0],
    STITCHING.name: list(
        StitchingScores(*STITCHING.weights)._replace(unseen_words=-0.4, unseen=-0.4)
    ),
}
_CONFIDENCE = {
    CONSTANT: 75.0,
    "draft's surprise": -58.1,
    "doubt, with a base": -32.2,
    "untranslated": -9.5,
}


def with_base(design: Design, has_corpus: bool) -> Design:
    """Before any tuning."""
    # Drafts leave the search less to find, and their scores lie further apart.
    search = replace(design.search, pop_limit=100, beam=15.0)
    if has_corpus:
        return replace(design, search=search)
    return Design(_WEIGHTS, search, _CONFIDENCE)


def empty_corpus(engine: Engine, languages: Languages) -> Bitext:
    """One placeholder and its copy, so that there are tables for lessons to add to."""
    source, target = (text_of(engine, [plain(TEXT)], "No corpus") for _ in languages)
    return Bitext(source, target, languages, Counter())


@contextlib.contextmanager
def sparing_warnings(has_corpus: bool) -> Iterator[None]:
    """The estimators would say that the corpus is too small, which is no news if there is none."""

    def is_news(record: logging.LogRecord) -> bool:
        return has_corpus or "Kneser-Ney" not in record.getMessage()

    logging.getLogger("mtflows").addFilter(is_news)
    try:
        yield
    finally:
        logging.getLogger("mtflows").removeFilter(is_news)


def blank_steps(engine: Engine, side: str, language: str | None, out: str) -> Artifact:
    """Text steps that know nothing of how the language is written."""
    return engine.stage(
        f"text steps {side}",
        out,
        kind=rawtext.KIND,
        version=rawtext.VERSION,
        parameters={"language": language, "steps": CURRENT},
        inputs=[],
        build=lambda draft: rawtext.write_usage(draft, Usage()),
    )
