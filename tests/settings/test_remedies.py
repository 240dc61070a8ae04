import pytest

from rotgauge.settings import Settings, faults_in_remedies


@pytest.mark.parametrize(
    ("given", "keys"),
    [
        ({"remedy": ["trim", "ledger", "remind"]}, ["remedy", "remedy"]),
        ({"agents": {"a": {"remedy": ["ledger"]}, "b": {}}}, ["agents.a.remedy"]),
        ({"remedy": ["trim"], "shadow": ["trim"], "agents": {"a": {"shadow": []}}}, ["agents.a.shadow"]),
        ({"remedy": ["remind"], "shadow": ["trim", "ledger"]}, []),
        ({"remedy": ["trim", "ledger"], "capture": "evidence"}, []),
        ({"remedy": ["cap-images"], "agents": {"a": {}}}, ["remedy"]),
        ({"agents": {"a": {"shadow": ["cap-images"]}}}, ["agents.a.shadow"]),
        ({"agents": {"a": {"remedy": ["cap-images"], "max_images": 3}}}, []),
    ],
)
def test_a_remedy_is_refused_without_the_setting_that_it_needs(given, keys):
    faults = faults_in_remedies(Settings(**{"capture": "metrics"} | given))
    assert [".".join(key) for key, _ in faults] == keys


@pytest.mark.parametrize("share", [-0.01, 1.01, "10", "nan", True])
def test_a_holdout_is_a_share(share):
    with pytest.raises(ValueError, match="holdout"):
        Settings(holdout=share)
