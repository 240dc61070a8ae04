import json
from pathlib import Path

from rotgauge import importers


def test_a_folder_gives_its_traffic_in_natural_order(tmp_path):
    turn = json.dumps({"info": {}, "messages": [{"role": "user", "content": "Hi"}]})
    files = dict.fromkeys(["10.json", "2.JSONL", "deep/1.json", ".git/1.json", "notes.txt"], turn)
    for name, text in (files | {"index.json": '{"version": 1}', "empty.jsonl": "", "torn.json": "{"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    notices, sizes = [], []
    found = list(importers.read(str(tmp_path), notices.append, on_bytes=sizes.append))
    assert [e.call.source for e in found] == [f"{tmp_path}/{name}:1" for name in ("2.JSONL", "10.json", "deep/1.json")]
    assert {Path(n.source).name: n.broken for n in notices} == {"empty.jsonl": 0, "index.json": 0, "torn.json:1": 1}
    assert sum(sizes) == importers.size_of(str(tmp_path)) == 3 * len(turn) + 15
