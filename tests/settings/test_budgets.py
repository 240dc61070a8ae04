import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rotgauge.catalogue import Catalogue
from rotgauge.model.size import Basis
from rotgauge.settings import Settings, SettingsError, budgets, load, save_budget, saved_budgets


@pytest.mark.parametrize(
    ("model", "given", "usable", "basis"),
    [
        ("gpt-5.1", {}, 3000, Basis.MEASURED),
        ("openai/GPT-5.1:latest", {}, 3000, Basis.MEASURED),
        ("gpt-5.1-2025-11-13", {}, 8000, Basis.PUBLISHED),
        ("gpt-5.1", {"usable_budget": 5000}, 5000, Basis.CONFIGURED),
        ("gpt-5.1", {"models": {"gpt*": {"usable_budget": 6000}}}, 6000, Basis.CONFIGURED),
        ("gpt-5.1", {"models": {"gpt*": {"nominal": 2000}}}, 2000, Basis.MEASURED),
    ],
)
def test_it_comes_after_a_configured_budget_and_before_a_published_one(tmp_path, model, given, usable, basis):
    save_budget(tmp_path, "gpt-5.1", 3000)
    settings = Settings(data_dir=tmp_path, **given)
    budget = Catalogue(settings.models).budget(model, settings)
    assert (budget.usable, budget.basis) == (usable, basis)


def test_saves_at_once_lose_nothing(tmp_path):
    folder = tmp_path / "new"
    save_budget(folder, "M1", 999)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: save_budget(folder, f"m{n}", n), range(1, 9)))
    assert saved_budgets(folder) == {f"m{n}": n for n in range(1, 9)}
    assert [path.name for path in folder.iterdir()] == ["budgets.json"]


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b'{"schema": 1, "mod',
        b'{"schema": 2}',
        b'{"schema": 1, "models": {"m": {"usable_tokens": 0}}}',
        b"\xff",
    ],
)
def test_a_damaged_file_is_named_and_kept(tmp_path, text):
    (tmp_path / "budgets.json").write_bytes(text)
    for use in (lambda: save_budget(tmp_path, "m", 1), lambda: load({"data_dir": tmp_path})):
        with pytest.raises(SettingsError, match=r"budgets\.json"):
            use()
    assert (tmp_path / "budgets.json").read_bytes() == text


def test_a_running_catalogue_follows_the_file_and_outlives_its_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(budgets, "_REREAD_SECONDS", 0)
    catalogue, settings = Catalogue(), Settings(data_dir=tmp_path)
    assert catalogue.budget("m", settings).basis is Basis.GUESS
    path = save_budget(tmp_path, "m", 700)
    assert json.loads(path.read_text())["schema"] == 1
    assert catalogue.budget("m", settings).usable == 700
    path.write_text("{")
    assert catalogue.budget("m", settings).usable == 700
