import multiprocessing
import pickle
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtflows import Aligner
from storage.errors import InputError, MtflowsError
from tests.corpora import parallel, write_lines

PAIRS = parallel(800, tokenized=False)
SOURCE, TARGET = (
    "Der Busfahrer hat den nassen Ball gefunden.",
    "The bus driver has found the wet ball.",
)


@pytest.fixture(scope="module")
def model(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    text = write_lines(folder / "pairs.tsv", map("\t".join, PAIRS))
    result = cli("align", "--raw", "--bitext", text, "--out", folder / "model")
    assert result.status == 0 and "looks like raw" not in result.err, result.err
    return folder / "model"


@pytest.fixture(scope="module")
def aligner(model):
    return Aligner(model)


def test_a_dictionary_has_plain_words(cli, model, aligner):
    lines = cli("export", model, "--format", "lexicon", "--top", 1).out.splitlines()
    best = dict(line.split("\t")[:2] for line in lines)
    assert best["Ball"] == "ball" and best["."] == "."
    assert all(word.isalpha() for word in best.keys() - {"."})
    assert aligner.translations(".")[0][0] == "."


def test_links_reads_the_raw_tsv_that_was_aligned(cli, model):
    filtered = cli("links", "--model", model, stdin=(model.parent / "pairs.tsv").read_text())
    assert filtered.out == cli("export", model).out


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("Der Hund läuft. ||| The dog runs.", []),
        ('"Der Hund läuft."\t"The dog runs."\t', []),
        ("7\tThe dog runs.\tDer Hund läuft.", ["--columns", 3, "--columns", 2]),
    ],
)
def test_links_shows_the_tokens_that_it_counts(cli, model, line, flags):
    result = cli("links", "--model", model, "--tokens", *flags, stdin=line)
    assert result.out == "Der Hund läuft .\tThe dog runs .\t0-0 1-1 2-2 3-3\n"


def test_links_answers_the_lines_before_one_that_is_no_pair(cli, model):
    result = cli("links", "--model", model, stdin="Hund\tdog\n\nHund dog\n")
    assert (result.status, result.out) == (1, "0-0\n\n")
    assert "line 3" in result.err and "--source" not in result.err


@pytest.mark.parametrize(
    ("pairs", "warns"),
    [
        (PAIRS[:20], True),
        (parallel(20), False),
        ([("これは空白のない長い日本語の文です", "a b")], True),
    ],
)
def test_raw_text_without_the_flag_gets_a_warning(cli, tmp_path, pairs, warns):
    text = write_lines(tmp_path / "pairs.tsv", map("\t".join, pairs))
    flags = "--ibm1-iterations", 1, "--hmm-iterations", 1
    assert ("--raw" in cli("align", "--bitext", text, *flags, "--out", tmp_path / "m").err) == warns


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            'Der <a id="&lt;">Busfahrer</a> hat <i>den <b>nassen</b> Ball</i> <u>gefunden</u>.',
            'The <a id="&lt;">bus driver</a> has <u>found</u> <i>the <b>wet</b> ball</i>.',
        ),
        ("Der Hund sieht <b>Zork</b>-Bälle.", "The dog sees <b>Zork</b>-balls."),
        ("Die Katze sieht <c>17</c> und <d>42</d>.", "The cat sees <d>42</d> and <c>17</c>."),
        ("<p>Der Hund läuft.</p> Die Katze wartet.", "<p>The dog runs.</p> The cat waits."),
        ("Der Hund <br/>läuft.", "The dog <br/>runs."),
        ("Der Hund läuft, a < b.", "The dog runs, a < b."),
    ],
)  # fmt: skip
def test_tags_go_around_the_matching_words(cli, model, source, expected):
    plain = "".join(ElementTree.fromstring(f"<r>{expected.replace('< ', '&lt; ')}</r>").itertext())
    assert cli("project", "--model", model, stdin=f"{source}\t{plain}\n\n").out == f"{expected}\n\n"


WORDS = st.sampled_from(
    [" Hund", " der", " sieht", "Ball", ".", " (", "-", " 猫", " 12", " &amp;", "<x/>", " "]
)
TAGGED = st.recursive(
    WORDS,
    lambda inner: st.builds(
        "<{0}>{1}</{0}>".format, st.sampled_from("abc"), st.lists(inner, max_size=3).map("".join)
    ),
)
PLAIN = st.lists(
    st.sampled_from([" dog", " the", "ball", ".", ")", "-", "猫", " 12", " & ", "<", " "])
)


def shape(element):
    return element.tag, sorted(map(shape, element))


@given(st.lists(TAGGED, max_size=4).map("".join), PLAIN.map("".join))
def test_any_projection_is_well_formed_and_changes_no_text(aligner, source, target):
    source = f"<a>Hund</a>{source}"
    before, after = (
        ElementTree.fromstring(f"<r>{text}</r>")
        for text in (source, aligner.project_tags(source, target))
    )
    assert shape(after) == shape(before)
    assert "".join(after.itertext()) == target


@pytest.mark.parametrize(
    "line",
    [
        "<b>Hund\tdog",
        "Hund</b>\tdog",
        "<b><i>Hund</b></i>\tdog",
        '<a href="x>Hund\tdog',
        "<ph>Hund\tdog",
        "Hund",
        "a\tb\tc",
    ],
)
def test_a_bad_line_is_named_by_its_number(cli, model, line):
    result = cli("project", "--model", model, stdin=f"<b>Hund</b>\tdog\n{line}\n")
    assert (result.status, result.out) == (1, "<b>dog</b>\n")
    assert "line 2 has" in result.err


def test_spans_of_characters_are_carried_over(aligner):
    words = ["Busfahrer", "den nassen Ball", "nassen", "gefunden"]
    spans = [(SOURCE.index(word), SOURCE.index(word) + len(word)) for word in words]
    found = [TARGET[slice(*span)] for span in aligner.project(SOURCE, TARGET, spans)]
    assert found == ["bus driver", "the wet ball", "wet", "found"]
    assert aligner.project("Der Hund läuft im Garten.", "The dog runs.", [(18, 24), (3, 3)]) == [
        None,
        None,
    ]
    with pytest.raises(InputError, match=r"\(4, 99\)"):
        aligner.project(SOURCE, TARGET, [(4, 99)])


def test_tokens_gives_the_characters_that_links_count(aligner):
    [links] = aligner.align([(SOURCE, TARGET)])
    sources, targets = aligner.tokens(SOURCE), aligner.tokens(TARGET, target=True)
    linked = {SOURCE[slice(*sources[i])]: TARGET[slice(*targets[j])] for i, j in links}
    assert linked["Ball"] == "ball" and linked["."] == "."


def test_an_aligner_works_in_a_pool(aligner):
    batches = [PAIRS[:3], PAIRS[3:6]]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(aligner.align, batches) == list(map(aligner.align, batches))


def test_a_pickle_does_not_take_another_model_for_its_own(engine, tmp_path):
    pickled = pickle.dumps(Aligner.train(["Hund!"], ["Dog!"], tmp_path, engine=engine, raw=True))
    Aligner.train(["Katze"], ["cat"], tmp_path, engine=engine)
    with pytest.raises(MtflowsError, match="trained again"):
        pickle.loads(pickled)
