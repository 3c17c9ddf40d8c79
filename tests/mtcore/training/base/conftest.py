"""Tiny pretrained models of each family, with random weights, as Transformers saves them."""

import functools
import io
import json

import pytest

ENGLISH = "open the file . close the window . show the name of the branch now . delete X1 15 25"
GERMAN = "Öffnen die Datei . schließen das Fenster . zeigen den Namen des Zweigs jetzt . löschen"
TASK = "translate English to German: "
SIZES = {"d_model": 32, "max_position_embeddings": 512, "init_std": 0.3}
for _side in ("encoder", "decoder"):
    SIZES |= {f"{_side}_layers": 2, f"{_side}_attention_heads": 2, f"{_side}_ffn_dim": 32}


def _sentencepiece(path, texts, **options):
    import sentencepiece

    model, words = io.BytesIO(), " ".join(texts).split()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words * 20),
        model_writer=model,
        vocab_size=120,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    path.write_bytes(model.getvalue())
    loaded = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [loaded.id_to_piece(at) for at in range(3, len(loaded))]


def _tokenizer(folder, name, vocabulary=(), **settings):
    import transformers

    if vocabulary:
        ids = {piece: at for at, piece in enumerate(dict.fromkeys(vocabulary))}
        (folder / "vocab.json").write_text(json.dumps(ids))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    tokenizer = getattr(transformers, name).from_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return tokenizer


def _marian(folder, tags=()):
    import transformers

    pieces = _sentencepiece(folder / "source.spm", [ENGLISH])
    pieces += _sentencepiece(folder / "target.spm", [GERMAN, "X1 15 25"])
    languages = {"source_lang": "en", "target_lang": "gmw" if tags else "de"}
    vocabulary = ["</s>", "<unk>", *tags, *pieces, "<pad>"]
    pad = len(_tokenizer(folder, "MarianTokenizer", vocabulary, **languages)) - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
    return transformers.MarianMTModel(transformers.MarianConfig(vocab_size=pad + 1, **ids, **SIZES))


def _m2m(size):
    import transformers

    config = transformers.M2M100Config(vocab_size=size, **SIZES)
    return transformers.M2M100ForConditionalGeneration(config)


def _m2m100(folder):
    pieces = _sentencepiece(folder / "sentencepiece.bpe.model", [ENGLISH, GERMAN], model_type="bpe")
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    _tokenizer(folder, "M2M100Tokenizer", vocabulary)
    return _m2m(len(vocabulary) + 100 + 8)  # with its languages, and its made-up words


def _nllb(folder):
    _sentencepiece(folder / "sentencepiece.bpe.model", [ENGLISH, GERMAN], model_type="bpe")
    tags = ["deu_Latn", "eng_Latn", "zho_Hans", "zho_Hant", "arb_Arab", "nob_Latn"]
    return _m2m(len(_tokenizer(folder, "NllbTokenizer", extra_special_tokens=tags)))


def _t5(folder):
    import transformers

    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    _sentencepiece(folder / "spiece.model", [ENGLISH, GERMAN, TASK], **ids)
    size = len(_tokenizer(folder, "T5Tokenizer", extra_ids=2))
    (folder / "spiece.model").unlink()  # Transformers 5 saves only a tokenizer.json.
    config = transformers.T5Config(
        vocab_size=size,
        d_model=32,
        d_kv=16,
        d_ff=32,
        num_layers=2,
        num_heads=2,
        decoder_start_token_id=0,
        task_specific_params={"translation_en_to_de": {"prefix": TASK}},
    )
    return transformers.T5ForConditionalGeneration(config)


FAMILIES = {
    "Marian": _marian,
    "Marian of several targets": functools.partial(_marian, tags=[">>deu<<", ">>nld<<"]),
    "M2M100": _m2m100,
    "NLLB": _nllb,
    "T5": _t5,
}


@pytest.fixture(scope="session")
def pretrained(shared):
    """`pretrained(family)` is the folder of a model from English to German."""

    def build(family, folder):
        import torch

        torch.manual_seed(0)
        FAMILIES[family](folder).save_pretrained(folder)

    return lambda family: shared(family.replace(" ", "-"), functools.partial(build, family))


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Tiny matrices gain nothing from more, and the other tests want the cores."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def converted(engine, pretrained, shared):
    """`converted(family)` is that model as a base."""
    from mtcore.training.base.converting import stored_base
    from storage.artifacts.artifact import Artifact

    def base_of(family):
        model = str(pretrained(family))
        folder = shared(
            f"base-{family.replace(' ', '-')}",
            lambda folder: stored_base(engine, model, ("en", "de"), False, str(folder / "base")),
        )
        return Artifact.open(str(folder / "base"))

    return base_of
