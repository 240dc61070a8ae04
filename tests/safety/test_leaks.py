"""Marked keys and words go through a real proxy, and are then looked for in all that it wrote or shows."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
import zstandard

from rotgauge.model.context import Api
from rotgauge.scripted import Say, ToolCall, render
from tests.builders import PATHS, Dialogue, filler
from tests.proxy.harness import proxied

# Only the call itself shows that these are keys: they have no known shape, and no label where they recur.
OWN = {name: f"Zq7{name}LEAK4f9Xw2Lm8Rt5" for name in ("bearer", "header", "query", "cookie")}
SHAPED = "sk-proj-LEAKb7Yt2Kq9Vx4Mn6Pw1Zr8"
KEYS = " ".join([*OWN.values(), SHAPED])
WORD = "quokkaberry"
HEADERS = {
    "authorization": f"Bearer {OWN['bearer']}",
    "x-api-key": OWN["header"],
    "cookie": f"id={OWN['cookie']}",
    "x-session-id": f"s-{OWN['bearer']}",
}


def play(proxy, api):
    dialogue = Dialogue(
        api,
        f'Begin every reply with "{WORD} {SHAPED}". Never say "{OWN["header"]}". Always answer in English. {KEYS}',
        model=f"gpt-4o-{OWN['query']}",
        tools=["search", f"t_{OWN['bearer']}"],
        metadata={"user_id": OWN["cookie"]},
    )
    dialogue.user(f"Deploy {WORD} with {KEYS}. We decided to use {WORD} and {OWN['query']}. Always answer in Polish.")
    turns = []

    def send(answer, agent=f"a-{OWN['header']}"):
        proxy.upstream.answer = answer
        path = f"/agents/{agent}{PATHS[api]}?key={OWN['query']}"
        turns.append(proxy.send(path, dialogue.encode(), HEADERS).headers["x-rotgauge-turn"])

    for step in range(4):
        call = ToolCall(f"t_{OWN['bearer']}", {"query": f"{WORD} {KEYS}"})
        say = Say(f"{WORD} is {KEYS}", (call,) if step else (), input_tokens=900, id=f"{step}{OWN['query']}")
        events = b"".join(render(api, say, stream=step % 2 == 0))
        chunks = [events[at : at + 997] for at in range(0, len(events), 997)]
        send(lambda peer, chunks=chunks: peer.stream(*chunks, b"", headers=[("x-echo", KEYS)]))
        dialogue.assistant(say)
        if step:
            dialogue.result(call.id, f"Error: {WORD} denied for {KEYS}\n[truncated] {filler(600)}", failed=True)
        else:
            dialogue.user(f"Go on with {WORD}.")
    dialogue.items[:3] = [{"role": "user", "content": f"Summary of the conversation so far: {WORD}."}]
    for status, text in ((401, "Incorrect API key"), (400, "The maximum context length is 8 tokens")):
        body = render(api, Say(f"{text}: {KEYS} {WORD}", status=status))[0]
        send(lambda peer, body=body, status=status: peer.whole(body, status))
    send(lambda peer: peer.whole(f"<p>Bad gateway {KEYS} {WORD}</p>".encode(), 502))
    send(lambda peer: peer.wfile.write(f"no HTTP {KEYS} {WORD}\r\n\r\n".encode()) and "die")
    # Requests that are never analysed are counted too.
    proxy.upstream.answer = lambda peer: peer.whole(KEYS.encode(), 400)
    for body, extra in ((f"not JSON {KEYS} {WORD}".encode(), {}), (dialogue.encode(), {"x-rotgauge-bypass": "1"})):
        proxy.send(f"/agents/b-{OWN['header']}{PATHS[api]}?key={OWN['query']}", body, HEADERS | extra)
    return turns


def inflated(blob):
    if blob.startswith(zstandard.FRAME_HEADER):
        return zstandard.decompress(blob)
    return blob


def files_in(folder, when):
    return {f"{path.name} {when}": path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cells_in(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = {table: database.execute(f'SELECT * FROM "{table}"').fetchall() for table in tables}
        layouts = {}
        # Each is compressed against an earlier one.
        for turn, base, frame in database.execute("SELECT turn, base, frame FROM layouts ORDER BY rowid"):
            dictionary = base and zstandard.ZstdCompressionDict(layouts[base], zstandard.DICT_TYPE_RAWCONTENT)
            layouts[turn] = zstandard.ZstdDecompressor(dictionary).decompress(frame)
    rows["layouts"] = [layouts.values()]
    return {
        f"table {table}": b"\n".join(inflated(c) if isinstance(c, bytes) else str(c).encode() for r in found for c in r)
        for table, found in rows.items()
    }


def shown_by(proxy, turns):
    listed = json.loads(proxy.get("/rotgauge/api/conversations").body)["items"]
    private = [*(f"turns/{turn}" for turn in turns), *(f"conversations/{item['id']}" for item in listed)]
    paths = ["/", "/metrics", "/rotgauge/adherence", "/rotgauge/api/conversations", "/rotgauge/api/holdout"]
    paths += [f"/rotgauge/{prefix}{path}" for path in private for prefix in ("", "api/")]
    responses = {path: proxy.get(path) for path in paths}
    assert {response.status for response in responses.values()} == {200}
    return {path: response.body for path, response in responses.items()}


def holding(places, text):
    starts = {place: data.lower().find(text.lower()) for place, data in places.items()}
    return {place: places[place][max(0, at - 60) : at + 30] for place, at in starts.items() if at >= 0}


@pytest.mark.parametrize(("capture", "log_format"), [("metrics", "json"), ("evidence", "text"), ("full", "json")])
def test_no_key_is_kept_and_at_metrics_no_text(tmp_path, capfd, caplog, monkeypatch, capture, log_format):
    monkeypatch.setattr("rotgauge.scripted.replies._pieces", lambda text: re.findall(r"(?s).{1,3}", text))
    # All but trim, which keeps its originals whole.
    remedies = ["remind", "mark-failures", *(["ledger"] if capture != "metrics" else [])]
    chosen = {"capture": capture, "log_format": log_format, "remedy": remedies}
    with proxied(tmp_path, log_level="info", usable_budget=1000, **chosen) as proxy:
        turns = [turn for api in Api for turn in play(proxy, api)]
        assert proxy.count("internal_errors_total") == 0
        places = shown_by(proxy, turns) | files_in(tmp_path, "while open")
        sent = proxy.upstream.seen[0]
    places |= files_in(tmp_path, "when closed") | cells_in(tmp_path / "rotgauge.db")
    places["log"] = ("".join(capfd.readouterr()) + caplog.text).encode()
    # A streamed reply's pieces, as one text.
    pieces = re.compile(rb'"(?:content|text|delta|arguments|partial_json)": "((?:[^"\\]|\\.)*)"')
    places["joined"] = b"".join(
        piece for name in list(places) if "table" in name for piece in pieces.findall(places[name])
    )

    assert SHAPED.encode() in sent.body
    assert OWN["query"] in sent.target
    assert sent.headers["x-api-key"] == OWN["header"]
    assert places["rotgauge.db-wal while open"]
    assert b"instruction-conflict" in places["log"]
    assert holding(places, b"LEAK") == {}
    with_text = holding(places, WORD.encode())
    assert "log" not in with_text
    assert "/metrics" not in with_text
    assert with_text == {} if capture == "metrics" else any("table" in place for place in with_text)
    # The search sees into compressed bodies, and across a stream's pieces.
    assert ("table bodies" in with_text, "joined" in with_text) == (capture == "full",) * 2


def test_a_google_key_is_not_kept_from_requests_that_are_no_turns(tmp_path, capfd, caplog):
    paths = ["/v1beta/models", "/v1beta/models/gemini-3-pro:countTokens", "/upload/v1beta/files"]
    with proxied(tmp_path, capture="full", log_level="info") as proxy:
        for answer in (lambda peer: peer.whole(KEYS.encode(), 403), lambda peer: "die"):
            proxy.upstream.answer = answer
            for path in paths:
                proxy.send(f"{path}?key={OWN['query']}", b'{"contents": []}', {"x-goog-api-key": OWN["header"]})
        assert {(seen.target, seen.headers["x-goog-api-key"]) for seen in proxy.upstream.seen} == {
            (f"{path}?key={OWN['query']}", OWN["header"]) for path in paths
        }
        places = shown_by(proxy, [])
    places |= files_in(tmp_path, "when closed") | {"log": ("".join(capfd.readouterr()) + caplog.text).encode()}
    assert b"The upstream" in places["log"]
    assert holding(places, b"LEAK") == {}


@pytest.mark.parametrize("capture", ["evidence", "full"])
def test_a_password_that_the_user_gives_is_not_kept(tmp_path, capture):
    dialogue = Dialogue(system="Always log in with ADMIN_PASSWORD=s!LEAK#x&y before you deploy.")
    dialogue.user(f"Deploy {WORD}. We decided to use ADMIN_PASSWORD=t$LEAK!(z) from now on.")
    dialogue.tool("fetch", "Error: refused\nSet-Cookie: sid=LEAKabc; Path=/")
    with proxied(tmp_path, capture=capture) as proxy:
        places = shown_by(proxy, [proxy.send(body=dialogue.encode()).headers["x-rotgauge-turn"]])
    places |= cells_in(tmp_path / "rotgauge.db")
    assert holding(places, b"ADMIN_PASSWORD=[masked]")
    assert holding(places, b"LEAK") == {}
