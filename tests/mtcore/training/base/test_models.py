"""Each family of models is loaded and told its languages as Transformers does it."""

import importlib.util
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from mtcore.search.neural.network import END, Asked, Network
from mtcore.search.neural.pieces import placed
from mtcore.training.base import fetching
from mtcore.training.base.converting import stored_base
from mtcore.training.base.fetching import Pretrained
from mtcore.training.base.framing import framing_of
from storage.errors import InputError

TEXT = "show the name of the file now."
# What Transformers must be given: the text's start, the source's tag, and the target's.
TOLD = {
    "Marian": ("", None, None),
    "Marian of several targets": (">>deu<< ", None, None),
    "M2M100": ("", "en", "__de__"),
    "NLLB": ("", "eng_Latn", "deu_Latn"),
    "T5": ("translate English to German: ", None, None),
}


def asked_for(network, text):
    return Asked(tuple(placed(text, network.cut_source)[0]))


@pytest.mark.parametrize("family", TOLD)
def test_a_model_reads_and_scores_as_in_transformers(pretrained, converted, family):
    import torch
    import transformers

    start, source_tag, target_tag = TOLD[family]
    tokenizer = transformers.AutoTokenizer.from_pretrained(pretrained(family))
    if source_tag:
        tokenizer.src_lang = source_tag
    theirs = tokenizer(start + TEXT, return_tensors="pt")
    network = Network.open(converted(family))
    asked, (before, after, target) = asked_for(network, TEXT), network.framing
    assert [*before, *asked.source, *after] == tokenizer.convert_ids_to_tokens(theirs.input_ids[0])
    assert target == [target_tag] * bool(target_tag)
    assert converted(family).statistics["family"] == family.split()[0]

    [[best]] = network.translate([asked], 1, math.inf)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(pretrained(family))
    pieces = [*target, *best.pieces, *[END] * best.is_ended]
    labels = torch.tensor([tokenizer.convert_tokens_to_ids(pieces)])
    with torch.no_grad():
        scores = model(**theirs, labels=labels).logits[0, len(target) :].log_softmax(1)
    chosen = scores[range(len(scores)), labels[0, len(target) :]]
    # Weights of 8 bits may choose the second best now and then.
    assert (scores.max(1).values - chosen).mean() < 0.05
    assert best.attention.shape == (len(best.pieces), len(asked.source))


def test_no_hypothesis_depends_on_its_batch(converted):
    words = TEXT.split() * 4
    together, alone = (Network(converted("T5")) for _ in range(2))
    asked = [asked_for(alone, " ".join(words[size:][:size])) for size in range(1, 9)]
    for each, found in zip(asked, together.translate(asked, 2, math.inf), strict=True):
        for ours, other in zip(found, alone.translate([each], 2, 1)[0], strict=True):
            assert ours[:2] == other[:2]
            assert np.array_equal(ours.attention, other.attention)


@pytest.mark.parametrize("family", ["Marian", "T5"])
def test_a_folder_that_is_converted_already_gives_the_same_base(
    engine, converted, tmp_path, family
):
    first = converted(family)
    folder = shutil.copytree(first.data(), tmp_path / "converted")
    vocabulary = folder / "shared_vocabulary.json"  # as older converters wrote it
    vocabulary.with_suffix(".txt").write_text("\n".join(json.loads(vocabulary.read_text())) + "\n")
    vocabulary.unlink()
    _, second = stored_base(engine, str(folder), ("en-US", "de-CH"), False, str(tmp_path / "base"))
    assert second.statistics | {"name": ""} == first.statistics | {"name": ""}
    found = [
        network.translate([asked_for(network, TEXT)], 1, math.inf)[0][0][:2]
        for network in map(Network.open, (first, second))
    ]
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("language", "tag"),
    [("zh-TW", "zho_Hant"), ("zh", "zho_Hans"), ("ar", "arb_Arab"), ("no", "nob_Latn")],
)
def test_a_language_finds_its_tag_by_script_and_macrolanguage(language, tag):
    pieces = ["eng_Latn", "zho_Hans", "zho_Hant", "arb_Arab", "arz_Arab", "nob_Latn", "nno_Latn"]
    framing, _ = framing_of(Pretrained("nllb", Path("nowhere")), pieces, ("en", language))
    assert framing.target == [tag]


def set_in(file, **settings):
    def change(folder):
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | settings))

    return change


def cut_short(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-500])


@pytest.mark.parametrize(
    ("family", "target", "spoil", "message"),
    [
        ("Marian", "fr", None, "translates en to de, and not English to French"),
        ("Marian of several targets", "fr", None, "lacks French"),
        ("NLLB", "fr", None, "lacks French"),
        ("T5", "ja", None, "translates English to German, and not English to Japanese"),
        ("T5", "de", set_in("config.json", task_specific_params={}), "is no translation model"),
        ("T5", "de", set_in("config.json", model_type="bert"), "of type 'bert'"),
        ("T5", "de", set_in("config.json", auto_map={"AutoModel": "own.Model"}), "code of its own"),
        ("T5", "de", set_in("tokenizer_config.json", auto_map={}), "code of its own"),
        ("T5", "de", set_in("config.json", num_layers=3), "it lacks 8 weights"),
        ("T5", "de", cut_short, "could not be loaded"),
        ("T5", "de", lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer"),
        ("T5", "de", lambda folder: (folder / "model.safetensors").unlink(), "has no weights"),
        ("T5", "de", lambda folder: (folder / "config.json").unlink(), "holds no model"),
        ("T5", "de", shutil.rmtree, "is not a folder"),
    ],
)
def test_a_wrong_model_is_refused_and_leaves_nothing(
    engine, pretrained, tmp_path, family, target, spoil, message
):
    folder = shutil.copytree(pretrained(family), tmp_path / "model")
    if spoil:
        spoil(folder)
    with pytest.raises(InputError, match=message):
        stored_base(engine, str(folder), ("en", target), False, str(tmp_path / "base"))
    assert not (tmp_path / "base").exists()


def test_a_missing_extra_is_named_before_any_training(cli, tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *rest: None if name == "ctranslate2" else find(name),
    )
    languages = "--source-lang", "en", "--target-lang", "de"
    result = cli("train", "--base", "some/model", *languages, "--out", tmp_path / "system")
    assert result.status == 1
    assert "needs ctranslate2" in result.err and "mtflows[neural]" in result.err
    assert "pip install '.[neural]'" in result.err
    assert not (tmp_path / "system").exists()


@pytest.mark.parametrize(
    ("status", "message"), [(404, "has that name"), (403, "refuses"), (None, "not be reached")]
)
def test_a_model_that_the_hub_does_not_give_is_explained(monkeypatch, status, message):
    import huggingface_hub

    def download(*_, **__):
        cause = ConnectionError("no route")
        cause.response = type("Response", (), {"status_code": status})
        raise huggingface_hub.errors.LocalEntryNotFoundError("not in the cache") from cause

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(InputError, match=message):
        fetching.fetch("some/model")
