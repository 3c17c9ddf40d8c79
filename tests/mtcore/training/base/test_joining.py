"""A system with a base keeps every promise, whatever the model writes.

The model's hypotheses are scripted here, and all else is real.
"""

import json
import re
import shutil

import numpy as np
import pytest

from mtcore.search.neural import prompts
from mtcore.search.neural.linking import link_words
from mtcore.search.neural.network import Hypothesis, Network
from mtcore.search.neural.pieces import joined
from mtcore.translator.translator import Translator

WORDS = dict(
    pair.split(":")
    for pair in [
        "open:öffne",
        "close:schließe",
        "show:zeige",
        "the:die",
        "file:Datei",
        "window:Tafel",
        "of:von",
        "name:Namen",
        "branch:Filiale",
        "now:jetzt",
        "and:und",
        "into:in",
        "files:Dateien",
        "copy:kopiere",
        "new:neue",
        "please:bitte",
        "quickly:schnell",
    ]
)
LANGUAGES = "--source-lang", "en", "--target-lang", "de"


class Script:
    """Translates word for word, unless it has `answers`: words with their source's place."""

    def __init__(self):
        self.answers, self.sources = {}, []

    def __call__(self, asked, beam, memory):
        return [self._hypotheses(each) for each in asked]

    def _hypotheses(self, asked):
        text, spans = joined(asked.source)
        self.sources.append(text.strip())
        words = list(re.finditer(r"\w+|\S", text))
        if asked.is_whole:  # Each word attends to the source's word of its number.
            sides = asked.source, asked.prefix
            source, target = (np.cumsum([piece[0] in "▁." for piece in side]) for side in sides)
            attention = np.equal.outer(target, source).astype(np.float32)
            return [Hypothesis(list(asked.prefix), 0.0, attention, is_ended=True)]
        literal = [f"{WORDS.get(w[0].lower(), w[0])}@{at}" for at, w in enumerate(words)]
        if asked.prefix:
            given = joined(asked.prefix)[0].replace(".", " .").split()
            literal[: len(given)] = [f"{word}@{at}" for at, word in enumerate(given)]
        found = []
        for rank, answer in enumerate(self.answers.get(text.strip(), [" ".join(literal)])):
            pieces, rows = [], []
            for word, _, place in (each.rpartition("@") for each in answer.split()):
                pieces.append(word if word in ".,:" else f"▁{word}")
                own = words[int(place)]
                rows.append([own.start() <= start < own.end() for start, _ in spans])
            attention = np.array(rows, np.float32)
            found.append(Hypothesis(pieces, -0.2 - rank / 10, attention, is_ended=True))
        return found


def scripted(patches):
    script = Script()
    patches.setattr(Network, "translate", lambda _, *arguments: script(*arguments))
    patches.setattr(prompts, "_is_readable", lambda word, _: word not in "{→")
    return script


@pytest.fixture
def script(monkeypatch):
    return scripted(monkeypatch)


@pytest.fixture(scope="module")
def empty(cli, converted, shared):
    """A system with no corpus."""

    def build(folder):
        with pytest.MonkeyPatch.context() as patches:
            scripted(patches)
            base = converted("Marian").data()
            result = cli("train", "--base", base, *LANGUAGES, "--out", folder / "system")
        assert result.status == 0 and "Warning" not in result.err, result.err

    return shared("no-corpus", build) / "system"


def test_it_translates_with_no_corpus_and_keeps_what_must_be_kept(empty, script):
    pairs = {
        "Copy %d files into {name} now.": "Kopiere %d Dateien in {name} jetzt.",
        "Open the <b>new file</b> now.": "Öffne die <b>neue Datei</b> jetzt.",
        "Close the _Window": "Schließe die _Tafel",
        "OPEN THE FILE": "ÖFFNE DIE DATEI",
        "Show file 7 → window 2.5.1": "Zeige Datei 7 → Tafel 2.5.1",
        "Open the file. Close the window.": "Öffne die Datei. Schließe die Tafel.",
    }
    assert Translator(empty).translate(list(pairs)) == list(pairs.values())
    assert {"Copy 15 files into X1 now.", "Open the file.", "Close the window."} < {*script.sources}


def test_placeholders_follow_the_draft_unless_that_would_swap_their_values(empty, script):
    script.answers["Copy X1 into X2 now."] = ["in@2 X2@3 kopiere@0 X1@1 jetzt@4 .@5"]
    named, plain = Translator(empty).translate(["Copy {a} into {b} now.", "Copy %s into %d now."])
    assert named == "In {b} kopiere {a} jetzt."
    assert plain.index("%s") < plain.index("%d") or "%1$s" in plain


@pytest.mark.parametrize(
    "faulty",
    [
        "bitte@0 öffne@1 die@2 neue@3 Datei@4 und@6 die@7 Tafel@8 .@9",  # has lost its placeholder
        "bitte@0 öffne@1 die@2 neue@3 Datei@4 X1@5 .@9",  # has dropped words
        "bitte@0 öffne@1 die@2 neue@3 Datei@4 Datei@4 X1@5 und@6 die@7 Tafel@8 .@9",
        "bitte@0 öffne@1 die@2 neue@3 Datei@4 X1@5 X1@5 und@6 die@7 Tafel@8 .@9",
        "bitte@0 öffne@1 die@2 neue@3 Datei@4 X1@5 und@6 die@7 42@8 Tafel@8 .@9",
        "Please@0 open@1 the@2 new@3 file@4 X1@5 and@6 the@7 window@8 .@9",
    ],
)
def test_a_draft_that_drops_repeats_or_invents_text_loses(empty, script, faulty):
    sound = "bitte@0 öffne@1 eine@2 neue@3 Datei@4 X1@5 und@6 die@7 Tafel@8 .@9"
    script.answers["Please open the new file X1 and the window."] = [faulty, sound]
    [best] = Translator(empty).translate(["Please open the new file %s and the window."])
    assert best == "Bitte öffne eine neue Datei %s und die Tafel."


def test_a_clause_with_no_links_is_neglected_though_it_has_some_attention():
    source = ["add", "values", "within", "page", "layout"]
    shares = np.array([[0.4, 0.0, 0.15, 0.15, 0.15], [0.0, 0.4, 0.15, 0.15, 0.15]], np.float32)
    linked = link_words(shares, source, ["ergänze", "Werte"], {}, [])
    assert linked.neglect.tolist() == [0, 0, 1, 1, 1]


def test_the_model_reads_a_count_of_each_plural_form(empty, script):
    Translator(empty).translate(["{n, plural, one {{a} has # file} other {{a} has # files}}"])
    assert {"X1 has 1 file", "X1 has 15 files"} <= {*script.sources}


def test_a_lessons_term_does_not_take_in_its_article(empty, script, tmp_path):
    translator = Translator(shutil.copytree(empty, tmp_path / "system"))
    pairs = [
        ("Open the branch.", "Öffne die Abzweigung."),
        ("Please show the branch.", "Bitte zeige eine Abzweigung."),
    ]
    assert [term.source for term in translator.learn(pairs).terms] == ["branch"]


def test_a_draft_may_have_digits_for_a_number_in_words(empty, script):
    script.answers["Please copy twelve new files now."] = [
        "jetzt@5 bitte@0 12@2 neue@3 Dateien@4 kopieren@1 .@6"
    ]
    [best] = Translator(empty).translate(["Please copy twelve new files now."])
    assert best == "Jetzt bitte 12 neue Dateien kopieren."


def test_a_draft_gets_no_dash_that_its_source_lacks(empty, script):
    script.answers["Open the file."] = ["-@0 öffne@0 die@1 Datei@2 .@3"]
    found = Translator(empty).translate(["Open the file.", "OPEN THE FILE.", "- Open the file."])
    assert found == ["Öffne die Datei.", "ÖFFNE DIE DATEI.", "- Öffne die Datei."]
    assert "open the file." not in script.sources


def test_a_placeholder_that_every_draft_loses_is_put_back(empty, script):
    source = "Please open the new file X1 now."
    script.answers[source] = ["jetzt@6 bitte@0 die@2 neue@3 Datei@4 öffnen@1 .@7"]
    [best] = Translator(empty).translate([source.replace("X1", "{name}")])
    assert best == "Jetzt bitte die neue Datei {name} öffnen."


def test_a_source_that_every_draft_cuts_short_is_drafted_in_parts(empty, script):
    source = "Open the file: close the new window now"
    script.answers[source] = ["öffne@0 die@1 Datei@2"]
    assert Translator(empty).translate([source]) == [
        "Öffne die Datei: schließe die neue Tafel jetzt"
    ]


def test_a_term_is_planted_and_takes_the_ending_that_the_model_gives_it(empty, script):
    script.answers["Show the name of the Zweig."] = ["zeige@0 den@1 Namen@2 des@3 Zweigs@5 .@6"]
    glossary = {"branch": "Zweig", "window": "", "new file": "neues Dokument"}
    script.answers["Show the name of the new file."] = [
        "zeige@0 den@1 Namen@2 des@3 neuen@5 Dokuments@6 .@7"
    ]
    translator = Translator(empty, glossary=glossary)
    [two] = translator.best(["Show the name of the new file."])
    assert (two.text, two.flags) == ("Zeige den Namen des neuen Dokuments.", ())
    inflected, kept = translator.best(["Show the name of the branch.", "Close the window."])
    assert inflected.text == "Zeige den Namen des Zweigs."
    assert not inflected.flags and len(inflected.terms) == 1
    assert kept.text == "Schließe die window."


def test_a_term_holds_though_the_model_refuses_it(empty, script):
    for term in ("file", "Akte"):
        script.answers[f"Open the {term} now."] = ["öffne@0 die@1 Aktion@2 jetzt@3 .@4"]
    translator = Translator(empty, glossary={"file": "Akte"})
    assert translator.translate(["Open the file now."]) == ["Öffne die Akte jetzt."]


def test_a_system_with_no_corpus_learns_from_lessons_and_completes(empty, script, tmp_path):
    translator = Translator(shutil.copytree(empty, tmp_path / "system"))
    other = "Please show the name of the new branch now."
    assert "Filiale" in translator.translate([other])[0]
    translator.learn([("Open the branch.", "Öffne die Abzweigung.")])
    translator.learn([("Close the branch now.", "Schließe die Abzweigung jetzt.")])
    assert translator.translate([other]) == ["Bitte zeige die Namen von die neue Abzweigung jetzt."]
    # Two lessons agree on "öffne" and on "das" too, but such words must not overrule a draft.
    translator.learn(
        [("Open the name.", "Öffne das Etikett."), ("Open the file.", "Öffne das Blatt.")]
    )
    script.answers["Open the window and the new files."] = [
        "die@1 Tafel@2 und@3 die@4 neuen@5 Dateien@6 öffnen@0 .@7"
    ]
    assert translator.translate(["Open the window and the new files."]) == [
        "Die Tafel und die neuen Dateien öffnen."
    ]
    assert translator.complete("Open the new file.", "Lade eine") == "Lade eine neue Datei."


def test_a_short_word_is_planted_once_lessons_agree_on_it(empty, script, tmp_path):
    translator = Translator(shutil.copytree(empty, tmp_path / "system"))
    translator.learn([("Open tag", "Öffne Marke"), ("Close tag now", "Schließe Marke jetzt")])
    translator.translate(["Show the name of the tag."])
    assert "Show the name of the Marke." in script.sources


def memory_flags(folder, own):
    """A memory whose words are `own` where it has them, and a dev set with words that it lacks."""
    flags, nouns = [], ["file", "window", "branch", "name"]
    for name, endings in ("", ["", " now"]), ("dev-", [" quickly", " now please"]):
        lines = [
            f"{verb} the {first} and the {second}{ending}"
            for verb in ("open", "close", "show")
            for first in nouns
            for second in nouns
            for ending in endings
            if first != second
        ]
        targets = [" ".join(own.get(w, WORDS[w]) for w in line.split()) for line in lines]
        for side, text in ("source", lines), ("target", targets):
            (folder / f"{name}{side}").write_text("".join(f"{line}\n" for line in text))
            flags += [f"--{name}{side}", folder / f"{name}{side}"]
    return [*flags, *LANGUAGES]


def test_tuning_joins_the_memorys_terms_with_the_bases_words(cli, converted, script, tmp_path):
    flags, out = memory_flags(tmp_path, {"branch": "Abzweigung"}), tmp_path / "system"
    result = cli("train", *flags, "--base", converted("Marian").data(), "--out", out)
    assert result.status == 0, result.err
    scores = json.loads((out / "report.json").read_text())["scores"]
    memory, base = (scores[f"Dev chrF, the {part} alone"] for part in ("memory", "base"))
    assert scores["Dev chrF, both"] == 100 and max(memory, base) < 95
    source, target = "please copy the branch quickly", "bitte kopiere die Abzweigung schnell"
    assert Translator(out).translate([source]) == [target]

    dev = "--source", tmp_path / "dev-source", "--target", tmp_path / "dev-target"
    assert cli("tune", "--model", out, *dev, "--iterations", 2, "--out", out).status == 0
    assert Translator(out).translate([source]) == [target]
    assert "Dev chrF, both" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "needs --source-lang and --target-lang"),
        ([*LANGUAGES, "--effort", "high"], "--effort high needs a corpus"),
        ([*LANGUAGES, "--tokenized"], "reads raw text"),
    ],
)
def test_flags_that_do_not_go_with_a_base_are_refused(cli, tmp_path, flags, message):
    result = cli("train", "--base", tmp_path, *flags, "--out", tmp_path / "system")
    assert result.status == 2 and message in result.err
