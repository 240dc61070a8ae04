import pytest

from rotgauge.experiments import Endpoint, ExperimentError
from rotgauge.model.context import Api
from rotgauge.settings import Settings

KEYS = {"OPENAI_API_KEY": "for-openai", "ANTHROPIC_API_KEY": "for-anthropic"}
BASES = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "ANTHROPIC_BASE_URL": "http://127.0.0.1:2/a"}


@pytest.mark.parametrize(
    ("api", "upstream", "variables", "url", "key"),
    [
        (Api.CHAT, None, {}, "https://api.openai.com/v1/chat/completions", "Bearer for-openai"),
        (Api.MESSAGES, None, {}, "https://api.anthropic.com/v1/messages", "for-anthropic"),
        (Api.RESPONSES, None, BASES, "http://127.0.0.1:1/v1/responses", "Bearer for-openai"),
        (Api.MESSAGES, None, BASES, "http://127.0.0.1:2/a/v1/messages", "for-anthropic"),
        (Api.CHAT, "http://127.0.0.1:3", BASES, "http://127.0.0.1:3/v1/chat/completions", "Bearer for-openai"),
        (
            Api.CHAT,
            "https://api.anthropic.com",
            {},
            "https://api.anthropic.com/v1/chat/completions",
            "Bearer for-anthropic",
        ),
    ],
)
def test_the_address_and_its_key(api, upstream, variables, url, key):
    endpoint = Endpoint.of(Settings(upstream=upstream), api, KEYS | variables)
    assert endpoint.target.url(endpoint.path, "") == url
    assert [value for value in endpoint.headers.values() if "for-" in value] == [key]
    assert "for-" not in repr(endpoint)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"ANTHROPIC_API_KEY": "secret"}, "Set OPENAI_API_KEY"),
        ({"OPENAI_API_KEY": "secret\nsecret"}, "variable OPENAI_API_KEY"),
        ({"OPENAI_BASE_URL": "secret"}, "variable OPENAI_BASE_URL"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:1/secret/chat/completions"}, "Give its base"),
    ],
)
def test_a_fault_is_named_and_not_quoted(variables, cause):
    with pytest.raises(ExperimentError, match=cause) as caught:
        Endpoint.of(Settings(), Api.CHAT, variables)
    assert "secret" not in str(caught.value)
