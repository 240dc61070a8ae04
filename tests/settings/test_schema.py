from rotgauge.settings import Settings


def test_the_constructor_reads_no_variable(monkeypatch):
    monkeypatch.setenv("ROTGAUGE_PORT", "1")
    assert Settings().port == 8417


def test_an_agents_table_lays_over_the_rest_key_by_key():
    settings = Settings(
        max_images=5,
        remedy=["remind"],
        checks={"budget_near": 0.7, "tool_output_share": 0.6},
        agents={"a": {"remedy": [], "checks": {"budget_near": "90%"}}},
    )
    agent = settings.for_agent("a")
    assert (agent.max_images, agent.remedy) == (5, frozenset())
    assert (agent.checks.budget_near, agent.checks.tool_output_share) == (0.9, 0.6)
    assert settings.checks.budget_near == 0.7


def test_an_agents_settings_are_made_once():
    settings = Settings(agents={"a": {"max_images": 3}})
    assert settings.for_agent("a") is settings.for_agent("a")
    assert settings.for_agent("another") is settings
    assert settings == Settings(agents={"a": {"max_images": 3}})


def test_a_copy_does_not_keep_the_agents_of_the_original():
    settings = Settings(agents={"a": {"max_images": 3}})
    settings.for_agent("a")
    assert settings.model_copy(update={"port": 1}).for_agent("a").port == 1


def test_no_secret_is_in_the_repr():
    settings = Settings(upstream="http://u:hunter2@localhost", store="postgresql://u:hunter2@db", admin_token="hunter2")
    assert "hunter2" not in repr(settings)
