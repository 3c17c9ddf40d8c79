"""A stored model with only the n-grams that are worth most, by relative entropy.

The text is not needed. A context's count follows from its backoff weight, which is about the share
of that count that the discounts took from its n-grams.
"""

import functools
from typing import NamedTuple

import numpy as np

from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.estimate import entropy
from mtcore.models.lm.mix.assembly import assemble
from mtcore.models.lm.store.entries import rows_tree, tree_rows
from mtcore.models.lm.store.keys import ancestor_keys, rows_of_contexts
from mtcore.models.lm.store.model import KIND, VERSION, Batch, StoredModel, read_batch
from mtcore.models.lm.store.tree import Tree, join_trees
from mtcore.models.lm.store.writing import Destination, finish_model
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, offsets_of
from storage.tables.keys import search, sort_rows

_USUAL_DISCOUNT = 0.8


class Piece(NamedTuple):
    batch: Batch
    first_page: int  # in the whole model


class LmShrinker:
    def __init__(self, stored: Artifact) -> None:
        self.stored, self._model = stored, StoredModel(stored)
        self.entries = sum(self._model.ngrams)

    def __reduce__(self) -> tuple[object, ...]:
        return LmShrinker, (self.stored,)

    def pieces(self) -> list[Piece]:
        batches = self._model.batches()
        firsts = offsets_of([stop - start for _, start, stop in batches]).tolist()
        return list(map(Piece, batches, firsts))

    def worths(self, piece: Piece) -> np.ndarray:
        _, worths, borrowed = self._read(piece)
        return worths[borrowed:]

    def _read(self, piece: Piece) -> tuple[Tree, np.ndarray, int]:
        """The pages after the contexts that they back off to, and the n-grams of those contexts.

        A worth is the log of the nats that the text would lose without the n-gram.
        """
        model, tree, borrowed = self._model, read_batch(piece.batch), 0
        ancestors = ancestor_keys(model.packing, model.page_keys[piece.first_page][None])
        if len(ancestors):
            pages = np.unique(search(model.page_keys, ancestors, "right") - 1)
            keys, values = tree_rows(join_trees(list(model.read_pages(pages))), model.packing)
            rows = rows_of_contexts(
                sort_rows({"key": keys, "value": values}), ancestors, model.packing
            )
            before = rows_tree(rows["key"], rows["value"], model.packing)
            tree, borrowed = join_trees([before, tree]), len(before.successors)
        counts = _USUAL_DISCOUNT * tree.fanouts * 10.0 ** -tree.backoffs.clip(-9, 0).astype(float)
        losses = entropy.losses(tree, counts, model.order, model.ngrams[0])
        return tree, np.log(np.maximum(losses, np.finfo(float).tiny)), borrowed

    def marked(self, piece: Piece, least_worth: float) -> Rows:
        tree, worths, _ = self._read(piece)
        return entropy.marked_run(tree, worths >= least_worth, self._model.packing)

    def shrunk(self, engine: Engine, least_worth: float, out: str) -> Artifact:
        return engine.stage(
            "prune lm",
            out,
            kind=KIND,
            version=VERSION,
            parameters=self.stored.parameters | {"least_worth": least_worth},
            inputs=[self.stored.fingerprint],
            build=functools.partial(self._build, engine, least_worth),
        )

    def _build(self, engine: Engine, least_worth: float, draft: Draft) -> None:
        model, words = self._model, self._model.ngrams[0]
        runs = engine.bag(self.pieces()).map(_marked, engine.share(self), least_worth)
        destination = Destination.of(draft, model.order, words, is_packed=True)
        written = assemble(engine, runs, model.packing, words, entropy.pruned_tree, destination)
        draft.statistics = dict(self.stored.statistics)
        finish_model(draft, written, model.words)


def _marked(piece: Piece, shrinker: LmShrinker, least_worth: float) -> Rows:
    return shrinker.marked(piece, least_worth)
