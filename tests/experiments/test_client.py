import json
import threading
import time
from contextlib import ExitStack
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from rotgauge.experiments import Endpoint, ExperimentError, HttpSender
from rotgauge.experiments.client import ATTEMPTS, LONGEST_WAIT, THROTTLED_ATTEMPTS, retry_after
from rotgauge.model.context import Api
from rotgauge.model.reply import Stop
from rotgauge.scripted import Say, ScriptedUpstream, render
from rotgauge.settings import Settings

KEY = "an-unusual-key-0123456789"
BODY = b'{"model":"m","messages":[{"role":"user","content":"Hi"}],"store":false}'
OK = (200, "Ahoy", {})


@pytest.fixture
def serving(monkeypatch):
    """Answers with each (status, text, headers) in turn, and then repeats the last. Status 0 hangs up."""
    stack, seen = ExitStack(), SimpleNamespace(bodies=[], waits=[], notes=[])
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=seen.waits.append))

    def start(*answers):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, text, headers = answers[min(len(seen.bodies), len(answers) - 1)]
                seen.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                if status:
                    self.send_response_only(status)
                    for pair in headers.items():
                        self.send_header(*pair)
                    self.end_headers()
                    self.wfile.write(text if isinstance(text, bytes) else render(Api.CHAT, Say(text, status=status))[0])

        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        settings = Settings(upstream=f"http://127.0.0.1:{server.server_port}")
        endpoint = Endpoint.of(settings, Api.CHAT, {"OPENAI_API_KEY": KEY})
        send = stack.enter_context(HttpSender(endpoint, settings, seen.notes.append))
        seen.sender = send
        seen.ask = lambda: send(Api.CHAT, BODY)
        return seen

    with stack:
        yield start


def test_each_api_is_asked_with_its_key(api):
    with ScriptedUpstream(lambda _: "Ahoy") as model:
        settings = Settings(upstream=model.url)
        endpoint = Endpoint.of(settings, api, {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY})
        with HttpSender(endpoint, settings) as send:
            assert send(api, b'{"model":"m","input":"Hi"}' if api is Api.RESPONSES else BODY).text == "Ahoy"
    [received] = model.received
    assert received.api is api
    assert received.headers["x-api-key" if api is Api.MESSAGES else "authorization"].endswith(KEY)


def test_it_waits_as_long_as_it_is_asked_to(serving):
    seen = serving(
        (429, "Slow", {"retry-after": str(LONGEST_WAIT)}), (529, "", {"retry-after-ms": "20"}), (0, "", {}), OK
    )
    assert seen.ask().text == "Ahoy"
    assert seen.waits == [LONGEST_WAIT, 0.02, 2]
    assert [note.rpartition(" in ")[2] for note in seen.notes] == ["300 s.", "0.02 s.", "2 s."]


def test_a_retry_may_be_asked_for_at_once_and_is_not_logged(serving, caplog):
    seen = serving((429, "Slow", {"retry-after": "0"}), OK)
    assert (seen.ask().text, seen.waits, caplog.records) == ("Ahoy", [0], [])


def test_nothing_is_retried_after_the_end(serving, monkeypatch):
    seen = serving((500, "Down", {}), OK)
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda _: seen.sender.__exit__()))
    with pytest.raises(ExperimentError, match="has ended"):
        seen.ask()
    assert len(seen.bodies) == 1


def test_retry_after_may_be_a_date_or_nonsense():
    assert retry_after({"retry-after": formatdate(time.time() + 100, usegmt=True)}) == pytest.approx(100, abs=10)
    assert [retry_after({"retry-after": value}) for value in ("-1", "nan", "²", "")] == [None] * 4


@pytest.mark.parametrize(
    ("answer", "cause", "sent"),
    [
        ((401, f"Incorrect key {KEY}", {}), "401: Incorrect key.*\n.*OPENAI_API_KEY", 1),
        ((404, "No model m", {}), "404: No model m.\nCheck the model", 1),
        ((400, "Invalid model", {}), "400: Invalid model", 1),
        ((429, "insufficient_quota", {}), "quota", 1),
        ((429, "Slow", {"retry-after": str(LONGEST_WAIT + 1)}), "wait of 301 s", 1),
        ((200, b"<html>", {}), "not a model's reply", 1),
        ((200, b"{}", {}), "not a model's reply", 1),
        ((429, f"Slow {KEY}", {}), "429: Slow", THROTTLED_ATTEMPTS),
        ((500, "Down", {}), "500: Down", ATTEMPTS),
        ((0, "", {}), "no whole", ATTEMPTS),
    ],
)
def test_what_cannot_succeed_stops_with_its_cause(serving, answer, cause, sent):
    seen = serving(answer)
    with pytest.raises(ExperimentError, match=cause) as caught:
        seen.ask()
    assert len(seen.bodies) == sent
    assert KEY not in f"{caught.value}{seen.notes}"


@pytest.mark.parametrize(
    ("status", "text", "stop"),
    [
        (400, "prompt is too long", Stop.OVERFLOW),
        (413, "", Stop.OVERFLOW),
        (429, "Request too large for m on tokens per min", Stop.OVERFLOW),
        (400, "No such role", Stop.ERROR),
        (500, "Out of memory", Stop.ERROR),
    ],
)
def test_one_bad_request_does_not_end_the_run(serving, status, text, stop):
    seen = serving(OK, (status, text, {}), (status, text, {}))
    assert [seen.ask().stop, seen.ask().stop] == [Stop.END, stop]


def test_an_echoed_key_is_masked(serving):
    text = serving((200, f"You sent {KEY}", {})).ask().text
    assert text.startswith("You sent")
    assert KEY not in text


def test_store_is_left_out_for_a_server_that_refuses_it(serving):
    seen = serving((400, 'Unknown name "store"', {}), OK)
    assert [seen.ask().text, seen.ask().text] == ["Ahoy", "Ahoy"]
    assert ["store" in body for body in seen.bodies] == [True, False, False]
