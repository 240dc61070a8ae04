import pytest

from tests.store.reports import report


def test_a_conversation_is_deleted_once(store, get):
    store.save(saved := report())
    store.save(report("c2"))
    assert [get("/conversations/c1", method="DELETE").status_code for _ in range(2)] == [204, 404]
    assert (get("/conversations/c1").status_code, get(f"/turns/{saved.record.id}").status_code) == (404, 404)
    assert [item["id"] for item in get("/conversations").json()["items"]] == ["c2"]


@pytest.mark.parametrize(
    ("path", "request_", "status"),
    [
        ("/conversations/c1", {"headers": {"origin": "https://other.example"}}, 403),
        ("/conversations/c1", {"headers": {"origin": "null"}}, 403),
        ("/conversations/c1", {"headers": {"host": "other.example:8417"}}, 403),
        ("/conversations/c1", {"peer": "192.0.2.1", "admin_token": "a-long-secret-token"}, 401),
        ("/conversations/c1", {"method": "POST"}, 405),
        ("/conversations/c1?turn=1", {}, 400),
        ("/conversations", {}, 405),
    ],
)
def test_nothing_else_deletes_it(store, get, path, request_, status):
    store.save(report())
    assert get(path, **{"method": "DELETE"} | request_).status_code == status
    assert store.summary("c1") is not None
