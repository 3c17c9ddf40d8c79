import contextlib
import json
import select
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest

from flows.service.stopping import Job, StoppingTranslator
from mtcore.search.phrase_search import PhraseSearch
from tests.cluster import wait_until

CALL = {"q": "Der Hund läuft.", "source": "de", "target": "en"}
OTHER = "https://other.example"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://["},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
    ],
)
def test_another_site_can_neither_call_nor_teach(start, own, headers):
    client = start(own, learn=True)
    for path in "/translate", "/suggest":
        answer = client.post(path, data=CALL | {"s": "Wrong."}, headers=headers)
        assert answer.status_code == 403 and list(answer.json()) == ["error"]
        assert "access-control-allow-origin" not in answer.headers
    assert not (own / "lessons").exists()


def test_an_allowed_origin_may_call(start, german):
    client, origin = start(german, origins=[OTHER]), {"Origin": OTHER}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-a"}
    answers = [
        client.options("/translate", headers=origin | asking),
        client.post("/translate", json=CALL, headers=origin),
        client.post("/translate", content=bytes(200_000), headers=origin),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 413]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {OTHER}


def test_all_that_reads_a_text_needs_the_key(start, own):
    client, fields = start(own, keys=["one", "zwölf"], learn=True), CALL | {"s": "It runs."}
    fields |= {"answers": "{}", "lesson": 1}
    assert client.post("/answers", json=CALL | {"segments": [CALL]}).status_code == 403
    editing = "draft", "matches", "complete", "check", "review", "reviewed_file", "lessons", "undo"
    for path in "translate", "translate_file", "detect", "suggest", *editing:
        for key, status in ("", 403), ("on", 403), ("zwölf", 200):
            answer = client.post(
                path, data=fields | {"api_key": key}, files={"file": ("a.txt", "")}
            )
            assert answer.status_code == status, (path, key)
    by_name = {"Authorization": "Bearer one", "Host": "mt.example"}
    assert client.post("/translate", json=CALL, headers=by_name).status_code == 200
    assert client.post("/translate", json=CALL | {"api_key": ["one"]}).status_code == 403
    assert client.get("/languages").status_code == 200


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 99999999999\r\n\r\n",
        b"Content-Length: 99999999999\r\nExpect: 100-continue\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + (b"1000\r\n" + bytes(4096) + b"\r\n") * 40,
    ],
    ids=["declared", "expecting", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(service, rest):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(b"POST /translate HTTP/1.1\r\nHost: localhost\r\n" + rest)
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_client_that_sends_all_before_it_reads_sees_the_refusal(service):
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.urlopen(f"{service.url}/translate", bytes(30 << 20))
    assert refused.value.code == 413 and "limit" in json.load(refused.value)["error"]


def test_a_body_that_stalls_is_given_up(service, monkeypatch):
    monkeypatch.setattr("flows.service.guards.BODY_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 408"


def connected(client, data=b""):
    connection = socket.create_connection(("127.0.0.1", client.port), timeout=30)
    connection.sendall(data)
    return connection


def is_closed(connection):
    with contextlib.suppress(ConnectionResetError):
        return connection.recv(12) == b""
    return True


def test_stalled_uploads_with_no_key_give_way(start, german):
    client = start(german, keys=["one"])
    head = b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 125536\r\n\r\n"
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(connected(client, head + bytes(125_535))) for _ in range(32)]
        for _ in range(10):
            assert client.post("/translate", json=CALL | {"api_key": "one"}).status_code == 200
        assert [each.recv(12) for each in select.select(stalled, [], [], 30)[0]] == [
            b"HTTP/1.1 408"
        ]


@pytest.mark.parametrize("sent", [b"", b"POST /translate HTTP/1.1\r\nHo"])
def test_a_connection_that_sends_no_request_is_closed(service, monkeypatch, sent):
    monkeypatch.setattr("flows.service.connections.HEAD_SECONDS", 0.05)
    with connected(service, sent) as connection:
        assert is_closed(connection)


def test_idle_connections_give_way(service, monkeypatch):
    monkeypatch.setattr("flows.service.connections.MOST_CONNECTIONS", 5)
    monkeypatch.setattr("flows.service.connections.HEAD_SECONDS", 1000)
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connected(service)) for _ in range(10)]
        assert httpx.post(f"{service.url}/translate", json=CALL, trust_env=False).status_code == 200
        assert is_closed(idle[0])


@pytest.fixture
def abandoned(monkeypatch):
    """It is set once a job has been told to stop."""
    event, abandon = threading.Event(), Job.abandon
    monkeypatch.setattr(Job, "abandon", lambda job: abandon(job) or event.set())
    return event


def request_of(fields):
    body = json.dumps(CALL | fields).encode()
    return b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )


def test_the_search_stops_when_its_client_goes(service, abandoned, monkeypatch):
    searched, ended, search, run = [], threading.Event(), PhraseSearch.search, Job.run

    def held(self, segments, query):
        searched.append(len(segments))
        abandoned.wait(30)
        return search(self, segments, query)

    def watched(job, work):
        try:
            return run(job, work)
        finally:
            ended.set()

    monkeypatch.setattr(PhraseSearch, "search", held)
    monkeypatch.setattr(Job, "run", watched)
    with connected(service, request_of({"q": "Hund läuft\n" * 400})):
        wait_until(lambda: searched)
    assert ended.wait(60) and searched == [128]


def test_a_parser_stops_when_its_client_goes(service, monkeypatch):
    began, stopped, over = (threading.Event() for _ in range(3))

    def endless(*_):
        try:
            began.set()
            while not over.wait(0.01):
                pass
        finally:
            stopped.set()

    monkeypatch.setattr("flows.service.texts.open_document", endless)
    try:
        with connected(service, request_of({"format": "html"})):
            assert began.wait(30)
        assert stopped.wait(30)
    finally:
        over.set()


@pytest.mark.parametrize(
    ("path", "body", "told"),
    [
        ("/translate", {"json": CALL | {"q": ["a" * 2500, "b" * 2501]}}, "5,001 characters"),
        ("/translate", {"json": CALL | {"q": [""] * 10_001}}, "10,001 texts"),
        ("/draft", {"json": CALL | {"s": "a" * 5001}}, "5,001 characters"),
        ("/translate_file", {"data": CALL, "files": {"file": ("a.txt", bytes(50_001))}}, "50,001"),
    ],
)
def test_each_limit_is_named(service, path, body, told):
    answer = service.post(path, **body)
    assert answer.status_code == 413 and told in answer.json()["error"]


def test_overload_is_refused_at_once_and_holds_up_no_sentence(start, german, monkeypatch):
    client, release, batch = start(german), threading.Event(), StoppingTranslator._batch

    def held(self, lines, *rest):
        if len(lines[0].text) > 2000:
            release.wait()
        return batch(self, [line._replace(text=line.text.strip()) for line in lines], *rest)

    monkeypatch.setattr(StoppingTranslator, "_batch", held)
    long = CALL | {"q": "Hund" + " " * 2000}
    with ThreadPoolExecutor(66) as pool:
        try:
            calls = [pool.submit(client.post, "/translate", json=long) for _ in range(66)]
            done = as_completed(calls, timeout=100)
            refused = [next(done).result() for _ in range(2)]
            assert [(each.status_code, each.headers["retry-after"]) for each in refused] == [
                (429, "1")
            ] * 2
            assert client.post("/translate", json=CALL).status_code == 200
        finally:
            release.set()
    assert sum(each.result().status_code == 200 for each in calls) == 64
    assert client.post("/translate", json=long).status_code == 200
