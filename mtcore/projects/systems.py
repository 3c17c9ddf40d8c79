"""A language's system, trained on the translations that the project has approved."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from pydantic import PrivateAttr

from mtcore.corpus.bitext import Bitext, scan_messages
from mtcore.corpus.paired.reading import in_this_process
from mtcore.corpus.paired.sentences import learn_alignment, sentence_pairs
from mtcore.formats.languages import Languages
from mtcore.mapreduce.engine import Engine
from mtcore.projects.targets import Opened
from mtcore.text.languages import same_language
from mtcore.text.message import Answer, Message, Translate
from mtcore.training.base.starting import sparing_warnings
from mtcore.training.chain import train
from mtcore.training.parameters import TrainParameters
from mtcore.translator.decoding import room_for
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import Artifact
from storage.errors import InputError

LEAST_PAIRS = 50
# Of the words to translate, if there are enough to judge by: the share that the pairs must have.
_LEAST_KNOWN, _ENOUGH_WORDS = 0.5, 200
# A translation has at most this share of its letters in words of the source language.
_MOST_SHARED = 0.8
_PAIRS_A_TASK, _MESSAGES_A_TASK = 20_000, 500
_WORD = re.compile(r"[^\W\d_]{2,}")


class _Parameters(TrainParameters):
    """Those of `train`, with messages in place of its files."""

    _pairs: Sequence[Message] = PrivateAttr(default=())

    @property
    def may_lack_corpus(self) -> bool:
        return True

    @property
    def has_corpus(self) -> bool:
        return bool(self._pairs)

    def read(self, engine: Engine, tagged: bool = True, **options: object) -> Bitext:
        name, starts = f"The approved {self.target_lang}", range(0, len(self._pairs), _PAIRS_A_TASK)
        tasks = [(name, self._pairs[start : start + _PAIRS_A_TASK]) for start in starts]
        return scan_messages(engine, _as_given, tasks, (self.source_lang, self.target_lang))


def _as_given(messages: Sequence[Message], left_out: Counter[str]) -> Sequence[Message]:
    return messages


def approved_pairs(opened: Sequence[Opened]) -> list[Message]:
    """Tools put the source in place of a missing translation, so a copied sentence is no pair."""
    pairs = [pair for each in opened for pair in each.pairs if pair.text.strip()]
    if pages := [each.pages for each in opened if each.pages]:
        model = learn_alignment(in_this_process, pages, lambda both: both)
        pairs += chain.from_iterable(sentence_pairs(both, model, Counter()) for both in pages)
    return [
        pair._replace(line=0)
        for pair in pairs
        if pair.text != pair.translation or len(_WORD.findall(pair.text)) < 4
    ]


def objection(pairs: Sequence[Message], missing: Sequence[Message], languages: Languages) -> str:
    """Why a system that has only these pairs should not translate, if it should not."""
    count = f"{len(pairs):,} approved translation(s)"
    if len(pairs) < LEAST_PAIRS:
        return f"{count} are too few to learn from"
    known, words = set(_words(pair.text for pair in pairs)), _words(x.text for x in missing)
    share = sum(word in known for word in words) / max(len(words), 1)
    if len(words) >= _ENOUGH_WORDS and share < _LEAST_KNOWN:
        return f"{count} have only {share:.0%} of the words to translate"
    written = _words(pair.translation for pair in pairs)
    shared = sum(len(word) for word in written if word in known)
    if shared > _MOST_SHARED * sum(map(len, written)) and not same_language(*map(str, languages)):
        return "its translations are nearly all in the source language"
    return ""


def _words(texts: Iterable[str]) -> list[str]:
    return _WORD.findall("\n".join(texts).lower())


def train_language(engine: Engine, pairs: Sequence[Message], **parameters: object) -> Artifact:
    """`parameters` are those of `train`. A stage whose input is as before is skipped."""
    asked = _Parameters.checked(parameters)
    asked._pairs = pairs
    # Nobody who runs `localize` could act on what the estimators say of a small corpus.
    with sparing_warnings(has_corpus=False):
        return train(engine, asked).system


def translating(engine: Engine, system: Artifact, messages: Sequence[Message]) -> Translate:
    """The workers translate the `messages` of all files now, in batches that ignore the files."""
    translator = Translator(system, room_for(engine, in_parts=False))
    distinct = list(dict.fromkeys(messages))
    starts = range(0, len(distinct), _MESSAGES_A_TASK)
    batches = [distinct[start : start + _MESSAGES_A_TASK] for start in starts]
    known: dict[Message, Answer] = {}
    if batches[1:]:
        found = engine.bag(batches).map(_answers, engine.share(translator))
        for batch, answers in zip(batches, engine.gather(found, "Translating"), strict=True):
            known.update(zip(batch, answers, strict=False))
    else:
        known.update(zip(distinct, _answers(distinct, translator), strict=False))

    def translate(asked: Sequence[Message]) -> list[Answer]:
        if all(message in known for message in asked):
            return [known[message] for message in asked]
        return translator.answer(asked)

    return translate


def _answers(messages: Sequence[Message], translator: Translator) -> list[Answer]:
    """None, if a message is refused. Its file then meets the error by itself."""
    try:
        return translator.answer(messages)
    except InputError:
        return []
