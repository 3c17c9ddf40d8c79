import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from libretranslatepy import LibreTranslateAPI

from flows.service.downloads import Downloads
from flows.service.stopping import StoppingTranslator
from flows.service.systems import Systems
from mtcore.text.steps.chain import Steps
from mtflows import MtflowsError, Translator
from tests.corpora import parallel

DE_EN = {"source": "de", "target": "en"}
DOG, CAT = "Der Hund läuft im Garten.", "Die Katze schläft am Strand."
IN_ENGLISH = "The dog runs in the garden.", "The cat sleeps on the beach."


def translated(client, q, **more):
    return client.post("/translate", json={"q": q, **DE_EN, **more}).json()["translatedText"]


def test_the_python_client_works(service):
    client = LibreTranslateAPI(service.url, "a key that is not needed")
    assert client.translate(DOG, "de", "en") == IN_ENGLISH[0]
    assert client.translate(DOG, "auto", "en") == IN_ENGLISH[0]
    assert client.detect(CAT) == [{"language": "de", "confidence": 100}]
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": ["he-IL", "he"]},
        {"code": "he-IL", "name": "Hebrew (Israel)", "targets": []},
        {"code": "he", "name": "Hebrew", "targets": []},
    ]
    assert service.get("/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"q": DOG, **DE_EN, "api_key": None, "format": None, "other": 1}},
        {"data": {"q": DOG, **DE_EN, "alternatives": "0", "api_key": ""}},
        {"files": {name: (None, value) for name, value in {"q": DOG, **DE_EN}.items()}},
        {"params": {"q": DOG, **DE_EN}},
        {"content": f"q={DOG}&source=de&target=en"},
        {"json": {"q": DOG, "source": "de_AT", "target": "EN-gb"}},
    ],
)
def test_every_kind_of_body_gets_the_same_answer(service, body):
    assert service.post("/translate", **body).json()["translatedText"] == IN_ENGLISH[0]


def test_a_list_gets_a_list_of_each_field(service):
    fields = {"q": [DOG, "", CAT], "source": "auto", "target": "en", "alternatives": 2}
    answer = service.post("/translate", json=fields).json()
    assert answer["translatedText"] == [IN_ENGLISH[0], "", IN_ENGLISH[1]]
    assert answer["detectedLanguage"][::2] == [{"language": "de", "confidence": 100}] * 2
    assert [len(set(own) - set(IN_ENGLISH)) for own in answer["alternatives"]] == [2, 0, 2]


def test_weblate_gets_its_placeholders_back_whole(service):
    # It sends a list, with each placeholder replaced by a mark of its own.
    texts = ["Der Hund sieht [X15X].", "[X0X][X2X] läuft"]
    assert translated(service, texts, api_key="") == ["The dog sees [X15X].", "[X0X][X2X] runs"]
    assert Steps.of().tokens(["[X15X]"]) == Steps.of().tokens(["%s"])


def test_weblate_can_save_its_settings_with_any_system(service):
    probe = {"api_key": "", "q": ["test"], "source": "en", "target": "de"}
    answer = service.post("/translate", json=probe).json()
    assert (answer["translatedText"], answer["flags"]) == (["test"], [["untranslated"]])
    assert service.post("/translate", json=probe | {"q": ["tests"]}).status_code == 400


@pytest.mark.parametrize(
    ("own", "listed"),
    [
        ("zh-CN", ["zh-Hans"]),
        ("zh-TW", ["zh-Hant"]),
        ("de-DE", ["de"]),
        ("sr-Latn", []),
        ("no", ["nb"]),
    ],
)
def test_a_language_is_listed_under_the_code_that_weblate_looks_for(hebrew, own, listed):
    systems = Systems([str(hebrew)], ("en", own), {})
    assert [each["code"] for each in systems.languages()] == ["en", own, *listed]
    assert systems.languages()[0]["targets"] == [own, *listed]
    assert all(systems.between("en", code) for code in listed)


@pytest.mark.parametrize("path", ["//translate", "/translate/", "///translate"])
def test_an_address_with_a_final_slash_works(service, path):
    answer = service.post(service.url + path, json={"q": DOG, **DE_EN})
    assert answer.json()["translatedText"] == IN_ENGLISH[0]


def test_the_description_fits_the_calls_and_their_answers(service):
    spec, fields = service.get("/spec").json(), {"q": [DOG], **DE_EN, "alternatives": 1}
    assert spec["info"]["title"] == "LibreTranslate"
    for path, method in ("/translate", "post"), ("/detect", "post"), ("/languages", "get"):
        operation = spec["paths"][path][method]
        for part, value in [
            (operation["responses"]["200"], service.request(method, path, json=fields).json()),
            *([(operation["requestBody"], fields)] if method == "post" else []),
        ]:
            jsonschema.validate(value, part["content"]["application/json"]["schema"])
    upload = spec["paths"]["/translate_file"]["post"]["requestBody"]["content"]
    assert upload["multipart/form-data"]["schema"]["required"] == ["source", "target", "file"]


def test_each_text_of_a_list_has_a_language_of_its_own(service):
    fields = {"q": [DOG, "The cat sleeps on the beach."], "source": "auto", "target": "en"}
    answer = service.post("/translate", json=fields).json()
    assert answer["translatedText"] == list(IN_ENGLISH)
    assert [each["language"] for each in answer["detectedLanguage"]] == ["de", "en"]


@pytest.mark.parametrize("kind", ["text", "html"])
def test_an_answer_says_how_far_to_trust_it(service, german, kind):
    texts = ["Der Hund wartet heute.", "Der Hund frobniziert.", f"Der Hund wartet heute.\n{DOG}"]
    answer = service.post("/translate", json={"q": texts, **DE_EN, "format": kind}).json()
    assert answer["origin"] == ["memory", "model", "model"]
    assert answer["confidence"][:2] == [x.confidence for x in Translator(german).answer(texts[:2])]
    assert answer["flags"][:2] == [[], ["untranslated"]]


@pytest.mark.parametrize(
    "form",
    [
        "{{n, plural,\n  one {{{}}}\n  other {{{}}}\n}}",
        "{{who, select,\r\n  she {{{}}}\r\n  other {{{}}}\r\n}}",
        "{{ $n ->\n    [one] {}\n   *[other] {}\n}}",
        "[b]{}\n{}[/b]",
        "{{n, plural, one {{{}}} other {{{}}}}}\n$t(file)",
    ],
)
def test_a_message_with_a_syntax_is_not_torn_at_its_line_ends(service, form):
    assert translated(service, form.format(DOG, CAT)) == form.format(*IN_ENGLISH)


def test_each_line_is_translated_as_the_filter_would(service):
    text = f"{DOG}\r\n\nDer Hund wartet heute.\n"
    assert translated(service, text) == f"{IN_ENGLISH[0]}\r\n\nOur dog is waiting today.\n"


def test_html_keeps_its_tags_and_its_characters(service):
    page = '<meta charset="latin-1"><p>Der <b>Hund</b> läuft.</p><script>Hund</script>'
    assert translated(service, page, format="html") == page.replace(
        "Der <b>Hund</b> läuft", "The <b>dog</b> runs"
    )


def test_auto_chooses_the_system_and_leaves_the_target_language_alone(service):
    assert translated(service, "The dog runs.", source="auto", target="he") == "רחה דסז צשנק."
    english = {"q": "The dog runs.", "source": "auto", "target": "en"}
    assert service.post("/translate", json=english).json() == {
        "translatedText": "The dog runs.",
        "origin": None,
        "confidence": None,
        "flags": [],
        "detectedLanguage": {"language": "en", "confidence": 100},
    }
    assert service.post("/detect", json={"q": "רחה דסז"}).json()[0]["language"] == "he-IL"
    assert service.post("/detect", json={"q": "Собака бежит"}).json()[0]["confidence"] == 0


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({"json": DE_EN}, "missing q parameter"),
        ({"json": {"q": DOG, "source": "de"}}, "missing target parameter"),
        ({"json": {"q": [DOG, 1], **DE_EN}}, "q: "),
        ({"json": {"q": DOG, **DE_EN, "format": "pdf"}}, "'text' or 'html'"),
        ({"json": {"q": DOG, **DE_EN, "alternatives": "many"}}, "alternatives: "),
        ({"json": {"q": DOG, "source": "fr", "target": "en"}}, "fr is not supported"),
        ({"json": {"q": DOG, "source": "en", "target": "de"}}, "not available as a target"),
        ({"json": [DOG], "headers": {"Content-Type": "application/json"}}, "not an object"),
        ({"content": '{"q": "\\ud800", "source": "de", "target": "en"}'}, "q: "),
        ({"content": '{"q": '}, "neither valid JSON"),
        ({"content": '{"q": ' + "[" * 50_000}, "neither valid JSON"),
        ({"content": "q=l%E4uft&source=de&target=en"}, "not UTF-8"),
        ({"content": "x", "headers": {"Content-Type": "multipart/form-data"}}, "nor a form"),
    ],
)
def test_a_wrong_call_is_told_its_mistake(service, body, told):
    answer = service.post("/translate", **body)
    assert answer.status_code == 400 and told in answer.json()["error"]


@pytest.mark.parametrize(
    ("asked", "chosen"),
    [("zh", "zh-Hans"), ("zh_CN", "zh-Hans"), ("zt", "zh-TW"), ("pt", "pt"), ("pb", "pt-BR")],
)
def test_the_nearest_language_is_chosen(hebrew, asked, chosen):
    systems = Systems([], (None, None), {})
    for tag in "zh-TW", "zh-Hans", "pt-BR", "pt":
        systems.all += Systems([str(hebrew)], ("en", tag), {}).all
    assert systems.between("en-US", asked).codes == ("en", chosen)


def test_a_system_with_no_languages_answers_for_any(start, trained):
    client, lines = start(trained.system), trained.test.read_text().splitlines()[:2]
    expected = [line.split("\t")[0] for line in trained.translations.splitlines()[:2]]
    for source in "de", "auto":
        assert translated(client, "\n".join(lines), source=source) == "\n".join(expected)


def test_two_systems_of_one_pair_are_refused(german, own):
    with pytest.raises(MtflowsError, match="both translate de to en"):
        Systems([str(german), str(own)], (None, None), {})


def upload(client, name, data, **fields):
    return client.post("/translate_file", files={"file": (name, data)}, data=DE_EN | fields)


def test_a_file_comes_back_under_its_name(service):
    text = f"- {DOG}\n".encode("cp1252")
    answer = upload(service, "../Übung #1;.md", text, source="auto", encoding="cp1252")
    url = answer.json()["translatedFileUrl"]
    download = service.get(url)
    assert download.text == f"- {IN_ENGLISH[0]}\n"
    assert download.headers["content-disposition"] == (
        "attachment; filename=\"_bung_1_.md\"; filename*=UTF-8''%C3%9Cbung%201%3B.md"
    )
    assert service.get(url.replace("download_file/", "download_file/0")).status_code == 404


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("strings.xml", '<resources>\n  <string name="a">{}</string>\n</resources>\n'),
        ("a.strings", '"a" = "{}";\n'),
        ("a.properties", "a={}\n"),
        ("a.ftl", "a = {}\n"),
        ("a.yml", "a: {}\n"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n{}\n"),
    ],
)
def test_each_format_goes_up_and_comes_down(service, name, form):
    answer = upload(service, name, form.format(DOG).encode()).json()
    assert service.get(answer["translatedFileUrl"]).text == form.format(IN_ENGLISH[0])


def test_a_file_leaves_out_what_is_below_the_least_confidence(service):
    messages = json.dumps({"sure": "Der Hund wartet heute.", "unsure": DOG})
    answer = upload(service, "de.json", messages, min_confidence=99.5).json()
    assert service.get(answer["translatedFileUrl"]).json() == {"sure": "Our dog is waiting today."}
    assert (answer["origins"], answer["left"]) == ({"memory": 1}, {"below the least confidence": 1})


def test_a_reviewed_plural_is_whole_or_refused(service):
    def written(answers):
        fields = DE_EN | {"answers": json.dumps(answers)}
        return service.post("/reviewed_file", files={"file": ("a.json", data)}, data=fields)

    data = json.dumps({"url": "https://a.example", "dog_one": "Ein Hund", "dog_other": "Hunde"})
    one, other = ["A dog", "person", 100, []], ["Dogs", "model", 50, []]
    assert list(written({1: one, 2: other}).json().values()) == [
        "https://a.example",
        "A dog",
        "Dogs",
    ]
    assert list(written({1: one}).json()["faults"]) == ["1"]
    partly = written({2: other})
    assert (list(partly.json()), partly.headers["left-out"]) == (["url"], "1")
    assert written({3: one}).status_code == 400


def test_the_language_of_a_file_is_that_of_its_messages(service):
    messages = {"the cat sleeps on the beach in front of the house": "Der Hund läuft."}
    answer = upload(service, "de.json", json.dumps(messages), source="auto").json()
    assert list(service.get(answer["translatedFileUrl"]).json().values()) == ["The dog runs."]


@pytest.mark.parametrize(
    ("name", "data", "told"),
    [("a.pdf", b"%PDF", "formats that work"), ("a.txt", b"\n\xe4", "parameter encoding")],
)
def test_a_bad_file_is_refused_by_name(service, name, data, told):
    answer = upload(service, name, data)
    assert answer.status_code == 400 and told in answer.json()["error"]


def test_the_oldest_files_make_room():
    downloads = Downloads(100_000)
    keys = [downloads.add("a.txt", bytes(100_000)) for _ in range(17)]
    assert len(downloads.response(keys[1]).body) == 100_000
    with pytest.raises(Exception, match="expired"):
        downloads.response(keys[0])


def test_clients_share_batches_and_get_what_translate_gives(start, german, monkeypatch):
    lines = [de for de, _ in parallel(64, seed=9, tokenized=False)]
    expected, sizes, batch = Translator(german).translate(lines), [], Translator._batch

    def counted(self, some, *rest):
        sizes.append(len(some))
        if any(each.text == "Gift" for each in some):
            raise RuntimeError("a fault that was not foreseen")
        return batch(self, some, *rest)

    def ask(line):
        answer = client.post("/translate", json={"q": line, **DE_EN})
        return answer.json().get("translatedText", answer.status_code)

    client = start(german)
    monkeypatch.setattr(StoppingTranslator, "_batch", counted)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, lines)) == expected
        assert 0 < len(sizes) < len(lines)
        assert list(pool.map(ask, [*lines[:7], "Gift"])) == [*expected[:7], 500]


def test_a_rollback_is_picked_up_with_no_failed_request(start, own, cli):
    client, done, seen = start(own), threading.Event(), set()

    def keep_asking():
        while not done.wait(0.01):
            seen.add(translated(client, DOG))

    with ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for version, animal in ("v0001", "hound"), ("v0002", "dog"):
                assert cli("rollback", own, "--to", version).status == 0
                assert translated(client, DOG) == f"The {animal} runs in the garden."
        finally:
            done.set()
    assert [each.result() for each in asking] == [None, None]
    assert seen <= {IN_ENGLISH[0], IN_ENGLISH[0].replace("dog", "hound")}


def test_a_folder_that_cannot_be_opened_leaves_the_last_version_serving(start, own):
    client = start(own)
    for manifest in own.glob("_manifest-*"):
        manifest.write_text("damaged")
    assert translated(client, DOG) == IN_ENGLISH[0]


def test_a_folder_that_is_moved_goes_on_serving_and_learning(start, own, german):
    client, moved = start(own, learn=True), own.with_name("elsewhere")
    own.rename(moved)
    assert translated(client, DOG) == IN_ENGLISH[0]
    assert client.post("/suggest", json={"q": CAT, "s": "A nap.", **DE_EN}).json()["success"]
    assert Translator(moved).translate([CAT]) == ["A nap."] and not own.exists()
    shutil.copytree(german, own)
    assert translated(client, CAT) == IN_ENGLISH[1]


def test_a_folder_that_is_gone_is_not_named_to_a_client(start, own):
    client = start(own, learn=True)
    shutil.rmtree(own)
    for path in "translate", "detect", "suggest", "complete", "matches":
        answer = client.post(path, json={"q": DOG, "s": "A", **DE_EN})
        assert answer.status_code in (500, 503) and own.parent.name not in answer.text, path
    assert not own.exists()


def test_restored_lessons_are_served_and_later_ones_too(start, own, tmp_path):
    def teach(q, s):
        assert client.post("/suggest", json={"q": q, "s": s, **DE_EN}).json()["isNew"]

    client = start(own, learn=True)
    teach(DOG, "Off it trots.")
    shutil.copytree(own / "lessons", tmp_path / "backup")
    teach(DOG, "A slip.")
    assert translated(client, DOG) == "A slip."
    shutil.rmtree(own / "lessons")
    shutil.copytree(tmp_path / "backup", own / "lessons")
    assert translated(client, DOG) == "Off it trots."
    teach(CAT, "A nap.")
    assert translated(client, [DOG, CAT]) == ["Off it trots.", "A nap."]


def test_without_learn_nothing_is_written(start, own):
    def state():
        return {path: path.stat().st_mtime_ns for path in own.rglob("*")}

    Translator(own).learn([(CAT, "A nap.")])
    before, client = state(), start(own)
    answer = client.post("/suggest", json={"q": DOG, "s": "No.", **DE_EN})
    assert answer.status_code == 403 and "--learn" in answer.json()["error"]
    assert translated(client, [DOG, CAT]) == [IN_ENGLISH[0], "A nap."]
    assert upload(client, "a.txt", DOG.encode()).status_code == 200
    assert state() == before


def test_a_message_of_several_lines_is_learned_whole(start, own):
    client, pair = start(own, learn=True), {"q": f"{DOG}\n{CAT}", "s": "One\nrests."}
    assert client.post("/suggest", data=pair | DE_EN).json()["success"]
    assert translated(client, pair["q"]) == pair["s"]
