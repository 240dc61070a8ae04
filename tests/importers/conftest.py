import json

import pytest

from rotgauge import importers


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads bytes, text or one record as the file `log`, and gives its exchanges and its notices."""
    monkeypatch.chdir(tmp_path)

    def run(content, unroll=False):
        content = content if isinstance(content, bytes | str) else json.dumps(content)
        (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        notices = []
        return list(importers.read("log", notices.append, unroll=unroll)), notices

    return run
