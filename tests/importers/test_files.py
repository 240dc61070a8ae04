import gzip
import io
import json

import pytest

from rotgauge import importers
from rotgauge.importers import documents

RECORDS = [{"model": f"m{n}", "messages": [{"role": "user", "content": 'Żółw\u2028 "]}'}]} for n in range(3)]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
JSONL = "\n".join(LINES) + "\n"
ARRAY = json.dumps(RECORDS, indent=2)
PRETTY = "\n".join(json.dumps(record, indent=2) for record in RECORDS)


@pytest.fixture(autouse=True, params=[7, 1 << 20])
def _chunk(request, monkeypatch):
    monkeypatch.setattr(documents, "_CHUNK", request.param)


def models(exchanges):
    return [json.loads(exchange.call.body)["model"] for exchange in exchanges]


FORMS = {
    "no last line break": JSONL.rstrip(),
    "blank lines": "\n \n" + JSONL.replace("\n", "\n\n"),
    "crlf": JSONL.replace("\n", "\r\n"),
    "cr": JSONL.replace("\n", "\r"),
    "joined files": "".join(f"\ufeff{line}\n" for line in LINES),
    "pretty": PRETTY,
    "array": json.dumps(RECORDS),
    "pretty array": ARRAY,
    "two arrays": json.dumps(RECORDS[:1]) + json.dumps(RECORDS[1:]),
    "gzip": gzip.compress(JSONL.encode()),
    "gzip in parts": b"".join(gzip.compress(f"{line}\n".encode()) for line in LINES),
    "gzipped utf-16": gzip.compress(ARRAY.encode("utf-16")),
    **{encoding: JSONL.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize("form", FORMS)
def test_how_a_file_was_saved_changes_nothing(form, read):
    exchanges, notices = read(FORMS[form])
    assert notices == []
    assert [json.loads(exchange.call.body) for exchange in exchanges] == RECORDS
    assert [e.call.body for e in exchanges] == [e.call.body for e in read(JSONL)[0]]


@pytest.mark.parametrize(("text", "lines"), [(FORMS["blank lines"], [3, 5, 7]), (ARRAY, [2, 11, 20])])
def test_a_record_is_placed_at_its_first_line(text, lines, read):
    assert [exchange.call.source for exchange in read(text)[0]] == [f"log:{line}" for line in lines]


def test_a_line_cut_anywhere_costs_only_itself(read):
    for whole in (LINES[1], json.dumps(RECORDS[1]["messages"])):
        for length in range(1, len(whole)):
            exchanges, notices = read(f"{LINES[0]}\n{whole[:length]}\n{LINES[2]}\n")
            assert models(exchanges) == ["m0", "m2"], whole[:length]
            assert [notice.source for notice in notices] == ["log:2"], whole[:length]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"Starting up", "not valid JSON: expecting value at column 1."),
        (b"\x89PNG", "not valid JSON: expecting value at column 1."),
        (b'{"messages": [', "not valid JSON: the record ends before it is complete."),
        (b'{"input": "caf\xe9"}', "the text is not UTF-8. Save the file as UTF-8."),
        (b'{"input": ' + b"[" * 100_000, "the record is nested too deeply to read."),
        (b'{"input": ' + b"9" * 5000 + b"}", "the record holds a number too long to read."),
    ],
    ids=["text", "binary", "cut", "latin-1", "deep", "long number"],
)
def test_a_broken_line_is_named_with_its_cause(line, cause, read):
    exchanges, notices = read(b"\n".join([LINES[0].encode(), line, LINES[2].encode()]))
    assert models(exchanges) == ["m0", "m2"]
    assert notices == [importers.Notice("log:2", cause)]


@pytest.mark.parametrize("model", ["m0", "m1", "m2"])
@pytest.mark.parametrize("text", [PRETTY, ARRAY], ids=["pretty", "array"])
def test_a_broken_pretty_record_costs_only_itself(text, model, read):
    exchanges, notices = read(text.replace(f'"{model}"', model))
    assert models(exchanges) == [other for other in ("m0", "m1", "m2") if other != model]
    line = text[: text.index(model)].count("\n") + 1
    assert [notice.source for notice in notices] == [f"log:{line}"]


def test_an_array_or_a_gzip_that_was_cut_off_is_reported(read):
    for cut in (ARRAY.removesuffix("]"), gzip.compress(JSONL.encode())[:-4]):
        exchanges, notices = read(cut)
        assert (models(exchanges), [notice.broken for notice in notices]) == (["m0", "m1", "m2"], [True])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "no records"), (b"PK\x03\x04", "zip"), (b"\x1f\x8b!", "cannot read")]
)
def test_a_file_with_nothing_to_read_says_why(content, cause, read):
    exchanges, (notice,) = read(content)
    assert exchanges == []
    assert cause in notice.cause


@pytest.mark.parametrize("layout", ["\n".join, lambda lines: f"[{','.join(lines)}]"], ids=["lines", "array"])
def test_the_first_record_comes_before_the_rest_is_read(layout, monkeypatch):
    data = io.BytesIO(layout(LINES * 20_000).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(data))
    exchanges = importers.read("-", pytest.fail)
    assert next(exchanges).call.source == "<stdin>:1"
    assert data.tell() < len(data.getvalue()) / 3
    exchanges.close()


ASKED = {"role": "user", "content": "Zażółć"}
ANSWERED = {"role": "assistant", "content": "gęślą"}
SPAN = {"attributes": [{"key": "gen_ai.input.messages", "value": {"stringValue": json.dumps([ASKED])}}]}
POSTED = {"method": "POST", "url": "/v1/chat/completions", "postData": {"text": json.dumps({"messages": [ASKED]})}}
FORMATS = {
    "records": [{"messages": [ASKED]}] * 2,
    "cline": [[{"role": "user", "content": "Zażółć <environment_details>"}, ANSWERED]],
    "har": [{"log": {"entries": [{"request": POSTED}]}}],
    "claude-code": [{"type": message["role"], "sessionId": "s", "message": message} for message in (ASKED, ANSWERED)],
    "codex": [{"type": "response_item", "payload": message} for message in (ASKED, ANSWERED)],
    "gemini-cli": [
        {"sessionId": "s", "projectHash": "p"},
        *({"id": kind, "type": kind, "content": "Zażółć"} for kind in ("user", "gemini")),
    ],
    "opencode": [
        {
            "messages": [
                {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Zażółć"}]},
                {"info": {"role": "assistant"}, "parts": [{"type": "step-finish"}]},
            ]
        }
    ],
    "mini-swe-agent": [{"trajectory_format": "mini-swe-agent-1", "messages": [ASKED, ANSWERED]}],
    "atif": [{"schema_version": "ATIF-v1.8", "steps": [{"source": s, "message": "Zażółć"} for s in ("user", "agent")]}],
    "otlp": [{"resourceSpans": [{"scopeSpans": [{"spans": [SPAN | {"spanId": key * 16}]}]}]} for key in "ab"],
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_byte_order_mark_crlf_blank_lines_and_indentation_change_nothing(read, name):
    def bodies(text):
        exchanges, notices = read(text)
        assert notices == []
        return [(exchange.call.body, exchange.answer) for exchange in exchanges]

    plain = bodies("\n".join(map(json.dumps, FORMATS[name])))
    pretty = "\n\n".join(json.dumps(record, indent=2, ensure_ascii=False) for record in FORMATS[name])
    assert bodies("\ufeff\r\n" + pretty.replace("\n", "\r\n") + "\r\n\r\n") == plain
    assert "Zażółć".encode() in plain[0][0]
