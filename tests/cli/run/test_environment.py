import json

import pytest

from rotgauge.cli.run.environment import Launch
from rotgauge.model.context import Api
from rotgauge.settings import Settings
from rotgauge.upstream import Targets

PROXY = "http://127.0.0.1:9"
PATHS = {Api.RESPONSES: "/v1/responses", Api.MESSAGES: "/v1/messages"}


def sent_to(launch, api=Api.RESPONSES, **headers):
    return Targets(launch.settings).choose("default", api, PATHS[api], headers).url(PATHS[api], "")


@pytest.mark.parametrize(
    ("environment", "openai", "anthropic"),
    [
        ({"OPENAI_BASE_URL": " "}, "https://api.openai.com/v1", "https://api.anthropic.com"),
        ({"OPENAI_BASE_URL": "http://a/x/v2/", "ANTHROPIC_BASE_URL": "http://b/y"}, "http://a/x/v2", "http://b/y"),
        ({"OPENAI_API_BASE": "http://a"}, "http://a", "https://api.anthropic.com"),
    ],
)
def test_each_request_goes_where_its_sdk_would_have_sent_it(environment, openai, anthropic):
    launch = Launch(Settings(), ["agent"], environment)
    assert (sent_to(launch), sent_to(launch, Api.MESSAGES)) == (f"{openai}/responses", f"{anthropic}/v1/messages")


def test_a_gateway_gets_its_requests_whatever_the_key():
    launch = Launch(Settings(), ["agent"], {"OPENAI_BASE_URL": "http://a/v1"})
    assert sent_to(launch, authorization="Bearer sk-ant-1") == "http://a/v1/responses"


def test_a_gateway_for_one_vendor_gets_no_request_of_googles_sdk():
    def host(environment, path, **headers):
        return Targets(Launch(Settings(), ["a"], environment).settings).choose("default", None, path, headers).host

    gateway, key = {"OPENAI_BASE_URL": "http://a/v1"}, {"x-goog-api-key": "k"}
    assert host(gateway, "/v1beta/models") == host(gateway, "/v1/models", **key) == "generativelanguage.googleapis.com"
    assert host(gateway, "/v1/models", authorization="Bearer AIzaK") == "a"
    assert host(gateway | {"GOOGLE_GEMINI_BASE_URL": "http://g"}, "/v1/models", **key) == "g"


@pytest.mark.parametrize(
    ("upstream", "command", "before", "after"),
    [
        (None, "agent", None, PROXY),
        ("https://generativelanguage.googleapis.com/v1beta/", "agent", None, PROXY),
        ("http://127.0.0.1:4000", "agent", None, PROXY),
        ("https://gateway.test/gemini", "agent", "https://gateway.test/gemini/", PROXY),
        ("https://gateway.test/gemini", "npx @google/gemini-cli", None, PROXY),
        ("https://other.test", "agent", None, None),
        ("https://other.test/v1", "agent", "https://gateway.test", "https://gateway.test"),
        ("http://127.0.0.1:11434/v1", "agent", None, None),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "agent", None, None),
    ],
)
def test_googles_sdk_is_pointed_only_at_an_upstream_that_is_meant_for_it(upstream, command, before, after):
    launch = Launch(Settings(upstream=upstream), command.split(), {"GOOGLE_GEMINI_BASE_URL": before} if before else {})
    assert launch.environment(PROXY).get("GOOGLE_GEMINI_BASE_URL") == after


def test_the_setting_beats_the_variables():
    assert sent_to(Launch(Settings(upstream="http://s"), ["a"], {"OPENAI_BASE_URL": "?"})) == "http://s/v1/responses"


def test_a_second_host_is_left_alone_and_an_http_proxy_is_skipped():
    given = {"OPENAI_BASE_URL": "http://a", "OPENAI_API_BASE": "http://b", "http_proxy": "http://p", "no_proxy": "x"}
    changed = Launch(Settings(), ["agent"], given).environment(PROXY)
    assert (changed["OPENAI_BASE_URL"], changed["OPENAI_API_BASE"]) == (f"{PROXY}/v1", "http://b")
    assert (changed["ANTHROPIC_BASE_URL"], changed["NO_PROXY"], changed["no_proxy"]) == (PROXY, *["x,127.0.0.1"] * 2)


OWN = 'model_providers.own.base_url = "http://own/v1"\nprofiles.work.model_provider = "own"\n'


@pytest.mark.parametrize(
    ("command", "login", "place", "key", "upstream"),
    [
        ("codex exec hi", {}, 1, "openai_base_url", "https://api.openai.com/v1"),
        ("npx @openai/codex", {"tokens": {"a": 1}}, 2, "openai_base_url", "https://chatgpt.com/backend-api/codex"),
        ("/bin/codex -p work", {"tokens": {"a": 1}}, 1, "model_providers.own.base_url", "http://own/v1"),
        ("codex exec -c model_provider=own hi", {}, 4, "model_providers.own.base_url", "http://own/v1"),
        ('codex --config=openai_base_url="http://c/v1"', {}, 2, "openai_base_url", "http://c/v1"),
    ],
)
def test_codex_keeps_its_provider_and_gets_a_new_url(tmp_path, command, login, place, key, upstream):
    (tmp_path / "config.toml").write_text(OWN)
    (tmp_path / "auth.json").write_text(json.dumps(login))
    words = command.split()
    launch = Launch(Settings(), words, {"CODEX_HOME": str(tmp_path)})
    assert launch.command(PROXY) == [*words[:place], "-c", f'{key}="{PROXY}/v1"', *words[place:]]
    assert sent_to(launch) == f"{upstream}/responses"


def test_an_argument_named_codex_is_not_the_program():
    assert Launch(Settings(), ["ls", "codex"], {}).command(PROXY) == ["ls", "codex"]
