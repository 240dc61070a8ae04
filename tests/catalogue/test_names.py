import pytest

from rotgauge.catalogue.facts import spelling

FORMS = {
    "gpt-4o": [
        "GPT-4o",
        " gpt4o ",
        "azure/gpt-4o",
        "gpt-4o-2024-08-06",
        "chatgpt-4o-latest",
        "openrouter/openai/gpt-4o",
    ],
    "gpt-4o-mini": [
        "ft:gpt-4o-mini-2024-07-18:acme:a/b:9xYz",
        "gpt-4o-mini-2024-07-18.ft-0e208cf3",
        "openai:gpt-4o-mini",
    ],
    "gpt-3-5-turbo": ["gpt-3.5-turbo", "gpt-35-turbo"],
    "gpt-oss-120b": ["gpt-oss:120b", "openai.gpt-oss-120b-1:0", "openai/gpt-oss-120b:free"],
    "claude-sonnet-4-5": [
        "claude-sonnet-4-5-20250929",
        "anthropic/claude-sonnet-4.5",
        "claude-4.5-sonnet-thinking",
        "sonnet-45",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "arn:aws:bedrock:us-east-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "publishers/anthropic/models/claude-sonnet-4-5@20250929",
        "databricks-claude-sonnet-4-5",
    ],
    "claude-sonnet-4-0": [
        "claude-sonnet-4",
        "claude-sonnet-4-20250514",
        "anthropic.claude-sonnet-4-20250514-v1:0:200k",
    ],
    "claude-sonnet-3-5": [
        "claude-3-5-sonnet-latest",
        "claude-3-5-sonnet-v2@20241022",
        "anthropic/claude-3.5-sonnet:beta",
    ],
    "claude-opus-5-0": ["claude-opus-5[1m]", "anthropic.claude-opus-5-v1"],
    "llama-3-3-70b": [
        "llama3.3:70b-instruct-q4_K_M",
        "us.meta.llama3-3-70b-instruct-v1:0",
        "meta-llama/Meta-Llama-3.3-70B-Instruct",
        "accounts/fireworks/models/llama-v3p3-70b-instruct",
        "llama-3.3-70b-versatile",
    ],
    "qwen-3-32b": ["Qwen/Qwen3-32B-AWQ", "qwen3:32b", "qwen.qwen3-32b-v1:0", "hf.co/unsloth/Qwen3-32B-GGUF:Q8_0"],
    "gemini-2-0-flash": ["models/gemini-2.0-flash", "google/gemini-2.0-flash-exp:free"],
    "glm-4-7": ["zai-glm-4.7", "z-ai/GLM-4.7"],
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_a_name_has_one_spelling(name):
    assert {form: spelling(form) for form in FORMS[name]} == dict.fromkeys(FORMS[name], name)
