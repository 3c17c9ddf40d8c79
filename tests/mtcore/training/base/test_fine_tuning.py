import itertools
from pathlib import Path

import pytest

from mtcore.corpus.text import text_of
from mtcore.search.neural.network import Network
from mtcore.search.neural.pieces import joined
from mtcore.text.steps.chain import Steps
from mtcore.training.base import fine_tuning
from mtcore.training.base.examples import examples_of
from mtcore.training.base.fetching import fetch

WORDS = {
    "open": "Öffnen",
    "close": "schließen",
    "file": "Datei",
    "window": "Fenster",
    "now": "jetzt",
}
STEPS = Steps.of("en"), Steps.of("de")


@pytest.fixture
def fine_tune(engine, pretrained, converted, monkeypatch):
    from mtcore.training.base import descent

    monkeypatch.setattr(descent, "RATE", 0.01)
    monkeypatch.setattr(descent, "BATCH_PIECES", 300)
    monkeypatch.setattr(fine_tuning, "MOST_STEPS", 12)
    lines = list(itertools.product(WORDS, repeat=3))
    sides = [" ".join(line) for line in lines], [" ".join(map(WORDS.get, line)) for line in lines]
    corpus = [text_of(engine, side) for side in sides]
    model, base = fetch(str(pretrained("Marian"))), converted("Marian")
    return lambda out: fine_tuning.fine_tune(engine, model, base, STEPS, corpus, [], str(out))


def test_a_killed_run_resumes_and_ends_with_the_same_model(fine_tune, tmp_path, monkeypatch):
    from mtcore.training.base.descent import Descent

    whole = fine_tune(tmp_path / "whole")
    losses, (before, after) = whole.statistics["dev_losses"], whole.statistics["dev_chrf"]
    assert losses[-1] < losses[0] and after > before and whole.statistics["won"]

    steps, step = [], Descent.step

    def failing_once(self, batch):
        steps.append(self.done)
        if len(steps) == 6:
            raise KeyboardInterrupt
        step(self, batch)

    monkeypatch.setattr(Descent, "step", failing_once)
    monkeypatch.setattr(fine_tuning, "_SAVE_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        fine_tune(tmp_path / "killed")
    resumed = fine_tune(tmp_path / "killed")
    assert steps[:7] == [0, 1, 2, 3, 4, 5, 5]
    assert len({Path(each.data("model.bin")).read_bytes() for each in (whole, resumed)}) == 1
    assert not list((tmp_path / "killed").glob("checkpoint*"))


def test_a_model_that_is_no_better_on_the_dev_set_is_not_kept(fine_tune, tmp_path, monkeypatch):
    monkeypatch.setattr("mtcore.training.base.descent.RATE", 0.0)
    tried = fine_tune(tmp_path / "tried")
    assert not tried.statistics["won"] and not Path(tried.data("model.bin")).exists()


@pytest.mark.parametrize("family", ["Marian", "NLLB", "T5"])
def test_the_loss_is_that_of_transformers(pretrained, family):
    import torch
    import transformers

    from mtcore.training.base.descent import Descent

    pairs = [([7, 8, 9, 10, 11], [12, 13, 14]), ([15, 16], [17, 18, 19, 20, 21])]
    descent = Descent(pretrained(family), 1)
    descent.measure([pairs], lambda: None)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(pretrained(family))
    with torch.no_grad():
        own = [model(torch.tensor([a]), labels=torch.tensor([b])).loss * len(b) for a, b in pairs]
    assert descent.losses == [pytest.approx(float(sum(own)) / 8, rel=0.02)]


def test_examples_are_sentences_with_the_same_stand_ins_on_both_sides(converted):
    pairs = [
        ("open {a} now {b}. Close it.", "{b} jetzt {a} Öffnen. Es schließen."),
        ("open %d files", "Öffnen die Datei"),
    ]
    found = examples_of(pairs, STEPS, Network.open(converted("Marian")))
    [first, _] = [[joined(side)[0].strip() for side in example] for example in found]
    assert first == ["open X1 now X2.", "X2 jetzt X1 Öffnen."]
