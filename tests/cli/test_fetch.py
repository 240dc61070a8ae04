import json
import re
from pathlib import Path

import pytest
from typer import Typer
from typer.testing import CliRunner

from rotgauge import server
from rotgauge.cli.fetch import fetch
from rotgauge.settings import Settings
from rotgauge.store import Store

TEXT = "one\r\ntwo ł\x0c\nthree"
UNKNOWN = "rg_" + "0" * 32


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), port=0, upstream="http://127.0.0.1:9/v1")
    with Store(settings) as store:
        handle = store.originals.handle(TEXT)
        store.originals.keep("c_1", {handle: TEXT})
    with server.running(settings, log=False) as running:
        yield handle, {"--proxy": running.url, "--data-dir": str(settings.data_dir)}


def run(*arguments, env=None):
    app = Typer()
    app.command()(fetch)
    return CliRunner().invoke(app, arguments, env=env)


@pytest.mark.parametrize("source", ["--proxy", "--data-dir"])
@pytest.mark.parametrize(("lines", "text"), [("", TEXT), ("1", "one\r\n"), ("2-", TEXT[5:]), ("3-9", "three")])
def test_a_result_comes_back_byte_for_byte(proxy, source, lines, text):
    handle, places = proxy
    assert run(handle, source, places[source], "--lines", lines).stdout_bytes == text.encode()


def test_the_agents_base_url_leads_to_the_proxy(proxy):
    handle, places = proxy
    assert run(handle, env={"OPENAI_BASE_URL": f"{places['--proxy']}/agents/a/v1"}).stdout_bytes == TEXT.encode()


@pytest.mark.parametrize("source", ["--proxy", "--data-dir"])
def test_bad_input_names_its_cause(proxy, source):
    handle, places = proxy
    for arguments, cause in [
        ([UNKNOWN], "no result with this handle"),
        (["../x"], "not a handle"),
        ([handle, "--lines", "4"], "ends at line 3"),
        ([handle, "--lines", "0-2"], "counted from 1"),
        ([handle, "--lines", "3-2"], "counted from 1"),
    ]:
        result = run(*arguments, source, places[source])
        assert (result.exit_code, result.stdout) == (2, "")
        assert cause in result.stderr


def test_no_store_is_made(tmp_path):
    assert "there is no store" in run(UNKNOWN, "--data-dir", str(tmp_path / "none")).stderr
    assert not (tmp_path / "none").exists()


def test_the_documented_tool_works(proxy):
    handle, places = proxy
    page = (Path(__file__).parents[2] / "docs/remedies.md").read_text()
    tools = [json.loads(text) for text in re.findall(r"```json\n(.*?)```", page, re.DOTALL)]
    assert [tool["function"]["name"] for tool in tools] == ["rotgauge_fetch"]
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["rotgauge_fetch"](handle, proxy=places["--proxy"]) == TEXT
    assert names["rotgauge_fetch"](handle, "3", places["--proxy"]) == "three"
    assert "ends at line 3" in names["rotgauge_fetch"](handle, "4", places["--proxy"])
    assert "No result has this handle" in names["rotgauge_fetch"](UNKNOWN, proxy=places["--proxy"])
