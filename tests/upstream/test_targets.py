import pytest

from rotgauge.model.context import Api
from rotgauge.settings import Settings
from rotgauge.upstream import Target, Targets, is_contained
from rotgauge.wire import api_for


@pytest.mark.parametrize(
    ("base", "path", "query", "url"),
    [
        ("http://up.test", "/v1/models", "", "http://up.test/v1/models"),
        ("http://up.test/", "/v1/models", "a=1", "http://up.test/v1/models?a=1"),
        ("http://up.test/v1/", "/v1/models", "", "http://up.test/v1/models"),
        ("http://up.test/api/v4", "/v1/models", "", "http://up.test/api/v4/models"),
        ("http://up.test/api/v4", "/models", "", "http://up.test/api/v4/models"),
        ("http://up.test/api", "/v1beta/x", "", "http://up.test/api/v1beta/x"),
        ("http://up.test/v1beta", "/v1beta/models", "", "http://up.test/v1beta/models"),
        ("http://me:pw@[::1]:81/d?v=1&w=2", "/v1/x", "w=3", "http://[::1]:81/d/x?v=1&w=3"),
        ("http://up.test", "/a#b", "", "http://up.test/a%23b"),
    ],
)
def test_the_url(base, path, query, url):
    assert Target.parse(base).url(path, query) == url


@pytest.mark.parametrize(
    ("api", "path", "headers", "vendor"),
    [
        (Api.CHAT, "/v1/chat/completions", {}, "openai"),
        (Api.RESPONSES, "/v1/responses", {}, "openai"),
        (Api.MESSAGES, "/v1/messages", {}, "anthropic"),
        (Api.CHAT, "/v1/chat/completions", {"authorization": "Bearer sk-ant-x"}, "anthropic"),
        (None, "/v1/messages/count_tokens", {}, "anthropic"),
        (None, "/v1/models", {"anthropic-version": "2023-06-01"}, "anthropic"),
        (None, "/v1/files", {"x-api-key": "k"}, "anthropic"),
        (None, "/v1/models", {"host": "other.test"}, "openai"),
        (None, "/v1/completions", {}, "openai"),
        (None, "/v1/models/ft:gpt-4o:acme:predictor:x1", {}, "openai"),
        (None, "/v1/uploads", {}, "openai"),
        (None, "/v1/threads/t/messages", {}, "openai"),
    ],
)
def test_the_default_upstream(api, path, headers, vendor):
    assert Targets(Settings()).choose("default", api, path, headers).origin == f"https://api.{vendor}.com"


@pytest.mark.parametrize(
    ("path", "headers", "query"),
    [
        ("/v1beta/models/gemini-3-pro:generateContent", {}, ""),
        ("/v1/models/gemini-3-pro:streamGenerateContent", {}, "alt=sse"),
        ("/v1/models/gemini-3-pro%3AcountTokens", {}, ""),
        ("/v1alpha/models", {}, ""),
        ("/v1beta/openai/chat/completions", {"authorization": "Bearer k"}, ""),
        ("/upload/v1beta/files", {}, "upload_id=1"),
        ("/v1internal:loadCodeAssist", {"authorization": "Bearer t"}, ""),
        ("/v1/models", {"x-goog-api-key": "k"}, ""),
        ("/v1/files", {}, "pageSize=5&key=k"),
        ("/v1/models", {}, "access_token=ya29.t"),
        ("/v1/chat/completions", {"authorization": "Bearer AIzaK"}, ""),
        ("/v1/responses", {"x-goog-api-key": "k"}, ""),
        ("/v1/messages", {"x-api-key": "AIzaK", "anthropic-version": "2023-06-01"}, ""),
    ],
)
def test_googles_paths_and_keys_go_only_to_google(path, headers, query):
    target = Targets(Settings()).choose("default", api_for(path), path, headers, query)
    assert target.url(path, "") == f"https://generativelanguage.googleapis.com{path}"
    assert target in Targets(Settings()).all()


def test_an_agent_without_an_upstream_has_the_shared_one():
    targets = Targets(Settings(upstream="http://shared.test", agents={"a": {"upstream": "http://own.test"}, "b": {}}))
    hosts = [targets.choose(agent, Api.MESSAGES, "/v1/messages", {}).host for agent in "abc"]
    assert hosts == ["own.test", "shared.test", "shared.test"]


@pytest.mark.parametrize("path", ["/..", "/a/./b", "/%2E./b", "/%252e%252e/b", "/a\\..\\b", "/..;x/b", "*", "a/b"])
def test_a_path_that_could_climb(path):
    assert not is_contained(path)


@pytest.mark.parametrize("path", ["/", "/v1/models/gpt-4.1", "/a..b/...", "/.well-known/x", "/org%2Fname", "/100%25"])
def test_a_path_that_stays(path):
    assert is_contained(path)
