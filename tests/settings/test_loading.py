from pathlib import Path

import pytest

from rotgauge.settings import Settings, SettingsError, load


@pytest.fixture(autouse=True)
def toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("rotgauge.toml")


def refusal(flags=None, config=None):
    with pytest.raises(SettingsError) as caught:
        load(flags, config)
    return str(caught.value)


def test_a_flag_beats_a_variable_which_beats_the_file(toml, monkeypatch):
    toml.write_text(
        "port = 1\nmax_images = 1\nremind_distance = 1\n[checks]\nbudget_near = 0.1\ntool_output_share = 0.1"
    )
    monkeypatch.setenv("ROTGAUGE_PORT", "2")
    monkeypatch.setenv("ROTGAUGE_MAX_IMAGES", "2")
    monkeypatch.setenv("ROTGAUGE_CHECKS__BUDGET_NEAR", "20%")
    settings = load({"port": "3", "max_images": None})
    assert (settings.port, settings.max_images, settings.remind_distance) == (3, 2, 1)
    assert (settings.checks.budget_near, settings.checks.tool_output_share) == (0.2, 0.1)


def test_a_named_file_replaces_the_default_one(toml, monkeypatch):
    toml.write_text("port = 1\nmax_images = 1")
    Path("b.toml").write_text("port = 2")
    Path("c.toml").write_text("port = 3")
    monkeypatch.setenv("ROTGAUGE_CONFIG", "b.toml")
    assert (load().port, load().max_images, load({}, Path("c.toml")).port) == (2, None, 3)
    assert refusal(config=Path("d.toml")) == "d.toml: cannot read it: No such file or directory."


def test_a_table_can_be_json_in_a_variable(monkeypatch):
    monkeypatch.setenv("ROTGAUGE_AGENTS", '{"Coder": {"max_images": 3}}')
    assert load().for_agent("Coder").max_images == 3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ROTGAUGE_UPSTREAM", ""),
        ("ROTGAUGE_PORT", "tcp://10.0.0.1:8417"),
        ("ROTGAUGE_PORT_8417_TCP_ADDR", "10.0.0.1"),
        ("ROTGAUGE_SERVICE_HOST", "10.0.0.1"),
        ("ROTGAUGE_POSTGRES_SERVICE_PORT_SQL", "5432"),
    ],
)
def test_empty_variables_and_those_of_kubernetes_are_ignored(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    assert load() == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_file_may_be_saved_by_any_editor(encoding, toml):
    toml.write_bytes(
        'usable-budget = "60k"\r\nreminder = "ŹRÓDŁO"\r\n[agents.my-bot]\r\nmax-images = 2'.encode(encoding)
    )
    agent = load().for_agent("my-bot")
    assert (agent.usable_budget, agent.reminder, agent.max_images) == (60_000, "ŹRÓDŁO", 2)


def test_a_relative_folder_starts_at_the_file(tmp_path):
    (tmp_path / "etc").mkdir()
    Path("etc/r.toml").write_text('data_dir = "data"')
    assert load({}, Path("etc/r.toml")).data_dir == tmp_path / "etc" / "data"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("port = 1\n\nupstraem = 1", "3: unknown setting upstraem. Did you mean upstream?"),
        ("budget = 1", "1: unknown setting budget. Did you mean usable_budget?"),
        ("budget_near = 1", "1: unknown setting budget_near. Did you mean checks.budget_near?"),
        ("[agents.a]\nport = 1", "2: unknown setting agents.a.port. It belongs at the top level"),
        ('[models."q*"]\nnomial = 1', '2: unknown setting models."q*".nomial. Did you mean models."q*".nominal?'),
        ('# a\ndisable = [\n"overbudget",\n]', "2: bad value 'overbudget' for disable. Did you mean over-budget?"),
        ('remedy = "remnd"', "1: bad value 'remnd' for remedy. Did you mean remind?"),
        ("port =\u00a01", "1: not valid TOML: Invalid value. The line has a no-break space"),
        ("agents = 3", "1: bad value for agents: expected a table."),
        ("\nusable_budget = 60k", "2: not valid TOML: Expected newline or end of document after a statement. Text,"),
    ],
)
def test_a_fault_in_the_file_is_named_with_its_line(text, message, toml):
    toml.write_text(text, encoding="utf-8")
    assert refusal().startswith(f"rotgauge.toml:{message}")


def test_every_fault_is_traced_to_its_source_even_if_overridden(monkeypatch):
    monkeypatch.setenv("ROTGAUGE_PORT", "eighty")
    monkeypatch.setenv("ROTGAUGE_UPSTRAEM", "x")
    port, upstream, budget = refusal({"port": "1", "usable_budget": "big"}).splitlines()
    assert port.startswith("variable ROTGAUGE_PORT: bad value 'eighty' for port")
    assert upstream.endswith("unknown setting ROTGAUGE_UPSTRAEM. Did you mean ROTGAUGE_UPSTREAM?")
    assert budget.startswith("flag --usable-budget: bad value 'big'")


@pytest.mark.parametrize(
    "text",
    [
        'upstream = "u:31337@host"',
        "admin_token = 31337",
        'admin_tokn = "31337"',
        'store = ["31337"]',
        'agents = "31337"',
        'port = "postgresql://u:31337@db"',
        "admin_token = 31337abc",
    ],
)
def test_a_secret_is_never_echoed(text, toml):
    toml.write_text(text)
    assert "31337" not in refusal()


def test_only_leaves_the_other_settings_unread(toml, monkeypatch):
    toml.write_text('port = 1\nupstream = "nonsense"')
    monkeypatch.setenv("ROTGAUGE_STORE", "postgresql://db")
    assert load({"capture": "full"}, only=["port"]) == Settings(port=1, capture="full")
