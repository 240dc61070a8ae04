import base64
import gzip
import io
import json

import brotli
import pytest

from rotgauge.importers.documents import Splitter

BODY = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Zażółć"}]}
STREAM = 'data: {"choices": [{"delta": {"content": "gęślą"}}]}\n\ndata: [DONE]\n\n'
PLAIN = {"text": json.dumps(BODY)}


def entry(url="https://host/v1/chat/completions", method="POST", sent=PLAIN, status=200, got=None):
    headers = [{"name": "X-Rotgauge-Agent", "value": "web"}]
    return {
        "request": {"method": method, "url": url, "headers": headers, "postData": sent},
        "response": {"status": status, "content": got or {"text": STREAM}},
    }


def archive(*entries):
    return {"log": {"version": "1.2", "pages": [{"id": "p"}], "entries": entries, "comment": "]"}, "_more": {}}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("pack", [None, bytes, gzip.compress])
def test_bodies_are_read_however_they_were_saved(read, indent, pack):
    def saved(text):
        return (
            {"text": base64.b64encode(pack(text.encode())).decode(), "encoding": "base64"} if pack else {"text": text}
        )

    (found,), notices = read(json.dumps(archive(entry(sent=saved(json.dumps(BODY)), got=saved(STREAM))), indent=indent))
    assert (json.loads(found.call.body), found.answer.body.decode(), notices) == (BODY, STREAM, [])
    assert (found.call.agent, found.call.upstream_host) == ("web", "host")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, brotli.compress])
def test_a_body_that_polly_saved_in_chunks_is_joined(read, pack):
    raw = pack(STREAM.encode())
    chunks = [base64.b64encode(chunk).decode() for chunk in (raw[:10], raw[10:])]
    saved = entry(got={"text": json.dumps(chunks), "encoding": "base64"})
    saved["response"]["headers"] = [{"name": "Content-Encoding", "value": "br"}]
    (found,), notices = read(archive(saved))
    assert (found.answer.body.decode(), notices) == (STREAM, [])


def test_unrelated_entries_are_no_faults(read):
    chat = entry("https://host/api/messages", sent={"text": "a=1"})
    others = entry("https://host/a.png", "GET"), entry(method="OPTIONS"), chat
    (found,), notices = read(archive(*others, entry(status=0, got={"size": 0})))
    assert (found.answer, [notice.broken for notice in notices]) == (None, [False] * 3)


@pytest.mark.parametrize(
    ("sent", "cause"), [({}, "not saved"), ({"text": "{"}, "not JSON"), ({"text": "!", "encoding": "base64"}, "base64")]
)
def test_a_bad_entry_is_named_by_its_line(read, sent, cause):
    found, (notice,) = read(f'{{"log": {{"entries": [\n{json.dumps(entry(sent=sent))},\n{json.dumps(entry())}]}}}}')
    assert (len(found), notice.source, notice.broken, cause in notice.cause) == (1, "log:2", True, True)


@pytest.mark.parametrize("spoiled", [1, 2, 3])
def test_broken_json_costs_one_entry(read, spoiled):
    text = json.dumps(archive(entry(status=201), entry(status=202), entry(status=203)), indent=2)
    found, notices = read(text.replace(f"20{spoiled}", "oops"))
    assert ({e.answer.status for e in found}, len(notices)) == ({201, 202, 203} - {200 + spoiled}, 1)


@pytest.mark.parametrize("lost", [1, 10, 40])
def test_an_archive_that_is_cut_short_is_a_fault(read, lost):
    found, notices = read(json.dumps(archive(entry(), entry()))[:-lost])
    assert (len(found) >= 1, [notice.broken for notice in notices]) == (True, [True])


def test_the_first_entry_comes_before_the_rest_is_read():
    stream = io.StringIO(json.dumps(archive(*[entry()] * 100), indent=1))
    assert next(iter(Splitter(stream, "log", print))).value == entry()
    assert stream.tell() < len(stream.getvalue()) / 10


@pytest.mark.parametrize("method", ["generateContent", "streamGenerateContent?alt=sse", "streamGenerateContent"])
def test_a_request_to_gemini_is_a_turn_of_the_model_in_its_path(check, method):
    reply = {"candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}]}
    reply = json.dumps(reply | {"usageMetadata": {"promptTokenCount": 3}})
    got = f"data: {reply}\n\n" if "sse" in method else f"[{reply}]" if "stream" in method else reply
    sent = {"text": json.dumps({"contents": [{"parts": [{"text": "Hello"}]}]})}
    url = f"https://host/v1beta/models/gemini-2.5-pro:{method}"
    (turn,) = check(archive(entry(url, sent=sent, got={"text": got}))).turns
    assert (turn["protocol"], turn["model"], turn["tokens"]["reported"]) == ("gemini", "gemini-2.5-pro", 3)
    assert turn["codes"] == set()
