"""A system of `--effort high`: its models' scores, and all that a system can do."""

import pickle

import numpy as np
import pytest

from mtcore.corpus.text import text_of_stream
from mtcore.corpus.trimming import stream
from mtcore.models.bilingual import network as layout
from mtcore.models.bilingual import training
from mtcore.models.bilingual.descent import NetworkSettings
from mtcore.models.bilingual.examples import SampleSide
from mtcore.models.bilingual.linked import Links, spelling_hashes
from mtcore.models.bilingual.operations import operations_of, spelled
from mtcore.search.features import stored_ngrams
from mtcore.search.settings import Room
from mtcore.training import effort
from mtcore.training.moses.exporting import left_out
from mtflows import LanguageModel, Translator
from storage.columns import Ragged
from tests.corpora import noisy_parallel

SMALL = NetworkSettings(hidden=128, batch=64, noise=32)
LINES = ["der hund hat den ball gefunden .", "den ball hat der hund", "der hund", "hund"]


@pytest.fixture(scope="module")
def high(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("high")
    source, target = noisy_parallel(folder / "text", 800)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(effort, "NETWORKS", dict.fromkeys(effort.NETWORKS, SMALL))
        flags = (
            "--source",
            source,
            "--target",
            target,
            "--effort",
            "high",
            "--out",
            folder / "system",
        )
        result = cli("train", *flags)
    assert result.status == 0, result.err
    return Translator(folder / "system", prepared=True)


def linked(line, translation):
    sides = [spelling_hashes(Ragged.of_strings(text.split())) for text in (line, translation.text)]
    links = Ragged.of_lists([np.ravel(translation.links)])
    return sides, Links.of(*(np.array([0, len(side)]) for side in sides), links)


def fully_linked(high):
    """Where every word has a link, a translation's phrases cannot change how it is read."""
    for line, found in zip(LINES, high.nbest(LINES, 30, links=True), strict=True):
        for each in found:
            sides, links = linked(line, each)
            if links.fertilities.all() and (links.lows >= 0).all():
                yield each, sides, links


def plain_scores(network, task, sides, links):
    """The sums of the network's log probabilities, over the examples that training would make."""
    source, target = (
        SampleSide(
            known,
            layout.rows_of(known, side),
            Ragged.of_lists([layout.MARKERS + np.arange(len(side))]),
        )
        for known, side in zip(network[:2], sides, strict=True)
    )
    examples, totals = training.TASKS[task](source, target, links), np.zeros(4)
    if task == "lexical":
        priors = network.priors[target.rows[:, 0]]
        examples = examples._replace(words=layout.translations(links, target.text.data, priors))
    for at, (centre, word) in enumerate(zip(examples.centres, examples.words, strict=True)):
        window = examples.source[centre - layout.WINDOW : centre + layout.WINDOW + 1]
        history = (
            examples.target[examples.places[at] - np.arange(1, 4)] if task != "lexical" else []
        )
        vectors = [*network.source[source.rows[window]], *network.target[target.rows[history]]]
        inputs = np.sum(vectors, axis=1, dtype=float).ravel()
        hidden = np.maximum(network.bias + inputs @ np.vstack(network.weights), 0)
        rows = target.rows[word]
        totals[0] += (
            hidden @ network.outputs[rows].sum(axis=0, dtype=float) + network.priors[rows[0]]
        )
        for head, label in enumerate(examples.classes[at]):
            scores = network.classes[slice(*layout.CLASS_BOUNDS[head : head + 2])] @ hidden
            totals[1 + head] += (label >= 0) * (scores[label] - np.logaddexp.reduce(scores))
    return totals


def test_the_search_scores_a_translation_as_training_reads_it(high):
    parts, checked = high.system.parts, 0
    model = LanguageModel(parts["osm0"].url)
    joint, lexical, backward = (layout.Network.read(parts[task]) for task in training.TASKS)
    for each, sides, links in fully_linked(high):
        operations = operations_of(*(side[:, 0].copy() for side in sides), links, True).sequences
        log10 = model.score(" ".join(spelled(operations.data).to_strings()))
        assert each.features["OpSequenceModel0"] == pytest.approx([log10 * np.log(10)], abs=1e-3)
        expected = plain_scores(joint, "joint", sides, links)[:1]
        assert each.features["NeuralJoint0"] == pytest.approx(expected, abs=1e-3)
        expected = plain_scores(backward, "backward", sides, links)[:1]
        assert each.features["NeuralBackward0"] == pytest.approx(expected, abs=1e-3)
        expected = plain_scores(lexical, "lexical", sides, links)
        assert each.features["NeuralLexical0"] == pytest.approx(expected, abs=1e-3)
        checked += 1
    assert checked > 10


def test_each_model_prefers_the_right_translation(high):
    right, wrong = (
        Translator(high.system.artifact, glossary={"hund": word}, exact_matches=False).best(
            LINES[:1]
        )[0]
        for word in ("dog", "cat")
    )
    assert right.text == wrong.text.replace("cat", "dog") == "the dog has found the ball ."
    for name in "OpSequenceModel0", "NeuralJoint0", "NeuralBackward0", "NeuralLexical0":
        assert right.features[name][0] > wrong.features[name][0] + 1


def test_lists_do_not_depend_on_the_batch_or_on_the_way_to_the_tables(high, monkeypatch):
    lines = [*LINES, "", "xyz hund"]
    expected = high.nbest(lines, 5, links=True)
    alone = pickle.loads(pickle.dumps(high))
    assert [alone.nbest([line], 5, links=True)[0] for line in lines] == expected
    monkeypatch.setattr(stored_ngrams, "part_is_cheaper", lambda *_: False)
    stepwise = Translator(high.system.artifact, Room(1 << 30, whole=False), prepared=True)
    assert stepwise.nbest(lines, 5, links=True) == expected


def test_a_network_does_not_depend_on_how_its_corpus_is_cut(high, engine, tmp_path, monkeypatch):
    system = high.system.artifact
    sides = (stream(system.part("corpus", None), side) for side in ("source", "target"))
    corpus = training.LinkedCorpus(*sides, text_of_stream(system.part("alignment", None).text))
    monkeypatch.setattr(training, "_MOST_BLOCK_TOKENS", 900)
    assert training._blocks(engine, corpus).count > 4
    again = training.train_network(engine, corpus, "joint", str(tmp_path), SMALL)
    first, second = (layout.Network.read(each) for each in (system.part("joint"), again))
    assert all(map(np.array_equal, first, second))


def test_terms_and_lessons_are_obeyed_and_an_export_names_what_it_lacks(high):
    raw = Translator(high.system.artifact.url, glossary={"hund": "hound"}, exact_matches=False)
    assert raw.translate(LINES[:1]) == ["the hound has found the ball ."]
    raw.learn([("der zebu hat den ball gefunden .", "the yak has found the ball .")])
    assert raw.translate(["der zebu"]) == ["the yak"]
    raw.undo()
    omissions = " ".join(left_out(high.system))
    assert all(
        name in omissions for name in ["operation sequence", "neural joint", "neural lexical"]
    )
