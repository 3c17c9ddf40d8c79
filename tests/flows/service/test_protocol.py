import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from libretranslatepy import LibreTranslateAPI

from flows.service.downloads import Downloads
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
        {"code": "en", "name": "English", "targets": ["he-IL"]},
        {"code": "he-IL", "name": "Hebrew (Israel)", "targets": []},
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
    assert service.post("/translate", **body).json() == {"translatedText": IN_ENGLISH[0]}


def test_a_list_gets_a_list_of_each_field(service):
    fields = {"q": [DOG, "", CAT], "source": "auto", "target": "en", "alternatives": 2}
    answer = service.post("/translate", json=fields).json()
    assert answer["translatedText"] == [IN_ENGLISH[0], "", IN_ENGLISH[1]]
    assert answer["detectedLanguage"] == [{"language": "de", "confidence": 100}] * 3
    assert [len(set(own) - set(IN_ENGLISH)) for own in answer["alternatives"]] == [2, 0, 2]


def test_weblate_gets_its_placeholders_back_whole(service):
    # It sends a list, with each placeholder replaced by a mark of its own.
    texts = ["Der Hund sieht [X15X].", "[X0X][X2X] läuft"]
    assert translated(service, texts, api_key="") == ["The dog sees [X15X].", "[X0X][X2X] runs"]
    assert Steps.of().tokens(["[X15X]"]) == Steps.of().tokens(["%s"])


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
    text = f"# {DOG}\n".encode("cp1252")
    answer = upload(service, "../Übung #1;.md", text, source="auto", encoding="cp1252")
    url = answer.json()["translatedFileUrl"]
    download = service.get(url)
    assert download.text == f"# {IN_ENGLISH[0]}\n"
    assert download.headers["content-disposition"] == (
        "attachment; filename=\"_bung_1_.md\"; filename*=UTF-8''%C3%9Cbung%201%3B.md"
    )
    assert service.get(url.replace("download_file/", "download_file/0")).status_code == 404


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
        if "Gift" in some:
            raise RuntimeError("a fault that was not foreseen")
        return batch(self, some, *rest)

    def ask(line):
        answer = client.post("/translate", json={"q": line, **DE_EN})
        return answer.json().get("translatedText", answer.status_code)

    client = start(german)
    monkeypatch.setattr(Translator, "_batch", counted)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, lines)) == expected
        assert len(sizes) < len(lines)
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
    assert client.post("/suggest", data=pair | DE_EN).json() == {"success": True}
    assert translated(client, pair["q"]) == pair["s"]
