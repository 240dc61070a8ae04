import tomllib
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from rotgauge.catalogue import Catalogue
from rotgauge.model.profile import Crops, ImageLimits
from rotgauge.model.size import Basis, Budget
from rotgauge.settings import Settings
from rotgauge.settings.models import ModelOverride

DATA = files("rotgauge.catalogue") / "data"
profile = Catalogue().profile


def catalogue(tables):
    return Catalogue({glob: ModelOverride(**table) for glob, table in tables.items()})


def test_every_listed_model_gets_its_own_window():
    rows = [line.split(",") for line in (DATA / "windows.csv").read_text().splitlines()[1:]]
    found = {model: (profile(model).maker, profile(model).nominal) for _, model, *_ in rows}
    assert found == {model: (maker, int(limit or context)) for maker, model, context, limit, *_ in rows}


def test_families_use_only_keys_that_are_read():
    families = tomllib.loads((DATA / "families.toml").read_text())["family"]
    assert {key for family in families for key in family} <= {*ModelOverride.model_fields, "names", "effective"}


@pytest.mark.parametrize(
    ("model", "nominal"),
    [
        ("gpt-4", 8192),
        ("gpt-4-0613", 8192),
        ("gpt-4-32k", 32_768),
        ("gpt-4-1106-preview", 128_000),
        ("gpt-4.5-preview", 128_000),
        ("gpt-4.2", 1_047_576),
        ("gpt-2", None),
        ("gpt-5.6", 922_000),
        ("gpt-5.6-sol", 922_000),
        ("gpt-6", 922_000),
        ("gpt-9-mini", 272_000),
        ("claude-opus-5-6", 1_000_000),
        ("claude-haiku-4-7", 200_000),
        ("claude-mythos-5", 1_000_000),
        ("gemini-3.8-flash", 1_000_000),
        ("deepseek-flash", 1_000_000),
        ("deepseek-v9-pro", 1_000_000),
        ("qwen9-11b", None),
        ("gpt-5", 272_000),
        ("gpt-5.9", 922_000),
        ("gpt-5.4-mini-2026-03-17", 272_000),
        ("prod-gpt-4o-eastus", 128_000),
        ("gemini-2.5-pro-preview-05-06", 1_048_576),
        ("claude-sonnet-4-5[1m]", 1_000_000),
        ("llama3.2:3b", 128_000),
        ("meta-llama/llama-4-maverick", 1_000_000),
        ("meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8", 1_000_000),
        ("deepseek-r1:8b", None),
        ("mistral:7b", None),
        ("mistral-large-2402", None),
        ("mistral-large-2407", 128_000),
        ("gpt-35-turbo-16k", 16_385),
        ("", None),
        ("my-model", None),
    ],
)
def test_nominal_limit(model, nominal):
    assert profile(model).nominal == nominal


@pytest.mark.parametrize(
    "model",
    [
        "claude-fable-5-1",
        "claude-mythos-5-2",
        "claude-haiku-5-5",
        "anthropic/claude-sonnet-5.6",
        "global.anthropic.claude-opus-5-5-v1:0",
        "claude-opus-5-10",
        "claude-opus-6",
        "claude-opus-10-1",
        "claude-saga-5",
        "claude-opus-latest",
        "Opus",
        "anthropic/next",
        "command-center-claude-opus-5-5",
    ],
)
def test_newer_and_unknown_claude_models_sign_their_prefix(model):
    assert profile(model).signs_prefix


@pytest.mark.parametrize(
    "model",
    [
        "claude-opus-5",
        "claude-fable-5",
        "claude-sonnet-5-20260630",
        "claude-opus-4-8",
        "claude-sonnet-4-20250514",
        "anthropic.claude-v2:1",
        "anthropic/glm-4.6",
        "Qwen3.5-27B-Claude-5.5-Opus-Distilled",
        "ft:gpt-4o:acme:opus:abc",
        "gpt-6",
    ],
)
def test_other_models_do_not(model):
    assert not profile(model).signs_prefix


@pytest.mark.parametrize(
    ("model", "heeds"),
    [
        ("gpt-4o", True),
        ("o1-mini", False),
        ("claude-opus-4-7", False),
        ("claude-opus-4-8", True),
        ("claude-fable-5", True),
        ("claude-sonnet-5", False),
        ("claude-sonnet-5-5", True),
        ("gpt-oss:20b", None),
        ("qwen3:32b", None),
    ],
)
def test_late_system_role(model, heeds):
    assert profile(model).late_system_role is heeds


def test_the_cache_is_written_at_the_last_message_from_gpt_5_6():
    models = ["gpt-4o", "o3", "gpt-5", "gpt-5.5", "gpt-5.6-sol", "gpt-5.10", "gpt-6-astra"]
    assert [model for model in models if profile(model).caches_at_last_message] == models[4:]


def test_image_limits():
    assert profile("claude-sonnet-4-5").image_limits == ImageLimits(100, 10 << 20, 32 << 20, 8000, 20, 2000)
    assert profile("claude-sonnet-4-5[1m]").image_limits.count == profile("claude-opus-4-8").image_limits.count == 600
    assert profile("us.anthropic.claude-opus-4-8-v1:0").image_limits.bytes_each == 5 << 20
    assert profile("claude-sonnet-4-5@20250929").image_limits.bytes_each == 5 << 20
    assert profile("gpt-4o").image_limits.count == 1500
    assert profile("my-model").image_limits == ImageLimits()


def test_who_sees_images():
    models = ["gpt-4o", "gpt-4", "gpt-4-vision-preview", "gpt-4-prod", "my-model"]
    assert [profile(model).sees_images for model in models] == [True, False, True, None, None]


@pytest.mark.parametrize(
    ("model", "configured", "budget"),
    [
        ("gpt-4o", None, Budget(64_000, 128_000, Basis.GUESS)),
        ("gpt-4", None, Budget(4096, 8192, Basis.GUESS)),
        ("gpt-4.1", None, Budget(64_000, 1_047_576, Basis.GUESS)),
        ("my-model", None, Budget(32_000, None, Basis.GUESS)),
        ("gpt-5.1-2025-11-13", None, Budget(8000, 272_000, Basis.PUBLISHED)),
        ("gpt-5.1-codex", None, Budget(64_000, 272_000, Basis.GUESS)),
        ("open-mistral-nemo", None, Budget(16_000, 128_000, Basis.PUBLISHED)),
        ("llama3.1:8b-instruct-q4_K_M", None, Budget(32_000, 128_000, Basis.PUBLISHED)),
        ("gpt-5.1", 60_000, Budget(60_000, 272_000, Basis.CONFIGURED)),
        ("gpt-4o", 0.4, Budget(51_200, 128_000, Basis.CONFIGURED)),
        ("gpt-4", 8191, Budget(8191, 8192, Basis.CONFIGURED)),
        ("gpt-4", 8192, Budget(8192, 8192, Basis.CONFIGURED)),
        ("gpt-4", 8193, Budget(8192, 8192, Basis.CONFIGURED)),
        ("my-model", 500_000, Budget(500_000, None, Basis.CONFIGURED)),
        ("my-model", 0.4, Budget(32_000, None, Basis.GUESS)),
    ],
)
def test_budget(model, configured, budget):
    assert Catalogue().budget(model, Settings().model_copy(update={"usable_budget": configured})) == budget


def test_a_models_budget_yields_to_the_agents():
    models = catalogue({"gpt-5*": {"usable_budget": "60k"}})
    assert models.budget("gpt-5.1", Settings()) == Budget(60_000, 272_000, Basis.CONFIGURED)
    assert models.budget("gpt-5.1", Settings(usable_budget=9000)).usable == 9000


def test_a_models_budget_as_a_share_of_its_configured_window():
    models = catalogue({"qwen3*": {"nominal": "32k", "usable_budget": "50%"}})
    assert models.budget("qwen3:32b", Settings()) == Budget(16_000, 32_000, Basis.CONFIGURED)


def test_a_published_length_never_exceeds_a_configured_window():
    assert catalogue({"qwen3*": {"nominal": 4096}}).budget("qwen3:32b", Settings()).usable == 4096


def test_the_more_specific_glob_wins_key_by_key():
    models = catalogue({"GPT-4o*": {"nominal": "1.5k"}, "*": {"nominal": 9, "max_images": 3}})
    found = models.profile("openai/gpt-4o-mini")
    assert (found.nominal, found.image_limits.count, models.profile("o3").nominal) == (1500, 3, 9)


def test_a_name_with_brackets_matches_itself():
    assert catalogue({"opus[1m]": {"nominal": 5}}).profile("opus[1m]").nominal == 5


def test_like_names_the_model_behind_an_alias():
    found = catalogue({"smart": {"like": "claude-opus-5-5", "nominal": "300k"}}).profile("smart")
    assert (found.name, found.maker, found.nominal, found.signs_prefix) == ("smart", "anthropic", 300_000, True)


def test_overrides_reach_flags_and_counting():
    table = {"signs_prefix": False, "tool_prompt": 0, "image_tokens": "1k", "text_scale": 2, "template": "generic"}
    found = catalogue({"claude*": table}).profile("claude-opus-6")
    counting = found.counting
    assert not found.signs_prefix
    assert (counting.forced_tool_prompt, counting.image_tokens) == (0, Crops(1000))
    assert (counting.text_scale, counting.template) == (2, "generic")


@pytest.mark.parametrize("size", [0, -1, "lots", "60kk", True, 1.5])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValidationError, match="nominal"):
        ModelOverride(nominal=size)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(["claude", "gpt", "ft", "opus", *"459-./:@ o\ud83c"]) | st.text(max_size=3)))
def test_any_name_gets_a_budget(parts):
    assert 0 < Catalogue().budget("".join(parts), Settings()).usable <= 128_000


def test_invented_names_do_not_pile_up():
    models = Catalogue()
    first = models.profile("model-0")
    assert models.profile("model-0") is first
    for number in range(1, 600):
        models.profile(f"model-{number}")
    assert models.profile("model-0") is not first
    assert len(models.profile("x" * 1_000_000).name) == 256
