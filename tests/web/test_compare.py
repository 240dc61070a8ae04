import pytest

from tests.versions import fill


def test_two_versions_are_compared(store, get):
    fill(store)
    new, old = (item["prompt_version"] for item in get("/prompt-versions").json()["items"])
    report = get(f"/compare?before={old}&after=version%3D{new}").json()
    assert len(get(f"/conversations?prompt_version={old}").json()["items"]) == 6
    assert (report["outcome"], report["rules"][0]["text"]) == ("regression", "Never use emojis.")
    assert report["instructions"]["added"] == ["Keep replies under 50 words.", None]


def test_no_text_is_served_at_capture_metrics(store, get):
    fill(store, capture="metrics")
    response = get("/compare")
    assert response.json()["instructions"]["added"] == [None, None]
    assert not any(word in response.text for word in ("emojis", "Acme", "Keep replies"))


@pytest.mark.parametrize(
    ("query", "cause"),
    [("", "two prompt versions"), ("before=model%3Da", "both sides"), ("before=x&after=y", "'x'"), ("a=1", "'a'")],
)
def test_a_bad_query_is_named(get, query, cause):
    response = get(f"/compare?{query}")
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]
